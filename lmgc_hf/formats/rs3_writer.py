"""Writing rs3 in the one layout that RSTTool, rstWeb and their converters all load.

They depend on one element a line, the order and number of attributes, double quotes, named
entities only, and segments numbered from 1 before the groups. They take no attribute or comment of
ours, so blank lines between the segments hold the paragraphs. The relations that the header declares
are those that an editor then offers.
"""

from collections.abc import Iterator
from itertools import pairwise
from xml.sax.saxutils import escape

from lmgc_hf.document import Document
from lmgc_hf.document.labels import GUM_MULTINUCLEAR, GUM_SATELLITES, Inventory, coarse_inventory
from lmgc_hf.document.trees import SPAN, Node
from lmgc_hf.files import count_line_ends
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


def format_rs3(document: Document) -> str:
    """The whole file."""
    if not document.edus:
        warn_loss(document, "there is no text, and editors do not open an rs3 file without segments")
    declared = _declared(document, used := _used(document))
    inventory = (*declared, *sorted(used.difference(declared)))
    groups, links = _number_units(document, {name for name, kind in inventory if kind == "multinuc"})
    lines = ["<rst>", "\t<header>", '\t\t<encoding name="utf-8"/>', "\t\t<relations>"]
    lines += [f'\t\t\t<rel name={_quoted(name)} type="{kind}"/>' for name, kind in inventory]
    lines += ["\t\t</relations>", "\t</header>", "\t<body>"]
    for number, (text, ends) in enumerate(
        zip(printable_edus(document), _line_ends(document), strict=True), 1
    ):
        lines += [""] * ends
        lines.append(f'\t\t<segment id="{number}"{links.get(number, "")}>{escape(text)}</segment>')
    for number, kind in groups.items():
        lines.append(f'\t\t<group id="{number}" type="{kind}"{links.get(number, "")}/>')
    return "\n".join([*lines, "\t</body>", "</rst>", ""])


def _line_ends(document: Document) -> Iterator[int]:
    """Before each EDU, 2 for a new paragraph and 1 for any other new block. Wrapped lines are joined."""
    block_starts = {block.start for block in document.find_blocks()}
    for before, edu in pairwise(document.edus[:1] + document.edus):
        ends = min(count_line_ends(document.text[before.end : edu.start]), 2)
        yield ends if ends == 2 or edu.start in block_starts else 0


def _number_units(document: Document, multinuclear: set[str]) -> tuple[dict[int, str], dict[int, str]]:
    """By id: each group's type, and the attributes that attach a segment or group to its parent."""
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
    return groups, links


def _has_satellite_between_nuclei(node: Node) -> bool:
    return "S" in "".join(child.role or "" for child in node.children).strip("S")


def _quoted(name: str) -> str:
    return '"' + escape(printable(name), {'"': "&quot;"}) + '"'
