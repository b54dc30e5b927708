"""RST trees: flat binary trees for the models, and n-ary nodes as people annotate them.

Nothing here recurses, because a document's tree can be deeper than Python's stack.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, ClassVar, Protocol

from lmgc_hf.document.schema import RELATION, Record, without, written
from lmgc_hf.document.signals import Signal
from lmgc_hf.files import StrPath

NUCLEARITIES = ("NS", "SN", "NN")
SPAN = "span"  # What a nucleus carries when its sibling is a satellite.
SAME_UNIT = "same-unit"


@dataclass(frozen=True)
class Relation:
    """An inner node of a binary tree, joining the EDUs ``[start, split)`` and ``[split, end)``.

    Attributes:
        checked: Whether it was kept, so that every later parse keeps it.
        flat: Whether its halves are children of the node above it, which then has more than two.
        signals: None where nobody has looked for any.
        right_label: That of a right nucleus whose label is not the left one's, as in RSTTool's schemas.
    """

    start: int
    split: int
    end: int
    nuclearity: str
    label: str
    score: float | None = field(default=None, compare=False)
    checked: bool = field(default=False, compare=False, repr=False)
    flat: bool = field(default=False, compare=False, repr=False)
    signals: tuple[Signal, ...] | None = field(default=None, compare=False, repr=False)
    right_label: str | None = field(default=None, compare=False, repr=False)

    @property
    def left(self) -> list[int]:
        return [self.start, self.split]

    @property
    def right(self) -> list[int]:
        return [self.split, self.end]

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Relation:
        """From a record of a result's ``relations``."""
        (start, split), (_, end) = record["left"], record["right"]
        rest: Any = {key: record.get(key) for key in without(RELATION, "left", "right")}
        return cls(start, split, end, **rest)

    def to_dict(self) -> dict[str, Any]:
        """As a record of a result's ``relations``."""
        notes = {key: value for key in ("checked", "flat", "right_label") if (value := getattr(self, key))}
        record = written(self, RELATION) | notes
        if self.signals is not None:
            record["signals"] = [signal.to_dict() for signal in self.signals]
        return record

    def shifted(self, offset: int) -> Relation:
        """The same relation, ``offset`` EDUs later."""
        return replace(self, start=self.start + offset, split=self.split + offset, end=self.end + offset)

    def over(self, edges: Sequence[int]) -> Relation:
        """The same relation, where leaf ``i`` stands for the units ``[edges[i], edges[i + 1])``."""
        return replace(self, start=edges[self.start], split=edges[self.split], end=edges[self.end])

    def children(self) -> tuple[Constituent, Constituent]:
        """Each half with its role: a satellite carries the label, and its nucleus carries ``span``."""
        left_label = SPAN if self.nuclearity == "NS" else self.label
        right_label = SPAN if self.nuclearity == "SN" else self.label
        return (
            Constituent(self.start, self.split, self.nuclearity[0], left_label),
            Constituent(self.split, self.end, self.nuclearity[1], right_label),
        )


@dataclass(frozen=True)
class Constituent:
    """The EDUs ``[start, end)`` in their role, ``N`` or ``S``, under their parent."""

    start: int
    end: int
    role: str
    label: str


# A binary tree over m EDUs: its m - 1 relations, parents first and then left to right.
Tree = tuple[Relation, ...]


def in_tree_order(relations: Iterable[Relation]) -> Tree:
    """Parents first, and then left to right."""
    return tuple(sorted(relations, key=lambda relation: (relation.start, -relation.end)))


class Pictures(Protocol):
    """What a node asks of ``formats.registry``, which is built on it. The package joins the two."""

    def write(self, node: Node, path: StrPath, format_name: str | None, /) -> None: ...
    def notebook_html(self, node: Node, /) -> str: ...


