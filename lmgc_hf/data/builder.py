"""The ``datasets`` builder, which stores a corpus's rows as typed Arrow tables.

``datasets`` patches ``open`` and ``pathlib`` in a builder's module, so no file is read here.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import datasets
from datasets import Features, List, Value

from lmgc_hf.data.rows import Corpus, Row

_SPANS = List({"start": Value("int32"), "end": Value("int32")})
SENTENCE_FEATURES = Features(
    {
        "id": Value("string"),
        "document": Value("string"),
        "genre": Value("string"),
        "text": Value("string"),
        "words": _SPANS,
        "edus": _SPANS,
        "relations": List(
            {
                "left": List(Value("int32")),
                "right": List(Value("int32")),
                "nuclearity": Value("string"),
                "label": Value("string"),
            }
        ),
        "is_subtree": Value("bool"),
        "starts_paragraph": Value("bool"),
    }
)


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """The cache is keyed by the rows themselves, so no edit to a file, option or reader leaves it stale."""

    def __init__(self, corpus: Corpus, description: str = "", cache_dir: str | None = None) -> None:
        self._corpus, self._description = corpus, description
        digest = hashlib.sha256(json.dumps([corpus.splits, description]).encode()).hexdigest()
        name = "lmgc_" + corpus.name.lower().replace("-", "").replace(" ", "_")
        super().__init__(cache_dir=cache_dir, dataset_name=name, hash=digest[:24])

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=self._description, features=SENTENCE_FEATURES)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        # ``datasets`` cannot read an empty split back.
        splits = [split for split, rows in self._corpus.splits.items() if rows]
        return [datasets.SplitGenerator(split, gen_kwargs={"split": split}) for split in splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Row]]:
        yield from enumerate(self._corpus.splits[split])
