"""A corpus as rows, one a sentence: how readers make them, and how models and scorers use them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lmgc_hf.document.schema import span_records
from lmgc_hf.document.sentence import Sentence, segmented_sentence
from lmgc_hf.document.trees import Relation, Tree, in_tree_order, subtrees
from lmgc_hf.text.words import Span

Row = Mapping[str, Any]
SPLITS = ("train", "validation", "test")
# The paper's letters, and the names that mean the same.
TASKS = {"a": "segmentation", "b": "gold_edus", "c": "predicted_edus"}


@dataclass(frozen=True)
class CorpusSentence:
    """A sentence as a reader finds it. ``edus`` and ``words`` are ranges into ``text``.

    ``marker`` is what people would type before it, where the corpus has markup instead: ``# `` or ``Ana: ``.
    """

    text: str
    edus: Sequence[Span]
    words: Sequence[Span] = ()
    starts_paragraph: bool = False
    marker: str = ""


@dataclass
class Corpus:
    """The rows of each split, each document's whole tree, and a note for all that was skipped or repaired."""

    name: str
    splits: dict[str, list[Row]] = field(default_factory=lambda: {split: [] for split in SPLITS})
    notes: list[str] = field(default_factory=list)
    trees: dict[str, Tree] = field(default_factory=dict)
    markers: dict[str, list[str]] = field(default_factory=dict)
    has_own_splits: bool = True
    members: Sequence[str] = ()  # The names of the corpora that it mixes.

    def rows(self, split: str) -> list[Row]:
        """The rows of a split, or of ``all``."""
        return [row for name in (SPLITS if split == "all" else [split]) for row in self.splits[name]]

    def add_document(
        self, split: str, name: str, genre: str, sentences: Iterable[CorpusSentence], tree: Tree
    ) -> None:
        sentences = list(sentences)
        self.markers[name] = [sentence.marker for sentence in sentences]
        self.splits[split] += document_rows(name, genre, sentences, tree)
        self.trees[name] = in_tree_order(tree)


def document_rows(
    document: str, genre: str, sentences: Iterable[CorpusSentence], tree: Tree
) -> Iterator[Row]:
    """A row for each sentence, with its part of ``tree``, whose EDUs are counted through the document."""
    first_edu = 0
    for number, sentence in enumerate(sentences, 1):
        relations = subtrees(in_tree_order(tree), [first_edu, first_edu + len(sentence.edus)])[0]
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


def relation_records(tree: Tree) -> list[dict[str, Any]]:
    """A tree as a row holds it."""
    return [{key: value for key, value in relation.to_dict().items() if key != "score"} for relation in tree]


def row_to_sentence(row: Row) -> Sentence:
    """The gold analysis of a row. Its tree is None where the sentence is not a subtree of its document."""
    sentence = segmented_sentence(row["text"], [edu["start"] for edu in row["edus"]])
    if not row["is_subtree"]:
        return sentence
    return replace(sentence, tree=tuple(Relation.from_dict(record) for record in row["relations"]))


def task_rows(dataset: Iterable[Row], task: str) -> list[Row]:
    """The rows of one split that a task of the paper uses.

    ``segmentation``, or ``a``, has every sentence. ``predicted_edus``, or ``c``, has those that are a
    subtree of their document. ``gold_edus``, or ``b``, has the subtrees of two or more EDUs.
    """
    name = TASKS.get(task, task)
    if name not in TASKS.values():
        raise ValueError(
            f"the task must be 'a', 'b' or 'c', or one of {', '.join(TASKS.values())}, not {task!r}"
        )
    fewest_edus = 2 if name == "gold_edus" else 1
    return [
        row
        for row in dataset
        if name == "segmentation" or (row["is_subtree"] and len(row["edus"]) >= fewest_edus)
    ]
