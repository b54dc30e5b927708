"""What two annotations both have, and so can be compared on: a level of labels, and stretches of trees."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lmgc_hf.document.labels import coarse_labels
from lmgc_hf.document.trees import SAME_UNIT
from lmgc_hf.formats.rs3_writer import declared_inventory
from lmgc_hf.scoring.pairs import Annotation, Sides
from lmgc_hf.scoring.scorer import Bracket, Bracketing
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
