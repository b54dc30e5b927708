"""The .rsd dependency format, with later nuclei attached to the first (rst2dep's ``li``).

Column 3 is the height at which an EDU attaches to its head: how many nodes have already been
built over that head. It is what lets the nesting be rebuilt.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise

from lmgc_hf.document import Document
from lmgc_hf.document.signals import MARKER, SecondaryEdge, Signal
from lmgc_hf.document.trees import SPAN, Node
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, split_lines
from lmgc_hf.formats.edu_lines import from_edu_texts
from lmgc_hf.formats.erst import TokenReader, TokenWriter, attach_signals, placed_edges
from lmgc_hf.formats.losses import printable_edus, warn_loss
from lmgc_hf.text.printing import printable

_FEATURES, _EDGES, _SIGNALS = 5, 8, 9
_MARKERS = (MARKER, "orphan")  # These have their words in place of a subtype.
_SIGNAL = re.compile(r"([^-]+)-(.{1,200}?)-(_|[0-9][0-9,-]*)-([^-]+)")
_EDGE = re.compile(r"([^:]+):([^:]+):([0-9]{1,9}):([0-9]{1,9}):(.*)")


def format_rsd(document: Document) -> str:
    """A row for each EDU."""
    arcs, heads, relabelled = {}, _heads(document), False
    tokens = TokenWriter(document) if any(document.signals()) else None
    for node in (node for node in document.nodes() if node.children):
        nuclei = [child for child in node.children if child.role == "N"]
        relabelled |= len({nucleus.label for nucleus in nuclei}) > 1
        head, height = heads[nuclei[0]]
        for child in node.children:
            if child is not nuclei[0]:
                label = printable(child.label or SPAN) + ("_m" if child.role == "N" else "_r")
                arcs[heads[child][0]] = (height, head + 1, label, _signal_cell(child.signals or (), tokens))
    if relabelled:
        warn_loss(document, "rsd has no label for a first nucleus, so one unlike its siblings' was left out")
    rows, edges = [], defaultdict(list)
    for source, target, edge in placed_edges(document):
        (row, height), (head, head_height) = heads[source], heads[target]
        cells = head + 1, _plain(edge.label, ":|"), height, head_height, _signal_cell(edge.signals, tokens)
        edges[row].append(":".join(map(str, cells)))
    for index, text in enumerate(tokens.texts if tokens else printable_edus(document)):
        height, head, label, signals = arcs.get(index, (0, 0, "ROOT", "_"))
        secondary = "|".join(edges[index]) or "_"
        rows.append(f"{index + 1}\t{text}\t{height}\t_\t_\t_\t{head}\t{label}\t{secondary}\t{signals}\n")
    return "".join(rows)


def _heads(document: Document) -> dict[Node, tuple[int, int]]:
    """Each node's head EDU, and its height above that EDU."""
    heads: dict[Node, tuple[int, int]] = {}
    for node in reversed(list(document.nodes())):
        head, height = next((heads[child] for child in node.children if child.role == "N"), (node.start, -1))
        heads[node] = head, height + 1
    return heads


def _signal_cell(signals: Iterable[Signal], tokens: TokenWriter | None) -> str:
    cells = []
    for signal in signals:
        assert tokens
        words = " ".join(span.text for span in signal.spans).lower()[:200]
        name = _plain(words, ";|-") if signal.type in _MARKERS else _plain(signal.subtype, ";|")
        runs = (f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in tokens.numbers(signal))
        kind, status = _plain(signal.type, ";|-"), _plain(signal.status or "", ";|-")
        cells.append(f"{kind}-{name}-{','.join(runs) or '_'}-{status}")
    return ";".join(cells) or "_"


def _plain(name: str, separators: str) -> str:
    return re.sub(f"[{separators}]", "_", printable(name)) or "_"


@dataclass(eq=False)
class _Row:
    line: int
    index: int
    columns: list[str]

    def cell(self, column: int) -> str:
        """Empty where it has nothing."""
        return "".join(self.columns[column : column + 1]).strip("_") and self.columns[column]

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
    document.unread = ("features",) if any(row.cell(_FEATURES) for row in rows.values()) else ()
    if any(row.cell(_EDGES) or row.cell(_SIGNALS) for row in rows.values()):
        _read_erst(document, rows, nodes, source)
    return document


def _read_erst(document: Document, rows: dict[str, _Row], nodes: dict[_Row, Node], source: StrPath) -> None:
    tokens, in_tree = TokenReader(document), []
    spans = {place: (node.start, node.end) for node, place in _heads(document).items()}

    def signal(text: str) -> Signal:
        if not (found := _SIGNAL.fullmatch(text)):
            raise ValueError("is not of the form type-subtype-tokens-status")
        kind, name, numbers, status = found.groups()
        words = tokens.words(numbers.strip("_"))
        return Signal(kind, kind if kind in _MARKERS else name, words, status=status.strip("_") or None)

    def edge(row: _Row, text: str) -> SecondaryEdge:
        if not (found := _EDGE.fullmatch(text)) or found[1] not in rows:
            raise ValueError("is not of the form head:relation:height:height:signals")
        ends = (row.index, int(found[3])), (rows[found[1]].index, int(found[4]))
        if not spans.keys() >= set(ends):
            raise ValueError("names a height at which there is no node")
        signals = tuple(signal(each) for each in found[5].split(";") if each.strip("_"))
        return SecondaryEdge(spans[ends[0]], spans[ends[1]], found[2], signals)

    for row in rows.values():
        for column, separator in ((_EDGES, "|"), (_SIGNALS, ";")):
            for text in filter(None, row.cell(column).split(separator)):
                try:
                    if column == _EDGES:
                        document.secondary_edges.append(edge(row, text))
                    elif nodes[row].role is None:
                        raise ValueError("is on a root, which has no relation")
                    else:
                        in_tree.append((nodes[row], signal(text)))
                except ValueError as error:
                    warnings.warn(f"{source}:{row.line}: left out {text[:40]!r}, which {error}", stacklevel=2)
    attach_signals(document, in_tree)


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
