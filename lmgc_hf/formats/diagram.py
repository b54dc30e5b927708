"""One tree as SVG shapes.

Each EDU has a column, and each node a bar over its columns. A line drops from a bar to its nucleus,
or fans out to several, and a labelled arrow curves from each satellite to its nucleus. SVG breaks no
lines, so that is done here, by generous estimates of width, since the font is the viewer's.
"""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate
from typing import NamedTuple

import regex

from lmgc_hf.document.signals import MARKER, Signal
from lmgc_hf.document.trees import SPAN, Node
from lmgc_hf.formats.highlights import Highlights, listed, runs, signal_note
from lmgc_hf.text.printing import printable
from lmgc_hf.text.words import UNSPACED

# No line starts with a closing bracket or a stop, or ends with an opening one.
_UNBREAKABLE = regex.compile(r"\p{lb=OP}?\X[\p{lb=CL}\p{lb=CP}\p{lb=EX}\p{lb=NS}]{0,2}")
_RIGHT_TO_LEFT, _LEFT_TO_RIGHT = regex.compile(r"[\p{bc=R}\p{bc=AL}]"), regex.compile(r"\p{bc=L}")
_UP_TO_A_HYPHEN_OR_SLASH = regex.compile(r"[^-/]+[-/]?|[-/]")


def is_right_to_left(text: str) -> bool:
    """Whether most of its letters are written that way, as in Arabic, Persian and Hebrew."""
    return not text.isascii() and len(_RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text))


def text_width(text: str, font_size: float) -> float:
    """In the unit of ``font_size``."""
    return font_size * sum(map(_em_width, text))


def _em_width(character: str) -> float:
    if character in " iljtfrI.,:;!'’|()[]-":
        return 0.36
    if character in "mwMW@%&—…":
        return 0.98
    if character.isascii():
        return 0.76 if character.isupper() else 0.6
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.category(character) == "So":
        return 1.3
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05
    return 0.85 if character.isupper() else 0.68


def wrap(text: str, width: float, font_size: float) -> list[str]:
    """Lines that fit the width. A word is broken only if it is wider than a whole line."""
    lines, used = [""], 0.0
    space = text_width(" ", font_size)
    for word in text.split():
        for index, piece in enumerate(_pieces(word, width, font_size)):
            gap = " " if lines[-1] and index == 0 else ""
            needed = text_width(piece, font_size)
            if lines[-1] and used + len(gap) * space + needed > width:
                lines.append("")
                used, gap = 0.0, ""
            lines[-1] += gap + piece
            used += len(gap) * space + needed
    return lines


def _pieces(word: str, width: float, font_size: float) -> list[str]:
    if text_width(word, font_size) <= width:
        return [word]
    return [
        piece
        for part in _UP_TO_A_HYPHEN_OR_SLASH.findall(word)
        for piece in ([part] if text_width(part, font_size) <= width else _UNBREAKABLE.findall(part))
    ]


_INK, _MUTED, _SATELLITE, _MULTINUCLEAR = "#1f2328", "#59636e", "#b3261e", "#0b5cad"
MARKER_COLOUR, SIGNAL_COLOUR = "#8b14b8", "#116329"
_TEXT_SIZE, _LABEL_SIZE, _LINE_HEIGHT = 13, 12, 17
_MIN_COLUMN, _MAX_COLUMN, _MAX_LABEL, _GUTTER = 104, 300, 190, 12
_PAGE_WIDTH, _MARGIN = 1100, 14
_NUMBER_HEIGHT = 19  # Under each bar, for its EDU numbers.
_ARC_HEIGHT, _LABEL_LINE = 17, 14


@dataclass(frozen=True)
class Diagram:
    """SVG shapes, and the room that they need."""

    width: int
    height: int
    shapes: str
    right_to_left: bool = False


class Mark(NamedTuple):
    """A highlight on a node's numbers, and what pointing at it shows."""

    colour: str
    note: str


def draw_tree(
    root: Node, texts: Sequence[str], marks: Mapping[Node, Mark], highlights: Highlights | None = None
) -> Diagram:
    """``texts`` are those of all the document's EDUs."""
    layout = _Layout(root, texts, highlights or {})
    shapes = [shape for node in root.walk() for shape in layout.shapes(node, marks.get(node))]
    return Diagram(layout.width, layout.height, "\n".join(shapes), layout.right_to_left)


