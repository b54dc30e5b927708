"""Reading rs3 and rs4, as RSTTool and rstWeb save them. Entities are never expanded."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from xml.parsers import expat

from lmgc_hf.document import Document
from lmgc_hf.document.labels import Inventory
from lmgc_hf.document.signals import SecondaryEdge, Signal
from lmgc_hf.document.trees import SPAN, Node
from lmgc_hf.errors import FormatError, located
from lmgc_hf.files import StrPath, TextFile, count_line_ends, find_encoding, read_bytes
from lmgc_hf.formats.edu_lines import from_edu_texts
from lmgc_hf.formats.erst import TokenReader, attach_signals
from lmgc_hf.limits import MAX_XML_DEPTH

_DECLARED_ENCODING = re.compile(r"""<(?:\?xml[^<>]*encoding|encoding\s+name)\s*=\s*["']([\w-]+)["']""")
_XML_DECLARATION = re.compile(r"\A(\s*)<\?xml\s[^<>\r\n]*\?>")
# Windows writes its curly quotes under these names too.
_WESTERN = re.compile(r"(?i)(us-)?ascii|iso-?8859-1|latin-?1")
# The group is a section in which & is text already.
_BARE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))|&(?!#\d+;|#x[\da-fA-F]+;|(?:amp|lt|gt|quot|apos);)",
    re.DOTALL,
)


@dataclass(eq=False)
class Element:
    """An XML element, and the lines that it starts and ends on."""

    tag: str
    attributes: dict[str, str]
    line: int
    last_line: int = 0
    text_parts: list[str] = field(default_factory=list)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()


def read_elements(text: str, source: StrPath) -> list[Element]:
    """All elements in file order. A segment has the text of everything inside it."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    elements: list[Element] = []
    open_elements: list[Element] = []

    def error(cause: str) -> FormatError:
        return FormatError(source, parser.CurrentLineNumber, cause)

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(":")[2], attributes, parser.CurrentLineNumber)
        if not elements and element.tag != "rst":
            raise error(f"not an rs3 file: expected <rst>, found <{tag}>")
        if len(open_elements) == MAX_XML_DEPTH:
            raise error(f"elements nest deeper than the limit of {MAX_XML_DEPTH}")
        elements.append(element)
        open_elements.append(element)

    def characters(text: str) -> None:
        segment = next((element for element in reversed(open_elements) if element.tag == "segment"), None)
        if segment:
            segment.text_parts.append(text)
        elif open_elements[-1].tag in ("body", "group") and text.strip():
            raise error(f"the text {text.strip()[:40]!r} is outside any <segment>")

    def end(_: str) -> None:
        open_elements.pop().last_line = parser.CurrentLineNumber

    def refuse_entity(name: str, *_: object) -> None:
        raise error(f"the XML entity {name!r} is not expanded; write its text in its place")

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = refuse_entity
    parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(_XML_DECLARATION.sub(r"\1", _escape_bare_ampersands(text, source)), True)
    except expat.ExpatError as fault:
        cause = f"not well-formed XML at column {fault.offset + 1}: {expat.ErrorString(fault.code)}"
        if fault.code == expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]:
            cause = f"not XML at column {fault.offset + 1}: a bare <, or a control character"
        raise FormatError(source, fault.lineno, cause) from None
    return elements


def in_declared_encoding(file: TextFile) -> TextFile:
    """The declaration holds unless the file is Unicode, since editors convert a file and leave it."""
    declared = _DECLARED_ENCODING.search(file.opening)
    if not declared or file.is_encoding_given or declared[1].lower().startswith(("utf", "unicode")):
        return file
    data = read_bytes(file.buffer, file.source)
    name = "cp1252" if _WESTERN.fullmatch(declared[1]) else declared[1]
    with located(file.source):
        return TextFile.of_bytes(data, file.source, find_encoding(data, name))


def _escape_bare_ampersands(text: str, source: StrPath) -> str:
    """People who edit a file by hand leave them unescaped."""
    if "&" not in text or "<!DOCTYPE" in text:  # With a DTD, & may begin an entity of the file's own.
        return text
    escaped = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text)
    if len(escaped) > len(text):
        first = next(found for found in _BARE_AMPERSAND.finditer(text) if not found[1])
        line = count_line_ends(text[: first.start()]) + 1
        warnings.warn(f"{source}:{line}: a bare & is not XML, and was read as text", stacklevel=2)
    return escaped


def read_rs3(text: str, source: StrPath) -> Document:
    """The document, with the relations of its header, and any signals and secondary edges."""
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
    document.signal_inventory = tuple(
        (element.get("type"), subtype)
        for element in elements
        if element.tag == "sig"
        for subtype in filter(None, element.get("subtypes").split(";"))
    )
    if any(element.tag in ("signal", "secedge") for element in elements):
        _read_erst(document, elements, builder.nodes_by_id, source)
    return document


def _read_erst(document: Document, elements: list[Element], nodes: dict[str, Node], source: StrPath) -> None:
    """Editing a tree or a text can leave a signal pointing at nothing. The tree is still worth reading."""

    def leave_out(element: Element, cause: object) -> None:
        warnings.warn(f"{source}:{element.line}: left out a <{element.tag}> that {cause}", stacklevel=2)

    edges = [element for element in elements if element.tag == "secedge"]
    tokens, in_tree = TokenReader(document), []
    on_edges: dict[str, list[Signal]] = {edge.get("id"): [] for edge in edges}
    for element in (element for element in elements if element.tag == "signal"):
        name, kind = element.get("source"), element.get("type")
        try:
            if not kind:
                raise ValueError("has no type")
            if name not in on_edges and not (name in nodes and nodes[name].role):
                raise ValueError(f"has the source {name!r}, which bears no relation")
            spans = tokens.words(element.get("tokens"))
        except ValueError as error:
            leave_out(element, error)
            continue
        signal = Signal(kind, element.get("subtype") or kind, spans, status=element.get("status") or None)
        if name in on_edges:
            on_edges[name].append(signal)
        else:
            in_tree.append((nodes[name], signal))
    attach_signals(document, in_tree)
    for edge in edges:
        ends = [(node.start, node.end) for key in ("source", "target") if (node := nodes.get(edge.get(key)))]
        if len(ends) < 2 or not edge.get("relname"):
            leave_out(edge, "lacks its source, its target or its relname")
        else:
            signals = tuple(on_edges.pop(edge.get("id"), ()))
            document.secondary_edges.append(SecondaryEdge(ends[0], ends[1], edge.get("relname"), signals))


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
        self.nuclei: dict[Element, Node] = {}
        self.nodes_by_id: dict[str, Node] = {}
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
                # Under a span, a unit stands for itself. Elsewhere it brings its satellites along.
                is_alone = unit.get("relname") == SPAN or not unit.get("relname")
                self.nodes_by_id[unit.get("id")] = self.nuclei[unit] if is_alone else node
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
        self.nuclei[unit] = nucleus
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
