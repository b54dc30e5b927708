"""Writing rs3 and rs4 in the one layout that RSTTool, rstWeb and their converters all load.

They depend on one element a line, the order and number of attributes, double quotes, named
entities only, and segments numbered from 1 before the groups. They take no attribute or comment of
ours, so blank lines between the segments hold the paragraphs. The relations that the header declares
are those that an editor then offers.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from xml.sax.saxutils import escape

from lmgc_hf.document import Document
from lmgc_hf.document.labels import GUM_MULTINUCLEAR, GUM_SATELLITES, Inventory, coarse_inventory
from lmgc_hf.document.signals import GUM_SIGNALS, NUCLEUS, Signal
from lmgc_hf.document.trees import SPAN, Node
from lmgc_hf.files import count_line_ends
from lmgc_hf.formats.erst import TokenWriter, placed_edges
from lmgc_hf.formats.losses import printable_edus, warn_loss
from lmgc_hf.text.printing import printable

GUM: Inventory = (
    *((name, "rst") for name in GUM_SATELLITES),
    *((name, "multinuc") for name in GUM_MULTINUCLEAR),
)


def declared_inventory(document: Document) -> Inventory:
    """The document's own inventory. Without one, GUM's, if its labels are GUM's."""
    return _declared(document, _used(document))


def _declared(document: Document, used: set[tuple[str, str]]) -> Inventory:
    known = (each for each in (GUM, coarse_inventory(GUM)) if used.issubset(each))
    return document.inventory or next(known, ())


def _used(document: Document) -> set[tuple[str, str]]:
    return {
        (child.label, "rst" if child.role == "S" else "multinuc")
        for node in document.nodes()
        for child in node.children
        if child.label and child.label != SPAN
    }


def format_rs3(document: Document, with_signals: bool = False) -> str:
    """The whole file. ``with_signals``, it is rs4."""
    if not document.edus:
        warn_loss(document, "there is no text, and editors do not open an rs3 file without segments")
    declared = _declared(document, used := _used(document))
    inventory = (*declared, *sorted(used.difference(declared)))
    if with_signals:
        labels = {edge.label for edge in document.secondary_edges} - {name for name, _ in inventory}
        inventory += tuple((label, "rst") for label in sorted(labels))
    tokens = TokenWriter(document) if with_signals else None
    groups, links, ids = _number_units(document, {name for name, kind in inventory if kind == "multinuc"})
    lines = ["<rst>", "\t<header>", '\t\t<encoding name="utf-8"/>', "\t\t<relations>"]
    lines += [f'\t\t\t<rel name={_quoted(name)} type="{kind}"/>' for name, kind in inventory]
    lines += ["\t\t</relations>", *(_signal_types(document) if tokens else ()), "\t</header>", "\t<body>"]
    texts = tokens.texts if tokens else printable_edus(document)
    for number, (text, ends) in enumerate(zip(texts, _line_ends(document), strict=True), 1):
        lines += [""] * ends
        lines.append(f'\t\t<segment id="{number}"{links.get(number, "")}>{escape(text)}</segment>')
    for number, kind in groups.items():
        lines.append(f'\t\t<group id="{number}" type="{kind}"{links.get(number, "")}/>')
    lines += _erst_lines(document, tokens, ids) if tokens else []
    return "\n".join([*lines, "\t</body>", "</rst>", ""])


def _signal_types(document: Document) -> list[str]:
    gum = [(kind, subtype) for kind, subtypes in GUM_SIGNALS.items() for subtype in subtypes.split()]
    used = [(signal.type, signal.subtype) for signal in document.signals()]
    subtypes = defaultdict(list)
    for kind, subtype in dict.fromkeys([*(document.signal_inventory or gum), *used]):
        subtypes[kind].append(subtype)
    types = [
        f"<sig type={_quoted(kind)} subtypes={_quoted(';'.join(own))}/>" for kind, own in subtypes.items()
    ]
    return _section("sigtypes", types)