class _Layout:
    def __init__(self, root: Node, texts: Sequence[str], highlights: Highlights) -> None:
        nodes, self.highlights = list(root.walk()), highlights
        self.labels = {
            label: wrap(printable(label), _MAX_LABEL, _LABEL_SIZE)
            for label in {node.label for node in nodes}
            if label and label != SPAN
        }
        indices = range(root.start, root.end)
        widths = {index: _column_width(texts[index]) for index in indices}
        for node in nodes:
            # A label sits between two neighbours, whose columns must keep it off the lines beside it.
            room = self._label_room(node)
            for child in node.children[1:]:
                for index in (child.start - 1, child.start):
                    widths[index] = max(widths[index], room)
        self.width = sum(widths.values())
        self.right_to_left = is_right_to_left("".join(texts[root.start : root.end]))
        # Where each column begins, in the order of reading.
        self.edges = {
            index: self.width - x if self.right_to_left else x
            for index, x in enumerate(accumulate(widths.values(), initial=0), start=root.start)
        }
        self.lines = {index: wrap(texts[index], widths[index] - _GUTTER, _TEXT_SIZE) for index in indices}

        # Where lines meet a node's bar: over the nucleus, so that the line down to it is vertical.
        self.x: dict[Node, float] = {}
        for node in reversed(nodes):
            ends = [self.x[child] for child in _nuclei(node)] or self._sides(node)
            self.x[node] = round((ends[0] + ends[-1]) / 2)
        self.y = {root: 2}
        for node in nodes:
            self.y.update(dict.fromkeys(node.children, self.y[node] + self._drop(node)))
        self.height = max(
            self.y[leaf] + _NUMBER_HEIGHT + _LINE_HEIGHT * len(self.lines[leaf.start]) + 4
            for leaf in nodes
            if not leaf.children
        )

    def _sides(self, node: Node) -> list[int]:
        return sorted([self.edges[node.start], self.edges[node.end]])

    def _labels_under(self, node: Node) -> list[list[str]]:
        return [self.labels[child.label] for child in node.children if child.label in self.labels]

    def _label_room(self, node: Node) -> int:
        lines = [line for label in self._labels_under(node) for line in label]
        widest = max((text_width(line, _LABEL_SIZE) for line in lines), default=0)
        # A fan narrows upwards, so it needs a wider base to clear its label.
        return math.ceil(widest * (1.5 if len(_nuclei(node)) > 1 else 1)) + _GUTTER

    def _label_height(self, node: Node) -> int:
        return _LABEL_LINE * max(map(len, self._labels_under(node)), default=1)

    def _drop(self, node: Node) -> int:
        """The distance from a bar to its children's bars, which holds the arcs and labels."""
        rings = max((ring for _, _, ring in _arrows(node)), default=1)
        return _NUMBER_HEIGHT + 8 + rings * (_ARC_HEIGHT + self._label_height(node))

    def shapes(self, node: Node, mark: Mark | None) -> Iterator[str]:
        x, y = self.x[node], self.y[node]
        left, right = self._sides(node)[0] + _GUTTER / 2, self._sides(node)[1] - _GUTTER / 2
        yield f'<path class="span" d="M{left:g} {y}H{right:g}" stroke="{_INK}" stroke-width="2"/>'
        numbers = f"{node.start + 1}–{node.end}" if node.children else str(node.end)
        title = f"<title>{escape(printable(mark.note))}</title>" if mark else ""
        if mark:
            band = f'x="{left:g}" y="{y + 1}" width="{right - left:g}" height="{_NUMBER_HEIGHT - 2}"'
            yield f'<rect class="mark" {band} fill="{mark.colour}">{title}</rect>'
        yield f'<text x="{x}" y="{y + 14}" font-size="11" fill="{_MUTED}">{title}{numbers}</text>'
        if not node.children:
            signals = self.highlights.get(node.start, ())
            lines = _tspans(self.lines[node.start], x, y + _NUMBER_HEIGHT + 12, _LINE_HEIGHT, signals)
            # An EDU without letters, such as a year in brackets, goes the way of its tree.
            text = "".join(self.lines[node.start])
            is_reversed = is_right_to_left(text) if any(map(str.isalpha, text)) else self.right_to_left
            direction = ' direction="rtl"' if is_reversed else ""
            yield f'<text class="edu" font-size="{_TEXT_SIZE}" fill="{_INK}"{direction}>{lines}</text>'
            return
        nuclei = _nuclei(node)
        colour = _MULTINUCLEAR if len(nuclei) > 1 else _INK
        for nucleus in nuclei:
            line = f"M{x} {y + _NUMBER_HEIGHT}L{self.x[nucleus]} {self.y[nucleus] - 1}"
            yield f'<path class="nucleus" d="{line}" stroke="{colour}"/>'
        if len(nuclei) > 1:
            yield from self._fan_labels(node, nuclei)
        label_height = self._label_height(node)
        for satellite, nucleus, ring in _arrows(node):
            height = ring * (_ARC_HEIGHT + label_height) - label_height
            yield from self._arrow(satellite, nucleus, height, _tooltip(node, [satellite]))

    def _fan_labels(self, node: Node, nuclei: list[Node]) -> Iterator[str]:
        baseline = self.y[nuclei[0]] - 6
        if len({nucleus.label for nucleus in nuclei}) == 1:
            # Between the middle two, where no line of the fan ends.
            left, right = nuclei[len(nuclei) // 2 - 1], nuclei[len(nuclei) // 2]
            yield self._label(
                left.label,
                (self.x[left] + self.x[right]) // 2,
                baseline,
                _MULTINUCLEAR,
                _tooltip(node, nuclei),
            )
        else:
            for nucleus in nuclei:
                yield self._label(
                    nucleus.label, self.x[nucleus], baseline, _MULTINUCLEAR, _tooltip(node, [nucleus])
                )

    def _arrow(self, satellite: Node, nucleus: Node, height: int, tooltip: str) -> Iterator[str]:
        start, y = self.x[satellite], self.y[satellite] - 2
        direction = 1 if self.x[nucleus] > start else -1
        tip = self.x[nucleus] - 3 * direction
        # A cubic curve peaks at three quarters of its control points' height. The last one is set
        # at 45 degrees from the tip, which is the angle of the arrowhead.
        lift = round(height * 4 / 3)
        lean = lift * direction
        curve = f"M{start} {y}C{start + lean} {y - lift} {tip - lean} {y - lift} {tip} {y}"
        yield f'<path class="satellite" d="{curve}" fill="none" stroke="{_SATELLITE}"/>'
        yield f'<path d="M{tip} {y}l{-10 * direction} -2l{5 * direction} -6z" fill="{_SATELLITE}"/>'
        yield self._label(satellite.label, round((start + tip) / 2), y - height - 4, _SATELLITE, tooltip)

    def _label(self, label: str | None, x: float, baseline: float, colour: str, tooltip: str) -> str:
        lines = self.labels.get(label or SPAN, [SPAN])
        spans = _tspans(lines, x, baseline - _LABEL_LINE * (len(lines) - 1), _LABEL_LINE)
        # The white outline keeps a label legible where a line passes behind it.
        outline = 'stroke="#fff" stroke-width="3" stroke-linejoin="round" paint-order="stroke"'
        font = f'font-size="{_LABEL_SIZE}" fill="{colour}"'
        return f'<text class="relation" {font} {outline}>{tooltip}{spans}</text>'


def _tooltip(parent: Node, bearers: Sequence[Node]) -> str:
    score = "" if parent.score is None else f"score {parent.score:.2f}"
    note = f"{score} {listed(signal for each in bearers for signal in each.signals or ())}".strip()
    return note and f"<title>{escape(note)}</title>"


def _nuclei(node: Node) -> list[Node]:
    return [child for child in node.children if child.role == "N"]


def _arrows(node: Node) -> Iterator[tuple[Node, Node, int]]:
    """Each satellite, the nucleus that it points at, and how many children away that is."""
    nucleus = next((index for index, child in enumerate(node.children) if child.role == "N"), 0)
    for index, child in enumerate(node.children):
        if child.role == "N":
            nucleus = index
        else:
            yield child, node.children[nucleus], abs(index - nucleus)


def _column_width(text: str) -> int:
    """Wider for more text, so that a long EDU does not become a tower."""
    whole = text_width(text, _TEXT_SIZE)
    longest_word = max((text_width(word, _TEXT_SIZE) for word in UNSPACED.sub(" ", text).split()), default=0)
    return math.ceil(min(max(_MIN_COLUMN, math.sqrt(whole * 60), longest_word + _GUTTER), _MAX_COLUMN))


def _tspans(
    lines: list[str], x: float, first_baseline: float, spacing: int, signals: Iterable[Signal | None] = ()
) -> str:
    remaining = iter(signals)
    shown = [
        "".join(_words(*run) for run in runs(line, remaining)) if signals else _words(line) for line in lines
    ]
    return " ".join(
        f'<tspan x="{x}" y="{first_baseline + spacing * index}">{line}</tspan>'
        for index, line in enumerate(shown)
    )


def _words(words: str, signal: Signal | None = None) -> str:
    if signal is None:
        return escape(words, quote=False)
    style = f'fill="{MARKER_COLOUR if signal.type == MARKER else SIGNAL_COLOUR}" text-decoration="underline"'
    return (
        f'<tspan class="signal" {style}><title>{escape(signal_note(signal))}</title>{_words(words)}</tspan>'
    )


def as_svg(diagrams: list[Diagram], description: str) -> str:
    """The diagrams in reading order, wrapped into rows."""
    places = []
    x = y = width = height = _MARGIN
    for diagram in diagrams:
        if x > _MARGIN and x + diagram.width > _PAGE_WIDTH:
            x, y = _MARGIN, height + _MARGIN
        places.append((x, y))
        width = max(width, x + diagram.width + _MARGIN)
        height = max(height, y + diagram.height + _MARGIN)
        x += diagram.width + 2 * _MARGIN
    is_mirrored = 2 * sum(diagram.right_to_left for diagram in diagrams) > len(diagrams)
    groups = [
        f'<g transform="translate({width - x - each.width if is_mirrored else x} {y})">\n{each.shapes}\n</g>'
        for each, (x, y) in zip(diagrams, places, strict=True)
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" aria-label="{escape(description)}" '
            'font-family="Helvetica, Arial, sans-serif" text-anchor="middle">',
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            *groups,
            "</svg>",
        ]
    )
