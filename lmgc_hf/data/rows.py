"""A corpus as rows, one a sentence: how readers make them, and how models and scorers use them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lmgc_hf.analyses import Sentence, Span
from lmgc_hf.trees import Relation, Tree, in_tree_order, subtree
from lmgc_hf.words import segmented_sentence

Row = Mapping[str, Any]
SPLITS = ("train", "validation", "test")
TASKS = ("a", "b", "c")


@dataclass(frozen=True)
class CorpusSentence:
    """A sentence as a reader finds it. ``edus`` and ``words`` are ranges into ``text``."""

    text: str
    edus: Sequence[Span]
    words: Sequence[Span] = ()
    starts_paragraph: bool = False


@dataclass
class Corpus:
    """The rows of each split, each document's whole tree, and a note for all that was skipped or repaired."""

    name: str
    splits: dict[str, list[Row]] = field(default_factory=lambda: {split: [] for split in SPLITS})
    notes: list[str] = field(default_factory=list)
    trees: dict[str, Tree] = field(default_factory=dict)

    def add_document(
        self, split: str, name: str, genre: str, sentences: Iterable[CorpusSentence], tree: Tree
    ) -> None:
        self.splits[split] += document_rows(name, genre, sentences, tree)
        self.trees[name] = in_tree_order(tree)


def document_rows(
    document: str, genre: str, sentences: Iterable[CorpusSentence], tree: Tree
) -> Iterator[Row]:
    """A row for each sentence, with its part of ``tree``, whose EDUs are counted through the document."""
    first_edu = 0
    for number, sentence in enumerate(sentences, 1):
        relations = subtree(tree, first_edu, first_edu + len(sentence.edus))
        first_edu += len(sentence.edus)
        yield {
            "id": f"{document}-{number}",
            "document": document,
            "genre": genre,
            "text": sentence.text,
            "words": span_records(sentence.words),
            "edus": span_records(sentence.edus),
            "relations": relation_records(relations or ()),
            "is_subtree": relations is not None,
            "starts_paragraph": sentence.starts_paragraph or number == 1,
        }


def span_records(spans: Iterable[Span]) -> list[dict[str, int]]:
    return [{"start": start, "end": end} for start, end in spans]


def relation_records(tree: Tree) -> list[dict[str, Any]]:
    return [{key: value for key, value in relation.to_dict().items() if key != "score"} for relation in tree]


def row_to_sentence(row: Row) -> Sentence:
    """The gold analysis of a row. Its tree is None where the sentence is not a subtree of its document."""
    sentence = segmented_sentence(row["text"], [edu["start"] for edu in row["edus"]])
    if not row["is_subtree"]:
        return sentence
    return replace(sentence, tree=tuple(Relation.from_dict(record) for record in row["relations"]))


def in_task(row: Row, task: str) -> bool:
    if task not in TASKS:
        raise ValueError(f"the task must be 'a', 'b' or 'c', not {task!r}")
    return task == "a" or (row["is_subtree"] and (task == "c" or len(row["edus"]) > 1))


def task_rows(dataset: Iterable[Row], task: str) -> list[Row]:
    """The rows of one split that a task of the paper uses.

    Task ``a``, segmentation, has every sentence. Task ``c``, parsing from predicted EDUs, has those that
    are a subtree of their document. Task ``b``, parsing from gold EDUs, has the subtrees of two or more EDUs.
    """
    return [row for row in dataset if in_task(row, task)]
