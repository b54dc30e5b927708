"""The .rsd dependency format, with later nuclei attached to the first (rst2dep's ``li``).

Column 3 is the height at which an EDU attaches to its head: how many nodes have already been
built over that head. It is what lets the nesting be rebuilt.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, pairwise

from lmgc_hf.document import Document
from lmgc_hf.document.trees import SPAN, Node
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, split_lines
from lmgc_hf.formats.edu_lines import from_edu_texts
from lmgc_hf.formats.losses import printable_edus, warn_loss
from lmgc_hf.text.printing import printable

_UNREAD_COLUMNS = {5: "features", 8: "secondary edges", 9: "signals"}


def format_rsd(document: Document) -> str:
    """A row for each EDU."""
    arcs = {}
    heads: dict[Node, tuple[int, int]] = {}  # Each node's head EDU, and its height above that EDU.
    relabelled = False
    for node in reversed(list(document.nodes())):
        if not node.children:
            heads[node] = (node.start, 0)
            continue
        nuclei = [child for child in node.children if child.role == "N"]
        relabelled |= len({nucleus.label for nucleus in nuclei}) > 1
        head, height = heads[nuclei[0]]
        heads[node] = (head, height + 1)
        for child in node.children:
            if child is not nuclei[0]:
                label = printable(child.label or SPAN) + ("_m" if child.role == "N" else "_r")
                arcs[heads[child][0]] = (height, head + 1, label)
    if relabelled:
        warn_loss(document, "rsd has no label for a first nucleus, so one unlike its siblings' was left out")
    rows = []
    for index, text in enumerate(printable_edus(document)):
        height, head, label = arcs.get(index, (0, 0, "ROOT"))
        rows.append(f"{index + 1}\t{text}\t{height}\t_\t_\t_\t{head}\t{label}\t_\t_\n")
    return "".join(rows)


@dataclass(eq=False)
class _Row:
    line: int
    index: int
    columns: list[str]

    @property
    def height(self) -> int:
        return 0 if self.columns[2] == "_" else int(self.columns[2])

    @property
    def is_nucleus(self) -> bool:
        return self.columns[7].endswith("_m")

    @property
    def label(self) -> str:
        relation = self.columns[7]
        return relation[:-2] if relation.endswith(("_m", "_r")) else relation


def read_rsd(text: str, source: StrPath) -> Document:
    """The document, with its trees rebuilt."""
    rows = _read_rows(text, source)
    dependents = defaultdict(list)
    for row in rows.values():
        head = row.columns[6]
        if head != "0" and head not in rows:
            raise FormatError(source, row.line, f"the head {head!r} is not the id of any row")
        dependents[rows.get(head)].append(row)
    order = list(dependents[None])
    for row in order:
        order.extend(dependents[row])
    if unreached := set(rows.values()).difference(order):
        raise FormatError(source, min(row.line for row in unreached), "the heads above this row form a cycle")
    nodes: dict[_Row, Node] = {}
    for row in reversed(order):
        nodes[row] = Node(row.index, row.index + 1)
        for siblings in _levels(row, dependents[row]):
            nodes[row] = _attach(nodes[row], {sibling: nodes[sibling] for sibling in siblings}, source)
    document = from_edu_texts(
        (row.columns[1] for row in rows.values()), [nodes[row] for row in dependents[None]]
    )
    document.unread = tuple(
        name
        for column, name in _UNREAD_COLUMNS.items()
        if any(row.columns[column : column + 1] not in ([], ["_"], [""]) for row in rows.values())
    )
    return document


def _read_rows(text: str, source: StrPath) -> dict[str, _Row]:
    rows: dict[str, _Row] = {}
    for number, line in enumerate(split_lines(text), start=1):
        if not line.strip() or line.startswith("#"):
            continue
        columns = [column.strip() for column in line.split("\t")]
        row = _Row(number, len(rows), columns)
        if len(columns) < 8:
            cause = f"expected 10 tab-separated columns, found {len(columns)}"
        elif columns[0] in rows or columns[0] == "0":
            cause = f"the id {columns[0]!r} is taken; an rsd file holds one document, numbered from 1"
        elif not columns[1]:
            cause = "this EDU has no text"
        elif columns[2] != "_" and not (columns[2].isdecimal() and len(columns[2]) < 10):
            cause = f"the attachment height {columns[2]!r} is not a number"
        elif columns[6] != "0" and row.label in ("", "_"):
            cause = "this EDU has a head but no relation"
        else:
            rows[columns[0]] = row
            continue
        raise FormatError(source, number, cause)
    return rows


def _levels(head: _Row, dependents: list[_Row]) -> list[list[_Row]]:
    """The dependents that join the head in one node, innermost first."""
    levels = []
    for _, group in groupby(sorted(dependents, key=lambda row: row.height), key=lambda row: row.height):
        rows = list(group)
        # At one height, nuclei and whatever lies between them come before the satellites around them.
        nuclei = [head.index, *(row.index for row in rows if row.is_nucleus)]
        between = range(min(nuclei), max(nuclei) + 1)
        levels.append([row for row in rows if row.index in between])
        levels.append([row for row in rows if row.index not in between])
    return [level for level in levels if level]


def _attach(head: Node, dependents: dict[_Row, Node], source: StrPath) -> Node:
    head.role, head.label = "N", next((row.label for row in dependents if row.is_nucleus), SPAN)
    for row, node in dependents.items():
        node.role, node.label = "N" if row.is_nucleus else "S", row.label
    children = sorted([head, *dependents.values()], key=lambda node: node.start)
    for left, right in pairwise(children):
        if left.end != right.start:
            line = next(row.line for row, node in dependents.items() if node in (left, right))
            raise FormatError(source, line, f"this attachment skips EDU {left.end + 1}, so it makes no tree")
    return Node(children[0].start, children[-1].end, children=children)
