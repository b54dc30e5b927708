"""Correcting a document: what a person has decided about it, around which a parser builds the rest."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from lmgc_hf.document.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.revisions import Revision
from lmgc_hf.document.trees import NUCLEARITIES, SPAN, Relation, leaves
from lmgc_hf.text.words import Span, trimmed

Move = Callable[[int, int], Span]


@dataclass(frozen=True)
class Editor:
    """A document's EDUs, and what is decided about its tree. Each edit gives a new editor.

    Positions count EDUs from 0, and ranges are half-open. An edit overrules any earlier decision that it
    contradicts, so ``repair`` can always give a tree.

    Attributes:
        document: The text, its EDUs and its secondary edges, without a tree.
        kept: The checked relations. An empty label or nuclearity is left to the parser.
        units: The stretches that must each be one node, wherever they divide.

    >>> document = parser.parse("We left early because they waited.")
    >>> repaired = Editor.of(document).split(8).relate(0, 1, 2, "NS", "mode-manner").repair(parser)
    >>> [(each.left, each.right, each.checked) for each in repaired.relations()]
    [([0, 2], [2, 3], False), ([0, 1], [1, 2], True)]
    """

    document: Document
    kept: tuple[Relation, ...] = ()
    units: tuple[Span, ...] = ()

    @classmethod
    def of(cls, document: Document, units: Iterable[Span] = ()) -> Editor:
        """The editor of a document, whose checked relations are its decisions so far."""
        bare = replace(document, roots=leaves(len(document.edus)), alternatives={})
        editor = cls(bare, tuple(_as_annotated(each) for each in document.relations() if each.checked))
        return editor._with_units(*units)

    def repair(self, parser: Any, **options: Any) -> Document:
        """The parser's best tree that has every decision in it. The options are the pipeline's."""
        keep = [*self.kept, *({"unit": list(unit)} for unit in self.units)]
        parsed = parser.parse(self.document, keep=keep, **{"scope": "document", **options})
        inventory = self.document.inventory or parsed.inventory
        return replace(parsed, secondary_edges=self.document.secondary_edges, inventory=inventory)

    # The tree

    def relate(self, start: int, split: int, end: int, nuclearity: str = "", label: str = "") -> Editor:
        """Check the relation between ``[start, split)`` and ``[split, end)``.

        What is not given stays as it was checked, or else is left to the parser. A list of several nuclei
        is relabelled as a whole.
        """
        old = next((each for each in self.kept if _edges(each) == (start, split, end)), None)
        new = Relation(start, split, end, nuclearity, label)
        if old:
            new = replace(new, nuclearity=nuclearity or old.nuclearity, label=label or old.label)
        fellows = self._list_of(old) if old and new.nuclearity == "NN" else []
        return self.accept([*(replace(each, label=new.label) for each in fellows), new])

    def accept(self, relations: Iterable[Relation]) -> Editor:
        """Keep these relations, which must fit into one tree. One that was kept before keeps its signals."""
        kept, spans = {_edges(each): each for each in self.kept}, []
        for each in relations:
            self._check(*_edges(each))
            if each.nuclearity not in ("", *NUCLEARITIES) or each.label == SPAN:
                raise ValueError(
                    f"a relation is NS, SN or NN and has a name, unlike {each.nuclearity} {each.label}"
                )
            old = kept.get(_edges(each), each)
            if old != each:
                old = replace(old, nuclearity=each.nuclearity, label=each.label, right_label=None)
            kept[_edges(each)] = replace(old, score=None, checked=True)
            spans += _spans(each)
        return replace(self, kept=tuple(kept.values()))._making_room(*spans)

    def unite(self, start: int, end: int) -> Editor:
        """Say that ``[start, end)`` is one unit, and leave its inside to the parser."""
        return self._with_units((start, end))

    def divide(self, start: int, split: int, end: int) -> Editor:
        """Say that ``[start, end)`` divides at ``split``. The relation stays the parser's, unchecked."""
        return self._with_units((start, end), (start, split), (split, end))

    def release(self, start: int, end: int) -> Editor:
        """Take back what was decided about the node over ``[start, end)``, and about where it divides."""
        kept = tuple(each for each in self.kept if (each.start, each.end) != (start, end))
        released, nodes = {(start, end)}, {*self.units, (start, start + 1), (end - 1, end)}
        for split in range(start + 1, end):
            if (halves := {(start, split), (split, end)}) <= nodes:
                released |= halves
        return replace(self, kept=kept, units=tuple(unit for unit in self.units if unit not in released))

    def flatten(self, start: int, end: int) -> Editor:
        """Give the children of the checked node over ``[start, end)`` to its checked parent, as in a list."""
        kept = (
            replace(each, flat=True) if (each.start, each.end) == (start, end) else each for each in self.kept
        )
        return replace(self, kept=tuple(kept))

    def _list_of(self, relation: Relation) -> list[Relation]:
        """The relations between the nuclei of its node, which branch to the right."""
        lists: list[list[Relation]] = []
        for each in sorted(self.kept, key=_edges):
            if (each.end, each.nuclearity) == (relation.end, "NN"):
                if not (lists and each.flat and lists[-1][-1].split == each.start):
                    lists.append([])
                lists[-1].append(each)
        return next((own for own in lists if relation in own), [])

    def _with_units(self, *spans: Span) -> Editor:
        for span in spans:
            self._check(*span)
        units = {(start, end) for start, end in (*self.units, *spans) if end - start > 1}
        return replace(self, units=tuple(sorted(units)))._making_room(*spans)

    def _making_room(self, *spans: Span) -> Editor:
        """Without the decisions that cross any of these. Trying each pair would be slow in a long text."""
        positions = range(len(self.document.edus) + 1)
        furthest, earliest = list(positions), list(positions)  # How far one reaches from each position.
        for start, end in spans:
            furthest[start], earliest[end] = max(furthest[start], end), min(earliest[end], start)

        def fits(*own: Span) -> bool:
            return all(
                max(furthest[start + 1 : end], default=end) <= end
                and min(earliest[start + 1 : end], default=start) >= start
                for start, end in own
            )

        kept = tuple(each for each in self.kept if fits(*_spans(each)))
        return replace(self, kept=kept, units=tuple(filter(fits, self.units)))

    def _check(self, *edges: int) -> None:
        count = len(self.document.edus)
        if any(type(edge) is not int for edge in edges) or not _rises(-1, *edges, count + 1):
            raise ValueError(f"expected rising positions from 0 to {count}, the number of EDUs, not {edges}")

    # The EDUs

    def split(self, offset: int) -> Editor:
        """Begin a new EDU at this code point. The old EDU's relations now hold for both parts."""
        text, spans = self.document.text, self._edu_spans()
        index = bisect_right(spans, (offset,)) - 1
        start, end = spans[index] if index >= 0 else (0, 0)
        if not (offset < end and text[start:offset].strip() and text[offset:end].strip()):
            raise ValueError(f"offset {offset} is not inside an EDU, with some of its text on each side")
        spans[index : index + 1] = trimmed(text, start, offset), trimmed(text, offset, end)

        def move(start: int, end: int) -> Span:
            return start + (start > index), end + (end > index)

        return self._moved(self.document, spans, move)

    def join(self, index: int) -> Editor:
        """Make one EDU of this one and the next.

        It stands in the tree where this one stood, or where the next did if this one is a checked satellite.
        """
        self._check(index, index + 1, index + 2)
        spans = self._edu_spans()
        spans[index : index + 2] = [(spans[index][0], spans[index + 1][1])]
        halves = (half for each in self.kept if each.nuclearity for half in each.children())
        is_satellite = any((half.start, half.end, half.role) == (index, index + 1, "S") for half in halves)
        lost = index if is_satellite else index + 1

        def move(start: int, end: int) -> Span:
            return start - (start > lost), end - (end > lost)

        def move_edge_end(start: int, end: int) -> Span:
            return (index, index + 1) if (start, end) == (lost, lost + 1) else move(start, end)

        return self._moved(self.document, spans, move, move_edge_end)

    def revise(self, revised: Document) -> Editor:
        """Carry the decisions over to a changed text, which has EDUs of its own for wherever it is new."""
        revision = Revision(self.document, revised)
        signalled = replace(
            self.document, secondary_edges=list(map(revision.with_signals, self.document.secondary_edges))
        )
        editor = Editor(signalled, tuple(map(revision.with_signals, self.kept)), self.units)
        return editor._moved(revised, revision.edu_spans, revision.moved)

    def _edu_spans(self) -> list[Span]:
        return [(edu.start, edu.end) for edu in self.document.edus]

    def _moved(
        self, onto: Document, spans: list[Span], move: Move, move_edge_end: Move | None = None
    ) -> Editor:
        """With these EDUs. ``move`` gives the new range for an old one, and an empty range if it is gone."""
        kept = []
        for each in self.kept:
            (start, split), (same_split, end) = move(*each.left), move(*each.right)
            if start < split == same_split < end:
                kept.append(replace(each, start=start, split=split, end=end))
        units = sorted(
            {(start, end) for start, end in (move(*unit) for unit in self.units) if end - start > 1}
        )
        move = move_edge_end or move
        moved = (
            replace(edge, source=move(*edge.source), target=move(*edge.target))
            for edge in self.document.secondary_edges
        )
        edges = [
            each
            for each in moved
            if _rises(*each.source) and _rises(*each.target) and each.source != each.target
        ]
        edus = edus_at(onto.text, spans, onto.sentences)
        document = replace(onto, edus=edus, roots=leaves(len(edus)), secondary_edges=edges)
        return Editor(document, tuple(kept), tuple(units))


def _as_annotated(relation: Relation) -> Relation:
    """Without the parser's signals, which need not hold after an edit."""
    if all(signal.score is None for signal in relation.signals or ()):
        return relation
    return replace(
        relation, signals=tuple(each for each in relation.signals or () if each.score is None) or None
    )


def _edges(relation: Relation) -> tuple[int, int, int]:
    return relation.start, relation.split, relation.end


def _spans(relation: Relation) -> list[Span]:
    """Those that it makes nodes."""
    start, split, end = _edges(relation)
    return [(start, end), (start, split), (split, end)]


def _rises(*numbers: int) -> bool:
    return all(one < other for one, other in pairwise(numbers))