def _erst_lines(document: Document, tokens: TokenWriter, ids: dict[Node, int]) -> list[str]:
    def line(source: object, signal: Signal) -> str:
        kind = f"type={_quoted(signal.type)} subtype={_quoted(signal.subtype)}"
        numbers = ",".join(map(str, chain.from_iterable(tokens.numbers(signal))))
        status = f" status={_quoted(signal.status)}" if signal.status else ""
        return f'<signal source="{source}" {kind} tokens="{numbers}"{status}/>'

    edges, signals = [], []
    for node in document.nodes():
        nucleus = next((child for child in node.children if child.role == "N"), node)
        for child in node.children:
            signals += [
                line(ids[nucleus if each.source == NUCLEUS else child], each) for each in child.signals or ()
            ]
    for source, target, edge in placed_edges(document):
        name, ends = f"{ids[source]}-{ids[target]}", f'source="{ids[source]}" target="{ids[target]}"'
        edges.append(f'<secedge id="{name}" {ends} relname={_quoted(edge.label)}/>')
        signals += [line(name, each) for each in edge.signals]
    return _section("secedges", edges) + _section("signals", signals)


def _section(tag: str, lines: Sequence[str]) -> list[str]:
    return [f"\t\t<{tag}>", *(f"\t\t\t{line}" for line in lines), f"\t\t</{tag}>"] if lines else []


def _line_ends(document: Document) -> Iterator[int]:
    """Before each EDU, 2 for a new paragraph and 1 for any other new block. Wrapped lines are joined."""
    block_starts = {block.start for block in document.find_blocks()}
    for before, edu in pairwise(document.edus[:1] + document.edus):
        ends = min(count_line_ends(document.text[before.end : edu.start]), 2)
        yield ends if ends == 2 or edu.start in block_starts else 0


def _number_units(
    document: Document, multinuclear: set[str]
) -> tuple[dict[int, str], dict[int, str], dict[Node, int]]:
    """By id: each group's type, and the attributes that attach a segment or group to its parent.

    Last comes each node's id.
    """
    groups: dict[int, str] = {}
    links: dict[int, str] = {}
    ids: dict[Node, int] = {}

    def link(child: int, parent: int, label: str | None) -> None:
        links[child] = f' parent="{parent}" relname={_quoted(label or SPAN)}'

    def group(kind: str, *members: tuple[int, str | None]) -> int:
        number = len(document.edus) + len(groups) + 1
        groups[number] = kind
        for member, label in members:
            link(member, number, label)
        return number

    for node in reversed(list(document.nodes())):
        nuclei = [(ids[child], child.label) for child in node.children if child.role == "N"]
        satellites = [child for child in node.children if child.role == "S"]
        if not node.children:
            nucleus = node.start + 1
        else:
            nucleus = group("multinuc", *nuclei) if len(nuclei) > 1 else nuclei[0][0]
        if groups.get(nucleus) == "multinuc" and any(child.label in multinuclear for child in satellites):
            # Pointing at the multinuc itself, this satellite would be read as one of its members.
            if _has_satellite_between_nuclei(node):
                raise ValueError(
                    f"rs3 cannot hold the node over EDUs {node.start + 1} to {node.end}: a satellite lies "
                    "between its nuclei, and a satellite's relation is also multinuclear; rename it"
                )
            nucleus = group(SPAN, (nucleus, SPAN))
        for satellite in satellites:
            if satellite.label == SPAN:
                raise ValueError(f"the satellite at EDU {satellite.start + 1} is labelled 'span'; rename it")
            link(ids[satellite], nucleus, satellite.label)
        ids[node] = group(SPAN, (nucleus, SPAN)) if satellites else nucleus
    return groups, links, ids


def _has_satellite_between_nuclei(node: Node) -> bool:
    return "S" in "".join(child.role or "" for child in node.children).strip("S")


def _quoted(name: str) -> str:
    return '"' + escape(printable(name), {'"': "&quot;"}) + '"'
