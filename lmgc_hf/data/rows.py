"""A corpus as a table with a row for each sentence, which is what the ``datasets`` builder stores."""

from collections.abc import Iterable
from dataclasses import replace

from lmgc_hf.data.corpus import starts_paragraph
from lmgc_hf.document import Document
from lmgc_hf.document.schema import RANGE, RELATION, Record, span_records, without, written
from lmgc_hf.document.sentence import Sentence, segmented_sentence
from lmgc_hf.document.trees import Relation
from lmgc_hf.document.views import within

Row = Record
_RELATION = without(RELATION, "score")
ROW = {
    **dict.fromkeys(("id", "document", "genre", "text"), str),
    "words": [RANGE],
    "edus": [RANGE],
    "relations": [_RELATION],
    "is_subtree": bool,
    "starts_paragraph": bool,
}
# The paper's letters, and the names that mean the same.
TASKS = {"a": "segmentation", "b": "gold_edus", "c": "predicted_edus"}


def document_rows(document: Document) -> list[Row]:
    """The rows of a corpus's document."""
    return list(map(sentence_row, document.sentence_views()))


def sentence_row(view: Sentence) -> Row:
    """The row of one of its sentences."""
    document = view.document
    start, end = document.sentences[view.index]
    words = within(document.words or (), (start, end))
    return {
        "id": view.id,
        "document": document.id,
        "genre": document.own_keys.get("genre", ""),
        "text": view.text,
        "words": span_records((first - start, last - start) for first, last in words),
        "edus": span_records(view.edu_spans),
        "relations": [written(relation, _RELATION) for relation in view.tree or ()],
        "is_subtree": view.tree is not None,
        "starts_paragraph": starts_paragraph(view),
    }


def row_to_sentence(row: Row) -> Sentence:
    """The gold analysis of a row. Its tree is None where the sentence is not a subtree of its document."""
    sentence = segmented_sentence(row["text"], [edu["start"] for edu in row["edus"]])
    if not row["is_subtree"]:
        return sentence
    return replace(sentence, tree=tuple(Relation.from_dict(record) for record in row["relations"]))


def task_rows(dataset: Iterable[Row], task: str) -> list[Row]:
    """The rows of one split that a task of the paper uses."""
    return [row for row in dataset if is_in_task(row_to_sentence(row), task)]


def is_in_task(gold: Sentence, task: str) -> bool:
    """Whether a task of the paper uses this sentence.

    ``segmentation``, or ``a``, has every sentence. ``predicted_edus``, or ``c``, has those that are a
    subtree of their document. ``gold_edus``, or ``b``, has the subtrees of two or more EDUs.
    """
    used = {"segmentation": True, "gold_edus": bool(gold.tree), "predicted_edus": gold.tree is not None}
    if (name := TASKS.get(task, task)) not in used:
        raise ValueError(f"the task must be 'a', 'b' or 'c', or one of {', '.join(used)}, not {task!r}")
    return used[name]
