"""Reads a clone of GCDT, the Chinese treebank: trees from ``rs3/``, and text as written from ``xml/``."""

import re
from html import unescape
from pathlib import Path

from lmgc_hf.data.corpus import SPLITS, Corpus
from lmgc_hf.data.folder import from_annotated
from lmgc_hf.data.respacing import as_written, respaced
from lmgc_hf.document import Document
from lmgc_hf.files import read_text

_FOLDERS = dict(zip(SPLITS, ("train", "dev", "test"), strict=True))
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


def gcdt_root(folder: Path) -> Path | None:
    """The folder that holds GCDT's ``rs3`` and ``xml``, which in a clone is ``data``."""
    roots = (each for each in (folder, folder / "data") if (each / "xml").is_dir())
    return next((root for root in roots if any(root.glob("rs3/train/gcdt_*.rs3"))), None)


def read_gcdt(root: Path) -> Corpus:
    """``rs3/double``, a second annotation of the test documents, is left out."""
    corpus = Corpus("GCDT")
    for split, folder in _FOLDERS.items():
        for path in sorted(root.glob(f"rs3/{folder}/gcdt_*.rs3")):
            source = root / "xml" / folder / f"{path.stem}.xml"
            document = respaced(as_written(Document.read(path), _prose(source), source), detokenize=True)
            corpus.splits[split].append(from_annotated(path.stem, path.stem.split("_")[1], document))
    return corpus


def _prose(path: Path) -> str:
    """The file has a sentence a line, which would give the sentences away."""
    paragraphs = re.split(r"\n\s*\n", unescape(_TAG.sub("", read_text(path))).strip())
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
