"""The paper's metrics and their common alternatives.

Analyses are compared by character offsets, so gold and prediction may split the text into different words.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Tree
from lmgc_hf.text.words import Span

PARSEVAL_METRICS = ("span", "nuclearity", "relation")

# For each scored node of a tree, by its extent in the text: its nuclearity and its label.
Nodes = dict[Span, tuple[str, str]]


@dataclass(frozen=True)
class Counts:
    """Items matched, predicted and in gold. Add counts to pool them. Scores are in percent.

    With nothing to find and nothing predicted, every score is 100.
    """

    matched: int = 0
    predicted: int = 0
    gold: int = 0

    @classmethod
    def of(cls, gold: Set[Hashable], predicted: Set[Hashable]) -> Counts:
        return cls(len(gold & predicted), len(predicted), len(gold))

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.matched + other.matched, self.predicted + other.predicted, self.gold + other.gold)

    def __radd__(self, other: int) -> Counts:
        """Lets ``sum`` start from its default of 0."""
        return self if other == 0 else NotImplemented

    @property
    def precision(self) -> float:
        return self._percent_of(self.predicted)

    @property
    def recall(self) -> float:
        return self._percent_of(self.gold)

    @property
    def f1(self) -> float:
        return self._percent_of((self.predicted + self.gold) / 2)

    def _percent_of(self, total: float) -> float:
        if not total:
            return 0.0 if self.predicted or self.gold else 100.0
        return 100 * self.matched / total


def segmentation_counts(gold: Sentence, predicted: Sentence) -> Counts:
    """EDU boundaries inside the sentence, as in the paper: the first EDU's start is not one."""
    _check_same_text(gold, predicted)
    return Counts.of(set(_edges(gold)[1:-1]), set(_edges(predicted)[1:-1]))


def disrpt_counts(gold: Sentence, predicted: Sentence) -> Counts:
    """Every EDU start, as in the DISRPT shared tasks. With gold sentences the first is always right."""
    return segmentation_counts(gold, predicted) + Counts(1, 1, 1)


def parseval_counts(
    gold: Sentence, predicted: Sentence, classes: Mapping[str, str] | None = None
) -> dict[str, Counts]:
    """RST-Parseval (Marcu, 2000), as in the paper: all nodes but the root, each in its role under its parent.

    Args:
        classes: Each label's class, to score coarse labels. A label that it lacks stands for itself.
    """
    _check_same_text(gold, predicted)
    return node_counts(constituents(gold, classes), constituents(predicted, classes))


def original_parseval_counts(
    gold: Sentence, predicted: Sentence, classes: Mapping[str, str] | None = None
) -> dict[str, Counts]:
    """Original Parseval (Morey et al., 2017): inner nodes, each with the relation between its children.

    The extra key ``full`` asks for span, nuclearity and relation together.
    """
    _check_same_text(gold, predicted)
    return counts_with_full(attachments(gold, classes), attachments(predicted, classes))


def document_counts(
    gold: Sentence,
    predicted: Sentence,
    sentence_starts: Sequence[int],
    classes: Mapping[str, str] | None = None,
) -> dict[str, dict[str, Counts]]:
    """Original Parseval of a document's tree: for ``all`` nodes, and for those ``above_sentence``.

    Args:
        gold, predicted: The document as one sentence; see ``as_one_sentence``.
        sentence_starts: The offsets at which the gold sentences start, in order.
    """
    starts = sentence_starts[1:]
    above = [
        {
            (start, end): node
            for (start, end), node in attachments(each, classes).items()
            if bisect_right(starts, start) != bisect_left(starts, end)
        }
        for each in (gold, predicted)
    ]
    return {
        "all": original_parseval_counts(gold, predicted, classes),
        "above_sentence": counts_with_full(*above),
    }


def as_one_sentence(document: Document) -> Sentence:
    """Parseval only compares nodes, so a document can pass for one sentence whose words are its EDUs."""
    edus = tuple((edu.start, edu.end) for edu in document.edus)
    relations = document.relations()
    return Sentence(document.text, edus, tuple(range(len(edus))), relations)