@dataclass(eq=False)
class Node:
    """A node over the EDUs ``[start, end)``, with any number of children, or none for one EDU.

    ``role`` (``N`` or ``S``) and ``label`` describe the node under its parent, as a .dis file does;
    both are ``None`` on a root. A satellite, or a nucleus after the first, has that relation's ``signals``.
    ``score`` and ``checked`` belong to the relation between the node's children.
    """

    start: int
    end: int
    role: str | None = None
    label: str | None = None
    children: list[Node] = field(default_factory=list, repr=False)
    score: float | None = None
    checked: bool = False
    central_score: float | None = field(default=None, repr=False)  # On a root, so that it goes with its tree.
    signals: tuple[Signal, ...] | None = field(default=None, repr=False)
    # The document's text and this node's range in it. A copy for each node would be quadratic in a deep tree.
    _extent: tuple[str, int, int] = field(default=("", 0, 0), repr=False)

    pictures: ClassVar[Pictures]

    @property
    def text(self) -> str:
        """The text under this node, as its document has it."""
        text, start, end = self._extent
        return text[start:end]

    @property
    def offset(self) -> int:
        """Where that text starts in the document's."""
        return self._extent[1]

    def walk(self) -> Iterator[Node]:
        """This node and all below it, parents first and then left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def write(self, path: StrPath, format: str | None = None) -> None:
        """Draw this node by itself as ``svg``, ``png`` or ``pdf``. By default the suffix says which."""
        self.pictures.write(self, path, format)

    def _repr_html_(self) -> str:
        return self.pictures.notebook_html(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # pickle and deepcopy would take several stack frames for each level of the tree.
        return _unflatten, ([{**vars(node), "children": len(node.children)} for node in self.walk()],)


def _unflatten(rows: list[dict[str, Any]]) -> Node:
    finished: list[Node] = []
    for row in reversed(rows):
        finished.append(Node(**{**row, "children": [finished.pop() for _ in range(row["children"])]}))
    return finished[0]


def binarize(root: Node) -> Tree:
    """The binary tree of an annotated one.

    Several nuclei branch to the right. Satellites attach from the nucleus outwards, those on its
    left first, so satellite-nucleus-satellite becomes ``(S N) S``.
    """
    return in_tree_order(
        relation for node in root.walk() if len(node.children) > 1 for relation in _join_children(node)
    )


def _join_children(node: Node) -> Iterator[Relation]:
    children = node.children
    nuclei = [index for index, child in enumerate(children) if child.role == "N"]
    if not nuclei:
        raise ValueError(f"the node over EDUs {node.start + 1} to {node.end} has no nucleus")
    first, last = nuclei[0], nuclei[-1]
    start, end = children[first].start, children[last].end

    def relation(
        start: int, split: int, end: int, nuclearity: str, labelled: Node, bearer: Node | None = None
    ) -> Relation:
        notes = node.score, node.checked, (start, end) != (node.start, node.end), (bearer or labelled).signals
        return Relation(start, split, end, nuclearity, labelled.label or SPAN, *notes)

    for index, following in pairwise(nuclei):
        nucleus = children[index]
        for satellite in children[index + 1 : following]:
            yield relation(nucleus.start, satellite.start, satellite.end, "NS", satellite)
        right = children[following]
        joined = relation(nucleus.start, right.start, end, "NN", nucleus, right)
        yield (
            replace(joined, right_label=right.label)
            if following == last and right.label != nucleus.label
            else joined
        )
    for satellite in reversed(children[:first]):
        start = satellite.start
        yield relation(start, satellite.end, end, "SN", satellite)
    for satellite in children[last + 1 :]:
        yield relation(start, satellite.start, satellite.end, "NS", satellite)


def subtrees(relations: Tree, edges: Sequence[int]) -> list[Tree | None]:
    """The tree over each run of EDUs between two edges, counted from 0, or None where no node covers it."""
    inside: list[list[Relation]] = [[] for _ in edges[1:]]
    for relation in relations:
        run = bisect_right(edges, relation.start) - 1
        if 0 <= run < len(inside) and relation.end <= edges[run + 1]:
            inside[run].append(relation.shifted(-edges[run]))
    return [
        tuple(own) if len(own) == end - start - 1 else None
        for own, (start, end) in zip(inside, pairwise(edges), strict=True)
    ]


def confident(tree: Tree, min_score: float) -> Tree:
    """The forest that is left without those that score less or have no score, and without all above them."""
    dropped: set[tuple[int, int]] = set()
    for node in reversed(tree):
        if (node.score or 0.0) < min_score or dropped & {(node.start, node.split), (node.split, node.end)}:
            dropped.add((node.start, node.end))
    return tuple(node for node in tree if (node.start, node.end) not in dropped)


def leaves(count: int) -> list[Node]:
    """The roots of EDUs that no relation joins."""
    return [Node(index, index + 1) for index in range(count)]


def build_forest(relations: Sequence[Relation], edu_count: int) -> list[Node]:
    """The roots of the trees, in text order. An EDU in no relation is a root. It undoes ``binarize``."""
    flat: set[Node] = set()
    root_at = {leaf.start: leaf for leaf in leaves(edu_count)}
    for relation in sorted(relations, key=lambda relation: relation.end - relation.start):
        children = []
        for half in relation.children():
            child = root_at.pop(half.start, None)
            if child is None or child.end != half.end:
                raise ValueError(
                    f"the relations are not trees: the one over [{relation.start}, {relation.end}] needs "
                    f"[{half.start}, {half.end}] to be an EDU or a relation that has no other parent"
                )
            child.role, child.label = half.role, half.label
            children.append(child)
        if relation.right_label and relation.nuclearity == "NN":
            children[1].label = relation.right_label
        children[0 if relation.nuclearity == "SN" else 1].signals = relation.signals
        root_at[relation.start] = Node(
            relation.start, relation.end, children=children, score=relation.score, checked=relation.checked
        )
        if relation.flat:
            flat.add(root_at[relation.start])
    roots = [root_at[start] for start in sorted(root_at)]
    for root in roots if flat else ():
        for node in root.walk():
            node.children = list(_flattened(node, flat))
    return roots


def _flattened(node: Node, flat: set[Node]) -> Iterator[Node]:
    """Its children, with flat ones replaced by their own wherever ``binarize`` would put them back."""
    pending = _halves(node, NUCLEARITIES)
    while pending:
        child, kinds = pending.pop()
        if child not in flat or _nuclearity(child) not in kinds or child.checked != node.checked:
            yield child
            continue
        nucleus = next(each for each in child.children if each.role == "N")
        nucleus.signals = child.signals
        if nucleus.label == SPAN:
            nucleus.label = child.label
        pending += _halves(child, kinds)


def _halves(node: Node, kinds: Sequence[str]) -> list[tuple[Node, Sequence[str]]]:
    """Right and then left, each with the nuclearities that it may have if it is flat."""
    if not node.children:
        return []
    left, right = {"NS": (kinds, ()), "SN": ((), ("SN", "NN")), "NN": (("NS",), ("NN",))}[_nuclearity(node)]
    return [(node.children[1], right), (node.children[0], left)]


def _nuclearity(node: Node) -> str:
    return "".join(child.role or "" for child in node.children)


def read_relations(entries: Iterable[Record], edu_count: int) -> list[Relation]:
    """From a result's ``relations``, whose types are checked already. Each must make sense alone."""
    relations = []
    for index, entry in enumerate(entries):
        if fault := relation_fault(entry, edu_count):
            raise ValueError(f"relations[{index}] {fault}")
        relations.append(Relation.from_dict(entry))
    return relations


def relation_fault(entry: Record, edu_count: int, may_be_open: bool = False) -> str | None:
    """What is wrong with an entry, if anything. One that ``may_be_open`` needs only its two halves."""
    left, right = entry["left"] or [], entry["right"] or []
    if (len(left), len(right)) != (2, 2) or left[1] != right[0]:
        return 'needs adjacent ranges: "left": [0, 1], "right": [1, 2]'
    if not 0 <= left[0] < right[0] < right[1] <= edu_count:
        return f"must join two non-empty ranges of the {edu_count} EDUs"
    if entry["nuclearity"] not in NUCLEARITIES and (entry["nuclearity"] or not may_be_open):
        return f"has the nuclearity {entry['nuclearity']!r}; expected NS, SN or NN"
    if not ((entry["label"] or "").strip() or may_be_open):
        return "has no label"
    if not math.isfinite(entry["score"] or 0):
        return f"has the score {entry['score']!r}; expected a number or null"
    return None
