"""How far two annotations agree on what both have: F1, Cohen's kappa, and the relations that they confuse."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.trees import SAME_UNIT
from lmgc_hf.formats.rs3_writer import declared_inventory
from lmgc_hf.scoring.pairs import Annotation, Annotations, Sides, pair_up
from lmgc_hf.scoring.scorer import Bracket, Bracketing, Pair
from lmgc_hf.scoring.signals import SIGNAL_METRICS, SignalPair
from lmgc_hf.scoring.statistics import Counts
from lmgc_hf.text.words import Span

_LEAST_SHARED = 0.5  # Of each side's relations, for the two to have one set of labels.


@dataclass(frozen=True)
class Labels:
    """How the labels of two sides are compared. Case never counts, since tools change it.

    Attributes:
        level: ``fine`` or ``coarse``, or None if the sides have different sets of labels.
        classes: What each label is compared as.
        one_sided: The classes that one side uses, and that the other's annotator could not choose.
    """

    level: str | None
    classes: Mapping[str, str]
    one_sided: frozenset[str]

    @classmethod
    def of(cls, pairs: Sequence[Sides], level: str) -> "Labels":
        """At this level, or by classes if that is all that one side has."""
        if level not in ("fine", "coarse"):
            raise ValueError(f"labels must be 'fine' or 'coarse', not {level!r}")
        first, second = (_Side.of([pair[index] for pair in pairs]) for index in (0, 1))
        if first.has_only_classes_of(second) or second.has_only_classes_of(first):
            level = "coarse"
        classes = {label: label.lower() for side in (first, second) for label in side.offered}
        if level == "coarse":
            classes = first.classes() | second.classes()
        one_sided, is_one_set = set(), True
        for side, other in ((first, second), (second, first)):
            offered = {classes[label] for label in other.offered}
            lacking = {label: count for label, count in side.used.items() if classes[label] not in offered}
            one_sided |= {classes[label] for label in lacking if other.is_declared}
            # Nearly every set of labels has same-unit, so it is no evidence.
            telling = {label: count for label, count in side.used.items() if classes[label] != SAME_UNIT}
            shared = sum(count for label, count in telling.items() if label not in lacking)
            is_one_set &= shared >= _LEAST_SHARED * sum(telling.values())
        return cls(level if is_one_set else None, classes, frozenset(one_sided))


@dataclass(frozen=True)
class _Side:
    used: Counter[str]
    offered: set[str]
    is_declared: bool

    @classmethod
    def of(cls, annotations: Sequence[Annotation]) -> "_Side":
        used = Counter(node.label for each in annotations for node in each.analysis.tree or ())
        inventories = [declared_inventory(each.document) for each in annotations if each.analysis.tree]
        declared = {name for inventory in inventories for name, _ in inventory}
        return cls(used, {*used, *declared}, all(inventories))

    def classes(self) -> dict[str, str]:
        return {label: name.lower() for label, name in coarse_labels(self.offered).items()}

    def has_only_classes_of(self, other: "_Side") -> bool:
        """Whether its relations all carry a class, where the other side has that class's members."""
        names = set(other.classes().values()) - {label.lower() for label in other.offered}
        own = {label.lower() for label in self.used}
        return bool(own & names) and own <= set(other.classes().values())


def shared_part(own: Annotation, other: Annotation) -> Bracketing:
    """One side without the nodes that join separate trees of the other, which says nothing about them."""
    starts = [other.analysis.edges[root.start] for root in other.document.roots]
    return own.analysis.keeping(
        lambda span: bisect_right(starts, span[0]) == bisect_right(starts, span[1] - 1)
    )


def shared_nodes(own: Annotation, other: Annotation, classes: Mapping[str, str]) -> dict[Span, Bracket]:
    """The nodes of that part, with the labels that are compared."""
    nodes = shared_part(own, other).attachments
    return {extent: node._replace(label=classes[node.label]) for extent, node in nodes.items()}


METRICS = ("segmentation", "span", "nuclearity", "relation", "full")


def compare(
    a: Annotations, b: Annotations, labels: str = "fine", encoding: str | None = None
) -> dict[str, Any]:
    """Score two annotations of the same texts against each other. They may differ in EDUs and in spacing.

    Each side is a file, a folder, a ``Document``, a result of the pipeline, or a list of the last two. The
    result is ready for JSON. Its ``segmentation``, ``span``, ``nuclearity``, ``relation`` and ``full`` are
    F1 in percent, the last four by original Parseval. Each is None where the sides have nothing to compare,
    and ``notes`` says what was left out. Where both have signals, ``signals`` has the F1 of their
    ``markers``, ``subtypes`` and ``tokens``. A ValueError shows where two texts part.

    Args:
        labels: ``coarse`` compares the classes of GUM's relations.

    >>> one = parser({"edus": [["We left early", "because they waited."]]})
    >>> other = parser({"edus": [["We left", "early", "because they waited ."]]})
    >>> round(lmgc_hf.compare(one, other)["segmentation"], 1)
    66.7
    """
    pairs, unpaired = pair_up(a, b, encoding)
    return agreement(pairs, Labels.of(pairs, labels), unpaired)


