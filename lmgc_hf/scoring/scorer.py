"""The one scorer. Every metric is the overlap of two sets of items, found by character offsets.

So the two sides may have different words, sentences and EDUs. The metrics are:

``sentences``                         the starts of sentences
``segmentation``                      EDU boundaries inside the gold sentences, as in the paper
``boundaries``                        all EDU boundaries, those between sentences too
``disrpt``                            every EDU start, the first too, as in the DISRPT shared tasks
``span``, ``nuclearity``, ``relation``, ``relation_fine``, ``full``
                                      RST-Parseval (Marcu, 2000), as in the paper: all nodes but the root,
                                      each in its role under its parent
the same after ``original_``          original Parseval (Morey et al., 2017): inner nodes, each with the
                                      relation between its children
the same after ``above_sentence_``    those of original Parseval that cross a gold sentence's start

A relation matches on extent and class, whatever its nuclearity. ``full`` asks for both.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from lmgc_hf.document import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.document.trees import Relation, Tree
from lmgc_hf.scoring.statistics import Counts, paired_bootstrap
from lmgc_hf.text.words import Span, trimmed

PARSEVAL = ("span", "nuclearity", "relation")
Classes = Mapping[str, str]  # Each label's class. A label that is missing stands for itself.


class Bracket(NamedTuple):
    """What is scored of a node, besides its extent."""

    nuclearity: str
    label: str


@dataclass(frozen=True)
class Bracketing:
    """An annotation by offsets: EDU ``i`` is ``text[edges[i]:edges[i + 1]]``, with the spaces after it."""

    text: str
    edges: Sequence[int]
    tree: Tree | None
    sentence_starts: Sequence[int] = (0,)

    @classmethod
    def of(cls, annotated: Annotated) -> Bracketing:
        if isinstance(annotated, Bracketing):
            return annotated
        text = annotated.text

        def starts(spans: Sequence[Span]) -> list[int]:
            return [0, *(trimmed(text, *span)[0] for span in spans[1:])]

        if isinstance(annotated, Sentence):
            return cls(text, [*starts(annotated.edu_spans), len(text)], annotated.tree)
        edus = [(edu.start, edu.end) for edu in annotated.edus]
        return cls(text, [*starts(edus), len(text)], annotated.relations(), starts(annotated.sentences))

    def extent(self, start: int, end: int) -> Span:
        return self.edges[start], self.edges[end]

    def keeping(self, is_kept: Callable[[Span], bool]) -> Bracketing:
        """With only the relations over some extents."""
        kept = (each for each in self.relations if is_kept(self.extent(each.start, each.end)))
        return replace(self, tree=tuple(kept))

    def sentence_at(self, offset: int) -> int:
        return bisect_right(self.sentence_starts, offset) - 1

    def crosses_sentences(self, extent: Span) -> bool:
        return self.sentence_at(extent[0]) != self.sentence_at(extent[1] - 1)

    @property
    def relations(self) -> Tree:
        if self.tree is None and len(self.edges) > 2:
            raise ValueError(f"this sentence has no tree to score: {self.text[:60]!r}")
        return self.tree or ()

    @cached_property
    def constituents(self) -> dict[Span, Bracket]:
        """The nodes of RST-Parseval: 2m - 2 for m EDUs."""
        halves = (half for relation in self.relations for half in relation.children())
        return {self.extent(half.start, half.end): Bracket(half.role, half.label) for half in halves}

    @cached_property
    def attachments(self) -> dict[Span, Bracket]:
        """The nodes of original Parseval: m - 1 for m EDUs."""
        return {
            self.extent(each.start, each.end): Bracket(each.nuclearity, each.label) for each in self.relations
        }


Annotated = Document | Sentence | Bracketing
_COMPARED: dict[str, Callable[[Bracket, Classes], Hashable]] = {
    "span": lambda node, classes: None,
    "nuclearity": lambda node, classes: node.nuclearity,
    "relation": lambda node, classes: classes.get(node.label, node.label),
    "relation_fine": lambda node, classes: node.label,
    "full": lambda node, classes: (node.nuclearity, classes.get(node.label, node.label)),
}


class Pair:
    """Two annotations of one text: documents, or views of one sentence."""

    def __init__(self, gold: Annotated, predicted: Annotated, classes: Classes | None = None) -> None:
        if gold.text != predicted.text:
            raise ValueError(f"the prediction is for another text: {predicted.text!r}, not {gold.text!r}")
        self.gold, self.predicted, self.classes = Bracketing.of(gold), Bracketing.of(predicted), classes or {}

    def counts(self, metric: str) -> Counts:
        return Counts.of(self._items(self.gold, metric), self._items(self.predicted, metric))

    def outcomes(self) -> list[tuple[Relation, bool]]:
        """Each predicted relation, and whether gold joins the same two halves in the same way."""

        def key(side: Bracketing, each: Relation) -> Hashable:
            cuts = side.edges[each.start], side.edges[each.split], side.edges[each.end]
            return cuts, each.nuclearity, self.classes.get(each.label, each.label)

        right = {key(self.gold, each) for each in self.gold.relations}
        return [(each, key(self.predicted, each) in right) for each in self.predicted.relations]

    def _items(self, side: Bracketing, metric: str) -> Set[Hashable]:
        match metric:
            case "sentences":
                return {*side.sentence_starts}
            case "segmentation":
                return {*side.edges[:-1]}.difference(self.gold.sentence_starts)
            case "boundaries":
                return {*side.edges[1:-1]}
            case "disrpt":
                return {*side.edges[:-1]}
        name = metric.removeprefix("original_").removeprefix("above_sentence_")
        nodes, compared = side.constituents if name == metric else side.attachments, _COMPARED[name]
        extents = filter(self.gold.crosses_sentences, nodes) if metric.startswith("above") else nodes
        return {(extent, compared(nodes[extent], self.classes)) for extent in extents}


class Scorer:
    """Scores in percent, micro-averaged over pairs."""

    def __init__(
        self, golds: Sequence[Annotated], predictions: Sequence[Annotated], classes: Classes | None = None
    ) -> None:
        if len(golds) != len(predictions):
            raise ValueError(f"there are {len(golds)} gold annotations but {len(predictions)} predictions")
        self.pairs = [Pair(*pair, classes) for pair in zip(golds, predictions, strict=True)]
        self.classes = classes or {}
        self._counts: dict[str, list[Counts]] = {}

    def counts(self, metric: str) -> list[Counts]:
        """For each pair."""
        if metric not in self._counts:
            self._counts[metric] = [pair.counts(metric) for pair in self.pairs]
        return self._counts[metric]

    def total(self, metric: str, indices: Iterable[int] | None = None) -> Counts:
        """Over all pairs, or over those at ``indices``."""
        counts = self.counts(metric)
        return sum(counts if indices is None else (counts[index] for index in indices), Counts())

    def f1(self, metrics: Iterable[str], indices: Sequence[int] | None = None) -> dict[str, float]:
        return {metric: self.total(metric, indices).f1 for metric in metrics}

    def p_value(self, baseline: Scorer, metric: str, samples: int = 10_000) -> float:
        """That these predictions are no better than the baseline's for the same pairs."""
        return paired_bootstrap(self.counts(metric), baseline.counts(metric), samples)

    def confusion(self) -> Counter[tuple[str | None, str | None]]:
        """How often each gold and each predicted class meet in RST-Parseval. None is a missing node."""
        table: Counter[tuple[str | None, str | None]] = Counter()
        for pair in self.pairs:
            gold, predicted = (
                {
                    extent: self.classes.get(node.label, node.label)
                    for extent, node in side.constituents.items()
                }
                for side in (pair.gold, pair.predicted)
            )
            table.update((gold.get(extent), predicted.get(extent)) for extent in gold | predicted)
        return table

    def f1_by_class(self) -> dict[str, float]:
        """RST-Parseval's relation F1 for each class that gold has."""
        totals: dict[str | None, Counts] = defaultdict(Counts)
        for (gold, predicted), count in self.confusion().items():
            totals[gold] += Counts(matched=count * (gold == predicted), gold=count)
            totals[predicted] += Counts(predicted=count)
        return {name: totals[name].f1 for name in sorted(filter(None, totals)) if totals[name].gold}


def class_frequencies(sentences: Iterable[Sentence], classes: Classes) -> dict[str, int]:
    """How many of RST-Parseval's nodes carry each class, the commonest first."""
    labels = (
        half.label for each in sentences for relation in each.tree or () for half in relation.children()
    )
    return dict(Counter(classes.get(label, label) for label in labels).most_common())
