"""Reading rs3 and rs4, as RSTTool and rstWeb save them."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from lmgc_hf.core.document import DocumentData, Inventory, from_edu_texts
from lmgc_hf.core.trees import SPAN, Node
from lmgc_hf.documents.formats.rs3_xml import Element, read_elements
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath

_OUTSIDE_THE_TREE = {"signal": "signals", "secedge": "secondary edges"}


def read_rs3(text: str, source: StrPath) -> DocumentData:
    """The document, with the relations of its header."""
    elements = read_elements(text, source)
    inventory = tuple(
        dict.fromkeys(
            (element.get("name"), element.get("type"))
            for element in elements
            if element.tag == "rel" and element.get("name") and element.get("type") in ("rst", "multinuc")
        )
    )
    builder = _ForestBuilder(
        [unit for unit in elements if unit.tag in ("segment", "group")], inventory, source
    )
    document = from_edu_texts(builder.texts, builder.build(), _gaps(elements, list(builder.leaves)))
    document.inventory = inventory
    counts = Counter(element.tag for element in elements)
    document._unread = tuple(
        f"{name} ({counts[tag]})" for tag, name in _OUTSIDE_THE_TREE.items() if counts[tag]
    )
    return document


def _gaps(elements: list[Element], segments: list[Element]) -> Iterator[str]:
    """Each blank line between two segments stands for a line end in the text."""
    # A file may be double-spaced throughout, so the step into its body is the unit.
    step = next((max(b.line - a.line, 1) for a, b in pairwise(elements) if a.tag == "body"), 1)
    before = {element: earlier for earlier, element in pairwise(elements)}
    for segment in segments[1:]:
        yield "\n" * min((segment.line - before[segment].last_line) // step - 1, 2) or " "


class _ForestBuilder:
    """Turns parent pointers into nodes. In rs3 a satellite points at its nucleus, not at a shared parent."""

    def __init__(self, units: list[Element], inventory: Inventory, source: StrPath) -> None:
        self.units, self.source = units, source
        self.satellite_names = {name for name, kind in inventory if kind == "rst"}
        self.multinuclear_names = {name for name, kind in inventory if kind == "multinuc"}
        self.texts: list[str] = []
        self.leaves: dict[Element, Node] = {}
        for unit in units:
            if text := "".join(unit.text_parts).strip():
                self.leaves[unit] = Node(len(self.texts), len(self.texts) + 1)
                self.texts.append(text)

    def build(self) -> list[Node]:
        children = self._children()
        order = list(children[None])
        for unit in order:
            order.extend(children[unit])
        if unreached := set(self.units).difference(order):
            unit = min(unreached, key=lambda unit: unit.line)
            raise self._error(unit, "has no root above it: its parents form a cycle")
        nodes: dict[Element, Node] = {}
        for unit in reversed(order):
            if node := self._node(unit, {child: nodes[child] for child in children[unit] if child in nodes}):
                nodes[unit] = node
        return sorted((nodes[unit] for unit in children[None] if unit in nodes), key=lambda node: node.start)

    def _children(self) -> dict[Element | None, list[Element]]:
        by_id = defaultdict(list)
        for unit in self.units:
            by_id[unit.get("id")].append(unit)
        children: dict[Element | None, list[Element]] = defaultdict(list)
        for unit in self.units:
            parent_id = unit.get("parent")
            if not parent_id or (parent_id == "0" and parent_id not in by_id):
                children[None].append(unit)
            elif parent_id not in by_id:
                raise self._error(unit, f"has the parent {parent_id!r}, but nothing has that id")
            elif not unit.get("relname"):
                raise self._error(unit, "has a parent but no relname")
            else:
                children[self._parent_among(by_id[parent_id], unit)].append(unit)
        return children

    def _parent_among(self, namesakes: list[Element], child: Element) -> Element:
        """Where an id is used twice, the parent is plain if only one of them could have this child."""
        name = child.get("relname")
        if name == SPAN or (name in self.multinuclear_names and name not in self.satellite_names):
            namesakes = [unit for unit in namesakes if unit.tag == "group"] or namesakes
        first = namesakes[0]
        for other in namesakes[1:]:
            if other.tag == "segment" or other.attributes != first.attributes:
                cause = f"repeats the id on line {first.line}, so the parent on line {child.line} is unclear"
                raise self._error(other, cause)
        return first

    def _node(self, unit: Element, children: dict[Element, Node]) -> Node | None:
        """The unit together with its satellites, or None if there is no text under it."""
        members = self._members(unit, list(children))
        for child, node in children.items():
            node.role, node.label = "N" if child in members else "S", child.get("relname")
            if node.role == "S" and node.label == SPAN:
                raise self._error(child, "has the relname 'span', but its parent is a segment")
        nuclei = [node for node in children.values() if node.role == "N"]
        satellites = [node for node in children.values() if node.role == "S"]
        if unit in self.leaves:
            nucleus = self.leaves[unit]
        elif len(nuclei) > 1:
            start, end = min(node.start for node in nuclei), max(node.end for node in nuclei)
            nucleus = self._join(unit, [node for node in children.values() if start <= node.start < end])
            satellites = [node for node in satellites if not start <= node.start < end]
        elif nuclei:
            nucleus = nuclei[0]
            if nucleus.label != SPAN:
                self._warn(unit, f"has only one member, so its relation {nucleus.label!r} was left out")
        elif satellites:
            raise self._error(unit, "has satellites, but no text or nucleus of its own")
        else:
            if unit.tag == "segment":
                self._warn(unit, "is empty and was left out")
            return None
        nucleus.role, nucleus.label = ("N", SPAN) if satellites else (None, None)
        return self._join(unit, [nucleus, *satellites]) if satellites else nucleus

    def _members(self, unit: Element, children: list[Element]) -> set[Element]:
        """The children that make up a group, as opposed to its satellites."""
        if unit.tag == "segment":
            return set()
        counts = Counter(child.get("relname") for child in children)
        only_multinuclear = {
            name for name in counts if name in self.multinuclear_names and name not in self.satellite_names
        }
        possible = {
            name for name in counts if name in self.multinuclear_names or name not in self.satellite_names
        }
        if SPAN in counts:
            names = {SPAN} | (only_multinuclear if unit.get("type") == "multinuc" else set())
        elif unit.get("type") in ("constit", "schema"):
            names = possible
        elif unit.get("type") == SPAN:
            names = counts.keys() & self.multinuclear_names
        else:
            # A name declared as both types, or as neither, marks the members if it is the commonest.
            possible = possible or set(counts)
            most = max((counts[name] for name in possible), default=0)
            names = only_multinuclear | {name for name in possible if counts[name] == most}
        return {child for child in children if child.get("relname") in names}

    def _join(self, unit: Element, children: list[Node]) -> Node:
        children.sort(key=lambda node: node.start)
        for left, right in pairwise(children):
            if left.end != right.start:
                skipped = self.texts[left.end][:40]
                raise self._error(unit, f"joins text that is not adjacent: {skipped!r} lies between")
        return Node(children[0].start, children[-1].end, children=children)

    def _error(self, unit: Element, cause: str) -> FormatError:
        return FormatError(self.source, unit.line, f"{unit.tag} {unit.get('id')!r} {cause}")

    def _warn(self, unit: Element, cause: str) -> None:
        warnings.warn(str(self._error(unit, cause)), stacklevel=2)
