"""Reads any folder of rs3, rs4 or dis files, so that people can train on their own annotations."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from lmgc_hf.core.trees import binarize
from lmgc_hf.data.gum import is_gum
from lmgc_hf.data.rows import Corpus, CorpusSentence
from lmgc_hf.documents import Document
from lmgc_hf.errors import FormatError
from lmgc_hf.files import visible_files
from lmgc_hf.text.edu_groups import group_edus
from lmgc_hf.text.sentences import split_sentences

_SUFFIXES = (".rs3", ".rs4", ".dis")
_SPLIT_FOLDERS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "validation"),
    "test": "test",
}
_HELD_OUT_SHARE = 0.1


def read_folder(folder: Path) -> Corpus:
    """Its splits follow its subfolders, or else are drawn."""
    corpus = Corpus("Annotated folder")
    documents = _read_documents(folder, corpus.notes)
    splits = _assign_splits(folder, list(documents), corpus.notes)
    inside_edus = {}
    for name, document in documents.items():
        _add_document(corpus, splits[name], name, document)
        edu_starts = {edu.start for edu in document.edus}
        if count := sum(start not in edu_starts for start, _ in split_sentences(document.text)):
            inside_edus[name] = count
    if inside_edus:
        corpus.notes.append(
            f"Ignored {sum(inside_edus.values())} sentence break(s) inside an EDU "
            f"in {len(inside_edus)} document(s), such as {min(inside_edus)}."
        )
    return corpus


def _read_documents(folder: Path, notes: list[str]) -> dict[str, Document]:
    """Documents by their path below the folder, without the suffix."""
    documents: dict[str, Document] = {}
    path_of_text: dict[str, Path] = {}
    skipped: dict[str, list[str]] = {}
    for path in visible_files(folder):
        name = path.relative_to(folder).with_suffix("").as_posix()
        if path.name == "splits.md" and is_gum(path.parent):
            raise FormatError(folder, None, f"GUM is further down; give its own folder, {path.parent}")
        if path.suffix.lower() not in _SUFFIXES:
            reason = f"only {', '.join(_SUFFIXES)} files are read"
        elif path.name.startswith("GENTLE_"):
            reason = "GENTLE is for testing only"
        elif not (document := Document.read(path)).edus:
            raise FormatError(path, None, "holds no EDUs")
        elif not document.text.strip("_ "):
            reason = "their text is underscores, as in GUM's Reddit files"
        elif name in documents:
            raise FormatError(path, None, "this document is also here in another format; keep one of them")
        elif (first := path_of_text.setdefault("".join(document.text.split()), path)) != path:
            # A second annotation of a training text must not end up among the test documents.
            raise FormatError(path, None, f"has the same text as {first}; keep one annotation of each text")
        else:
            documents[name] = document
            continue
        skipped.setdefault(reason, []).append(path.name)
    notes += [f"Skipped {len(names)} file(s), such as {names[0]}: {why}." for why, names in skipped.items()]
    if not documents:
        cause = "holds neither GUM, RST-DT nor any usable rs3, rs4 or dis file."
        raise FormatError(folder, None, " ".join([cause, *notes]))
    return documents


def _assign_splits(folder: Path, names: Sequence[str], notes: list[str]) -> dict[str, str]:
    given = {name: split for name in names if (split := _split_folder(name))}
    if given and (stray := [name for name in names if name not in given]):
        cause = f"has split folders, but {len(stray)} file(s), such as {stray[0]}, are outside them"
        raise FormatError(folder, None, cause)
    splits = given or dict.fromkeys(names, "train")
    # In the order of a digest of their names, a few added files hardly move the others.
    pool = sorted((name for name in names if splits[name] == "train"), key=_digest)
    size = max(round(len(pool) * _HELD_OUT_SHARE), 1)
    for split in ("test", "validation"):
        if split not in splits.values() and len(pool) > size:
            splits |= dict.fromkeys(pool[:size], split)
            pool = pool[size:]
            notes.append(f"Held out {size} document(s) as {split}, since there is no {split} folder.")
    if len(set(splits.values())) < 3:
        notes.append("Each of the three splits needs a document.")
    return splits


def _split_folder(name: str) -> str | None:
    top, slash, _ = name.partition("/")
    return _SPLIT_FOLDERS.get(top.lower()) if slash else None


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="replace")).digest()


def _add_document(corpus: Corpus, split: str, name: str, document: Document) -> None:
    sentences = []
    for group in group_edus(document):
        edus = document.edus[group.start : group.stop]
        start = edus[0].start
        spans = [(edu.start - start, edu.end - start) for edu in edus]
        sentences.append(CorpusSentence(document.text[start : edus[-1].end], spans))
    tree = tuple(relation for root in document.roots for relation in binarize(root))
    folders = name.split("/")[1 if _split_folder(name) else 0 : -1]
    corpus.add_document(split, name, "/".join(folders), sentences, tree)
