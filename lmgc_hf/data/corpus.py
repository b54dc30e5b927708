"""Finds out which corpus a folder holds, and loads it as a ``DatasetDict``."""

from __future__ import annotations

import sys
from pathlib import Path

import datasets

from lmgc_hf.data.builder import CorpusBuilder
from lmgc_hf.data.folder import read_folder
from lmgc_hf.data.gum import is_gum, read_gum
from lmgc_hf.data.rows import TASKS, Corpus, task_rows
from lmgc_hf.data.rstdt import RST_DT, is_rstdt, read_rstdt
from lmgc_hf.data.rstdt_inventory import PAPER_COUNTS
from lmgc_hf.errors import FormatError
from lmgc_hf.text_files import StrPath


def load_corpus(
    data_dir: StrPath,
    *,
    sentence_file: StrPath | None = None,
    ptb_dir: StrPath | None = None,
    cache_dir: StrPath | None = None,
    verbose: bool = True,
) -> datasets.DatasetDict:
    """The ``train``, ``validation`` and ``test`` sentences of GUM, RST-DT or a folder of annotated files.

    Each split's ``info.description`` names the corpus on its first line, and goes on with the counts and
    with what was skipped and why.

    Args:
        data_dir: The corpus's folder. RST-DT may also be a tar or zip archive.
        sentence_file: For RST-DT, the sentences of each document, one a line after ``# newdoc id = NAME``.
        ptb_dir: For RST-DT, a folder with the Penn Treebank's ``.mrg`` files, whose sentences the paper used.
        cache_dir: Where the Arrow tables go, if not in the cache of ``datasets``.
        verbose: Whether to print the description to standard error.
    """
    return as_datasets(read_corpus(data_dir, sentence_file, ptb_dir), cache_dir, verbose)


def as_datasets(
    corpus: Corpus, cache_dir: StrPath | None = None, verbose: bool = True
) -> datasets.DatasetDict:
    description = _describe(corpus)
    if verbose:
        print(description, file=sys.stderr)
    builder = CorpusBuilder(corpus, description, None if cache_dir is None else str(cache_dir))
    builder.download_and_prepare()
    return builder.as_dataset()


def _optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def read_corpus(
    data_dir: StrPath, sentence_file: StrPath | None = None, ptb_dir: StrPath | None = None
) -> Corpus:
    source = Path(data_dir).expanduser()
    sentence_file, ptb_dir = _optional_path(sentence_file), _optional_path(ptb_dir)
    for path in (source, sentence_file, ptb_dir):
        if path and not path.exists():
            raise FormatError(path, None, "no such file or folder")
    if not is_gum(source) and is_rstdt(source):
        corpus = read_rstdt(source, sentence_file, ptb_dir)
    elif sentence_file or ptb_dir:
        raise FormatError(source, None, "not RST-DT, the only corpus that takes sentence_file or ptb_dir")
    else:
        corpus = read_gum(source) if is_gum(source) else read_folder(source)
    if empty := [split for split, rows in corpus.splits.items() if not rows]:
        cause = f"read as {corpus.name}, it has no sentences for {', '.join(empty)}."
        raise FormatError(source, None, " ".join([cause, *corpus.notes]))
    return corpus


def _describe(corpus: Corpus) -> str:
    published = PAPER_COUNTS if corpus.name == RST_DT else {}
    table = [["split", "documents", "EDUs", "task a", "task b", "task c"]]
    for split, rows in corpus.splits.items():
        counts = {
            "documents": len({row["document"] for row in rows}),
            "edus": sum(len(row["edus"]) for row in rows),
            **{task: len(task_rows(rows, task)) for task in TASKS},
        }
        paper = published.get(split, {})
        table.append([split])
        table[-1] += [f"{n:,} ({paper[key]:,})" if key in paper else f"{n:,}" for key, n in counts.items()]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table]
    legend = ["In brackets: the counts of the LMGC paper (Table 1)."] if published else []
    return "\n".join([corpus.name, *lines, *legend, *corpus.notes])
