"""Finds out which corpus a folder holds, reads it and describes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lmgc_hf.data.corpus import SPLITS, Corpus, sentences_of
from lmgc_hf.data.folder import is_annotated_file, read_folder
from lmgc_hf.data.gcdt import gcdt_root, read_gcdt
from lmgc_hf.data.gum import is_gum, read_gum
from lmgc_hf.data.rows import TASKS, is_in_task
from lmgc_hf.data.rstdt import RST_DT, is_rstdt, read_rstdt
from lmgc_hf.data.rstdt_inventory import PAPER_COUNTS
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath
from lmgc_hf.text.printing import Table


def _optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def read_corpus(
    data_dir: StrPath,
    sentence_file: StrPath | None = None,
    ptb_dir: StrPath | None = None,
    *,
    skip_bad_files: bool = False,
    detokenize: bool = False,
    needed: Sequence[str] = SPLITS,
    earlier_splits: Mapping[str, str] | None = None,
    checked_only: bool = False,
) -> Corpus:
    """A corpus as ``load_corpus`` takes it. The ``needed`` splits must have sentences.

    Where splits are drawn, a text keeps the one that ``earlier_splits`` gives for its digest.
    """
    source = Path(data_dir).expanduser()
    sentence_file, ptb_dir = _optional_path(sentence_file), _optional_path(ptb_dir)
    for path in (source, sentence_file, ptb_dir):
        if path and not path.exists():
            raise FormatError(path, None, "no such file or folder")
    if not is_gum(source) and not is_annotated_file(source) and is_rstdt(source):
        corpus = read_rstdt(source, sentence_file, ptb_dir)
    elif sentence_file or ptb_dir:
        raise FormatError(source, None, "not RST-DT, the only corpus that takes sentence_file or ptb_dir")
    elif root := gcdt_root(source):
        corpus = read_gcdt(root)
    else:
        corpus = (
            read_gum(source)
            if is_gum(source)
            else read_folder(source, skip_bad_files, detokenize, earlier_splits, checked_only)
        )
    if empty := [split for split in needed if not corpus.splits[split]]:
        cause = f"read as {corpus.name}, it has no sentences for {', '.join(empty)}."
        raise FormatError(source, None, " ".join([cause, *corpus.notes]))
    return corpus


def describe_corpus(corpus: Corpus) -> str:
    """Its name, its counts, and what was skipped."""
    published = PAPER_COUNTS if corpus.name == RST_DT else {}
    table = Table(
        corpus.name, ["split", "documents", "EDUs", "sentences (a)", "with a tree (b)", "subtrees (c)"]
    )
    for split, documents in corpus.splits.items():
        sentences = sentences_of(documents)
        counts = {
            "documents": len(documents),
            "edus": sum(len(document.edus) for document in documents),
            **{task: sum(is_in_task(sentence, task) for sentence in sentences) for task in TASKS},
        }
        paper = published.get(split, {})
        cells = [f"{n:,} ({paper[key]:,})" if key in paper else f"{n:,}" for key, n in counts.items()]
        table.rows.append([split, *cells])
    legend = ["In brackets: the counts of the LMGC paper (Table 1)."] if published else []
    return "\n".join([table.to_text(), *legend, *corpus.notes])
