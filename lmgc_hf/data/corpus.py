"""Finds out which corpus a folder holds, and loads it as a ``DatasetDict``."""

from __future__ import annotations

import os
from pathlib import Path

import datasets

from lmgc_hf.data.builder import CorpusBuilder
from lmgc_hf.data.gum import read_gum


def load_corpus(data_dir: str | os.PathLike[str], *, cache_dir: str | None = None) -> datasets.DatasetDict:
    """The corpus's ``train``, ``validation`` and ``test`` sentences."""
    corpus = read_gum(Path(data_dir))
    builder = CorpusBuilder(corpus, "\n".join(corpus.notes), cache_dir)
    builder.download_and_prepare()
    return builder.as_dataset()
