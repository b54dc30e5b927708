"""Reading the ``keep`` option, and refusing what no one tree could hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.document.constraints import NOTHING, Constraints, crosses
from lmgc_hf.document.records import with_notes
from lmgc_hf.document.schema import RELATION, checked
from lmgc_hf.document.trees import SPAN, Relation, in_tree_order, relation_fault
from lmgc_hf.text.words import Span

Keep = str | Sequence[Any] | None
_ENTRY = {**RELATION, "unit": [int]}


def check_keep(keep: Any) -> None:
    """Raise a ValueError unless this is a value of the option."""
    if not isinstance(keep, list | tuple) and keep not in (None, "all", "none"):
        raise ValueError(f"keep must be a list of relations, 'all' or 'none', not {keep!r:.60}")


def constraints_of(document: Document, keep: Keep) -> Constraints:
    """The document's checked relations, or all of them, together with any that are listed."""
    if keep == "none":
        return NOTHING
    own = {_place(each): each for each in document.relations()}
    kept = {place: each for place, each in own.items() if each.checked or keep == "all"}
    names = {place: f"the checked relation {_shown(each)}" for place, each in kept.items()}
    listed: dict[tuple[int, ...], Relation] = {}
    units: dict[Span, str] = {}
    for index, entry in enumerate(keep if isinstance(keep, list | tuple) else ()):
        found = _read_entry(entry, document, f"keep[{index}]")
        if not isinstance(found, Relation):
            units[found] = f"keep[{index}] (unit {list(found)})"
            continue
        place, name = _place(found), f"keep[{index}] ({_shown(found)})"
        if place in listed and not _agree(found, listed[place]):
            raise ValueError(f"{names[place]} and {name} contradict each other: they have the same halves")
        if place in kept and _agree(found, earlier := kept[place]):
            found = replace(
                found, nuclearity=found.nuclearity or earlier.nuclearity, label=found.label or earlier.label
            )
        if place in own and found.signals is None:
            found = replace(found, signals=own[place].signals)
        kept[place], listed[place], names[place] = found, found, name
    for (start, split, end), name in names.items():
        units |= dict.fromkeys([(start, split), (split, end), (start, end)], name)
    _check_nesting(units, document)
    relations = in_tree_order(replace(each, score=None, checked=True) for each in kept.values())
    return Constraints(frozenset(span for span in units if span[1] - span[0] > 1), relations)


def _read_entry(entry: Any, document: Document, name: str) -> Relation | Span:
    record, count = entry.to_dict() if isinstance(entry, Relation) else entry, len(document.edus)
    if not isinstance(record, Mapping):
        raise ValueError(f'{name} is {entry!r:.40}; expected a relation: {{"left": [0, 1], "right": [1, 2]}}')
    plain = checked(record, _ENTRY, name)
    if (unit := plain["unit"]) is not None and plain["left"] is None:
        if len(unit) != 2 or not 0 <= unit[0] < unit[1] <= count:
            raise ValueError(f"{name} must be a non-empty range of the {count} EDUs, not {unit}")
        return unit[0], unit[1]
    plain |= {"nuclearity": plain["nuclearity"] or "", "label": (plain["label"] or "").strip(), "score": None}
    if fault := relation_fault(plain, count, may_be_open=True):
        raise ValueError(f"{name} {fault}")
    if plain["label"] == SPAN:
        raise ValueError(f"{name} has the label 'span', which marks a nucleus; give the satellite's relation")
    return with_notes(Relation.from_dict(plain), record, document.text, name)


def _check_nesting(names: Mapping[Span, str], document: Document) -> None:
    around: list[Span] = []
    for span in sorted(names, key=lambda span: (span[0], -span[1])):
        while around and around[-1][1] <= span[0]:
            around.pop()
        if around and crosses(outer := around[-1], span):
            raise ValueError(
                f"{names[outer]} and {names[span]} contradict each other: {list(outer)} and {list(span)} "
                f"cannot both be units, since they share only some EDUs, such as "
                f"{document.edus[span[0]].text[:40]!r}"
            )
        around.append(span)


def _place(relation: Relation) -> tuple[int, ...]:
    return relation.start, relation.split, relation.end


def _agree(first: Relation, second: Relation) -> bool:
    pairs = (first.nuclearity, second.nuclearity), (first.label, second.label)
    return all(len({*pair} - {""}) < 2 for pair in pairs)


def _shown(relation: Relation) -> str:
    return f"{relation.left} to {relation.right} {relation.nuclearity} {relation.label}".strip()