def agreement(pairs: Sequence[Sides], labels: Labels, unpaired: Sequence[str] = ()) -> dict[str, Any]:
    """The result of ``compare``."""
    totals: dict[str, Counts] = defaultdict(Counts)
    nuclearities, relations, documents = Counter[tuple[str, str]](), Counter[tuple[str, str]](), []
    sizes = [sum(len(pair[side].analysis.tree or ()) for pair in pairs) for side in (0, 1)]
    for first, second in pairs:
        ours, theirs = (shared_nodes(*sides, labels.classes) for sides in ((first, second), (second, first)))
        counts = _node_counts(first, second, labels) if all(sizes) else dict.fromkeys(METRICS, Counts())
        counts["segmentation"] = Pair(first.analysis, second.analysis).counts("boundaries")
        documents.append(
            {"a": first.place, "b": second.place, **{name: _f1(counts[name]) for name in METRICS}}
        )
        for name in METRICS:
            totals[name] += counts[name]
        for extent in filter(theirs.__contains__, ours):
            nuclearities[ours[extent].nuclearity, theirs[extent].nuclearity] += 1
            relations[ours[extent].label, theirs[extent].label] += 1
    choices = Counter({pair: count for pair, count in relations.items() if labels.one_sided.isdisjoint(pair)})
    return {
        **{name: _f1(totals[name]) for name in METRICS},
        **_signal_scores(pairs),
        "labels": labels.level,
        "notes": list(_notes(totals, sizes, labels, unpaired)),
        "kappa": {
            "nuclearity": cohens_kappa(nuclearities),
            "relation": labels.level and cohens_kappa(choices),
        },
        "counts": {
            name: {"a": totals[name].gold, "b": totals[name].predicted, "both": totals[name].matched}
            for name in METRICS
        },
        "confusions": [
            {"a": a, "b": b, "count": count} for (a, b), count in relations.most_common() if a != b
        ],
        "documents": documents,
        "unpaired": list(unpaired),
    }


def _signal_scores(pairs: Sequence[Sides]) -> dict[str, Any]:
    documents = ((first.document, second.document) for first, second in pairs)
    both = [SignalPair(a, b, is_mutual=True) for a, b in documents if a.has_signals() and b.has_signals()]
    scores = {name: _f1(sum((pair.counts(name) for pair in both), Counts())) for name in SIGNAL_METRICS}
    return {"signals": scores | {"documents": len(both)}} if both else {}


def _node_counts(first: Annotation, second: Annotation, labels: Labels) -> dict[str, Counts]:
    sides = shared_part(first, second), shared_part(second, first)
    nodes = (each for side in sides for each in side.attachments.items())
    one_sided = {extent for extent, node in nodes if labels.classes[node.label] in labels.one_sided}
    ours, theirs = (side.keeping(lambda span: bool(labels.level) and span not in one_sided) for side in sides)
    shapes, labelled = Pair(*sides), Pair(ours, theirs, labels.classes)
    pairs = {"span": shapes, "nuclearity": shapes, "relation": labelled, "full": labelled}
    return {name: pair.counts(f"original_{name}") for name, pair in pairs.items()}


def _f1(counts: Counts) -> float | None:
    return counts.f1 if counts.gold or counts.predicted else None


def _notes(
    totals: Mapping[str, Counts], sizes: Sequence[int], labels: Labels, unpaired: Sequence[str]
) -> Iterator[str]:
    if unpaired:
        yield f"Left out {len(unpaired):,} document(s) without a partner, such as {unpaired[0]}."
    if not all(sizes):
        bare = " and ".join(side for side, size in zip("AB", sizes, strict=True) if not size)
        yield f"There are no trees in {bare}, so only EDUs are compared."
        return
    for side, other, size, compared in zip(
        "AB", "BA", sizes, (totals["span"].gold, totals["span"].predicted), strict=True
    ):
        if compared < size:
            yield f"Left out {size - compared:,} span(s) of {side} that join separate trees of {other}."
    if labels.level is None:
        yield "The sides have different sets of labels, so relations are not scored."
        return
    if labels.level == "coarse":
        yield "Relations are compared by their classes."
    if labels.one_sided:
        names = ", ".join(sorted(labels.one_sided))
        yield f"Relation and Full leave out the spans with a label that only one side could choose: {names}."


def cohens_kappa(table: Counter[tuple[str, str]]) -> float | None:
    """From how often each two choices meet. None where chance alone would agree on everything."""
    total, firsts, seconds = table.total(), Counter[str](), Counter[str]()
    for (first, second), count in table.items():
        firsts[first] += count
        seconds[second] += count
    by_chance = sum(count * seconds[choice] for choice, count in firsts.items())
    agreed = total * sum(count for (first, second), count in table.items() if first == second)
    return (agreed - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None