def counts_with_full(gold: Nodes, predicted: Nodes) -> dict[str, Counts]:
    """``node_counts``, and as ``full`` the nodes that match in every way."""
    return node_counts(gold, predicted) | {"full": Counts.of(gold.items(), predicted.items())}


def segmentation_f1(golds: Sequence[Sentence], predictions: Sequence[Sentence]) -> float:
    """Boundary F1, micro-averaged over the sentences."""
    return sum((segmentation_counts(*pair) for pair in paired(golds, predictions)), Counts()).f1


def parseval_f1(
    golds: Sequence[Sentence], predictions: Sequence[Sentence], classes: Mapping[str, str] | None = None
) -> dict[str, float]:
    """RST-Parseval F1 for span, nuclearity and relation, micro-averaged over the sentences."""
    counts = [parseval_counts(gold, predicted, classes) for gold, predicted in paired(golds, predictions)]
    return {metric: sum((each[metric] for each in counts), Counts()).f1 for metric in PARSEVAL_METRICS}


def paired(golds: Sequence[Sentence], predictions: Sequence[Sentence]) -> Iterator[tuple[Sentence, Sentence]]:
    """Each gold sentence with its prediction."""
    if len(golds) != len(predictions):
        raise ValueError(f"there are {len(golds)} gold sentences but {len(predictions)} predictions")
    return zip(golds, predictions, strict=True)


def constituents(sentence: Sentence, classes: Mapping[str, str] | None = None) -> Nodes:
    """The nodes that RST-Parseval scores: 2m - 2 for m EDUs."""
    edges, classes = _edges(sentence), classes or {}
    return {
        (edges[child.start], edges[child.end]): (child.role, classes.get(child.label, child.label))
        for relation in _tree(sentence)
        for child in relation.children()
    }


def attachments(sentence: Sentence, classes: Mapping[str, str] | None = None) -> Nodes:
    """The nodes that original Parseval scores: m - 1 for m EDUs."""
    edges, classes = _edges(sentence), classes or {}
    return {
        (edges[node.start], edges[node.end]): (node.nuclearity, classes.get(node.label, node.label))
        for node in _tree(sentence)
    }


def node_counts(gold: Nodes, predicted: Nodes) -> dict[str, Counts]:
    """A relation matches on extent and label, whatever its nuclearity."""
    shared = [(gold[extent], predicted[extent]) for extent in gold.keys() & predicted.keys()]
    matched = (
        len(shared),
        sum(wanted[0] == found[0] for wanted, found in shared),
        sum(wanted[1] == found[1] for wanted, found in shared),
    )
    return {
        metric: Counts(count, len(predicted), len(gold))
        for metric, count in zip(PARSEVAL_METRICS, matched, strict=True)
    }


def _edges(sentence: Sentence) -> list[int]:
    """Offsets that cut the text into EDUs. Spaces between two EDUs go to the first."""
    return [0, *(start for start, _ in sentence.edu_spans[1:]), len(sentence.text)]


def _tree(sentence: Sentence) -> Tree:
    if sentence.tree is None and len(sentence.edu_spans) > 1:
        raise ValueError(f"this sentence has no tree to score: {sentence.text[:60]!r}")
    return sentence.tree or ()


def _check_same_text(gold: Sentence, predicted: Sentence) -> None:
    if gold.text != predicted.text:
        raise ValueError(f"the prediction is for another text: {predicted.text!r}, not {gold.text!r}")


def right_relations(gold: Sentence, predicted: Sentence, classes: Mapping[str, str]) -> list[bool]:
    """For each predicted relation, whether gold joins the same two halves in the same way."""

    def keys(sentence: Sentence) -> list[tuple[object, ...]]:
        edges, tree = _edges(sentence), sentence.relabelled(classes).tree or ()
        return [(edges[r.start], edges[r.split], edges[r.end], r.nuclearity, r.label) for r in tree]

    right = set(keys(gold))
    return [key in right for key in keys(predicted)]
