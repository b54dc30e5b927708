"""The ``datasets`` builder, which stores a corpus's rows as typed Arrow tables.

``datasets`` patches ``open`` and ``pathlib`` in a builder's module, so no file is read here.
"""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

import datasets

from lmgc_hf.data.corpus import Corpus
from lmgc_hf.data.reading import describe_corpus, read_corpus
from lmgc_hf.data.rows import ROW, Row, document_rows
from lmgc_hf.document.schema import Shape, translated
from lmgc_hf.files import StrPath

_TYPES = {int: "int32", float: "float64", str: "string", bool: "bool"}


def features(shape: Shape) -> Any:
    """A shape of the plain-dict form, as ``datasets`` describes it."""
    return translated(shape, {kind: datasets.Value(name) for kind, name in _TYPES.items()}, datasets.List)


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """The ``datasets`` builder for the sentences of RST-DT, GUM or a folder of annotated files.

    Its arguments are those of ``load_corpus``, and of any builder. The cache is keyed by the rows themselves,
    so no edit to a file, option or reader leaves it stale.

    >>> builder = lmgc_hf.CorpusBuilder(data_dir="RSTDT")
    >>> builder.download_and_prepare()
    >>> builder.as_dataset(split="test").column_names[:4]
    ['id', 'document', 'genre', 'text']
    """

    def __init__(
        self,
        data_dir: StrPath | Corpus | None = None,
        *,
        sentence_file: StrPath | None = None,
        ptb_dir: StrPath | None = None,
        cache_dir: StrPath | None = None,
        skip_bad_files: bool = False,
        detokenize: bool = False,
        **kwargs: Any,
    ) -> None:
        if data_dir is None:
            raise ValueError(
                "no corpus is downloaded; pass data_dir=, the folder of RST-DT, GUM or your own files"
            )
        corpus = (
            data_dir
            if isinstance(data_dir, Corpus)
            else read_corpus(
                data_dir, sentence_file, ptb_dir, skip_bad_files=skip_bad_files, detokenize=detokenize
            )
        )
        self._description = describe_corpus(corpus)
        self._rows = {
            split: [row for document in documents for row in document_rows(document)]
            for split, documents in corpus.splits.items()
        }
        digest = hashlib.sha256(json.dumps([self._rows, self._description]).encode()).hexdigest()
        kwargs.setdefault("dataset_name", "lmgc_" + re.sub(r"\W+", "_", corpus.name.lower().replace("-", "")))
        super().__init__(cache_dir=cache_dir and str(cache_dir), hash=digest[:24], **kwargs)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=self._description, features=datasets.Features(features(ROW)))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        # ``datasets`` cannot read an empty split back.
        splits = [split for split, rows in self._rows.items() if rows]
        return [datasets.SplitGenerator(split, gen_kwargs={"split": split}) for split in splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Row]]:
        yield from enumerate(self._rows[split])


def load_corpus(
    data_dir: StrPath | Corpus,
    *,
    split: str | list[str] | None = None,
    sentence_file: StrPath | None = None,
    ptb_dir: StrPath | None = None,
    cache_dir: StrPath | None = None,
    verbose: bool = True,
    skip_bad_files: bool = False,
    detokenize: bool = False,
) -> Any:
    """The ``train``, ``validation`` and ``test`` sentences of GUM, RST-DT or a folder of annotated files.

    Each split's ``info.description`` names the corpus on its first line, and goes on with the counts and
    with what was skipped and why.

    Args:
        data_dir: The corpus's folder. RST-DT may also be a tar or zip archive.
        split: As in ``load_dataset``, such as ``"train[:10%]"``. Without it, all splits in a ``DatasetDict``.
        sentence_file: For RST-DT, the sentences of each document, one a line after ``# newdoc id = NAME``.
        ptb_dir: For RST-DT, a folder with the Penn Treebank's ``.mrg`` files, whose sentences the paper used.
        cache_dir: Where the Arrow tables go, if not in the cache of ``datasets``.
        verbose: Whether to print the description to standard error.
        skip_bad_files: In a folder of your own, leave out the files that cannot be read, and name them.
        detokenize: In a folder of your own, close up the spaces that a tokeniser put around punctuation.

    >>> list(lmgc_hf.load_corpus("GUM", verbose=False))
    ['train', 'validation', 'test']
    >>> len(lmgc_hf.load_corpus("GUM", split="train[:5]", verbose=False))
    5
    """
    builder = CorpusBuilder(
        data_dir,
        sentence_file=sentence_file,
        ptb_dir=ptb_dir,
        cache_dir=cache_dir,
        skip_bad_files=skip_bad_files,
        detokenize=detokenize,
    )
    if verbose:
        print(builder.info.description, file=sys.stderr)
    builder.download_and_prepare()
    return builder.as_dataset(split=split)
