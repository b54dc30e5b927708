"""Chunks of a given size for retrieval, cut at a document's weakest links."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import groupby, pairwise

import regex

from lmgc_hf.document.edus import EDU
from lmgc_hf.document.trees import Node
from lmgc_hf.text.blocks import Block
from lmgc_hf.text.lines import LINE_END, has_blank_line, line_spans
from lmgc_hf.text.markup import PlainText
from lmgc_hf.text.printing import one_line
from lmgc_hf.text.words import Span, split_words


class Tie(IntEnum):
    """From the weakest to the firmest."""

    NEW_SECTION = auto()
    NEW_PARAGRAPH = auto()
    NEW_BLOCK = auto()
    NEW_SENTENCE = auto()
    SAME_SENTENCE = auto()
    SAME_TREE = auto()
    SAME_EDU = auto()
    UNDER_HEADING = auto()
    SAME_LINE = auto()


# Within one kind of tie, the deeper is the firmer: the depth in a tree or a list, or a heading's level.
Strength = tuple[Tie, int]


def link_strengths(
    text: str, blocks: Sequence[Block], edus: Sequence[EDU], groups: Sequence[range], roots: Sequence[Node]
) -> dict[int, Strength]:
    """The strength of the link before each EDU but the first, by the EDU's offset."""
    sentence_starts = {group.start for group in groups}
    block_at = {block.start: block for block in blocks}
    strengths: dict[int, Strength] = {}
    for index, (before, edu) in enumerate(pairwise(edus), start=1):
        block = block_at.get(edu.start)
        if has_blank_line(text[before.end : edu.start]):
            strengths[edu.start] = Tie.NEW_PARAGRAPH, block.level if block else 0
        elif index in sentence_starts:
            strengths[edu.start] = (Tie.NEW_BLOCK, block.level) if block else (Tie.NEW_SENTENCE, 0)
        else:
            strengths[edu.start] = Tie.SAME_SENTENCE, 0
    pending = [(root, 0) for root in roots]
    while pending:
        node, depth = pending.pop()
        strengths.update((edus[child.start].start, (Tie.SAME_TREE, depth)) for child in node.children[1:])
        pending += [(child, depth + 1) for child in node.children]
    # What the writer marked overrules what a model predicted.
    for above, block in pairwise(blocks):
        if block.start not in strengths:
            continue
        if block.kind == "heading" and not (above.kind == "heading" and above.level < block.level):
            strengths[block.start] = Tie.NEW_SECTION, block.level
        elif above.kind == "heading":
            strengths[block.start] = Tie.UNDER_HEADING, 0
        elif block.kind == "table_row" and not text[block.start : block.end].strip("|-: "):
            strengths[block.start] = Tie.UNDER_HEADING, 1
    remaining = iter(blocks)
    block = next(remaining, None)
    for before, edu in pairwise(edus):
        while block and block.end <= edu.start:
            block = next(remaining, None)
        is_unbroken = block and block.start < edu.start and (block.is_verbatim or block.kind == "heading")
        if is_unbroken and not LINE_END.search(text, before.end, edu.start):
            strengths[edu.start] = Tie.SAME_LINE, 0
    return strengths


@dataclass(frozen=True)
class Chunk:
    """The document's ``text[start:end]``: whole EDUs in a row, unless one is too long by itself.

    Attributes:
        headings: The headings that its first words stand under, outermost first and without their markup.
    """

    text: str
    start: int
    end: int
    headings: tuple[str, ...] = ()


def chunks(
    text: str,
    blocks: Sequence[Block],
    edus: Sequence[EDU],
    sentences: Sequence[range],
    roots: Sequence[Node],
    max_length: int,
    length: Callable[[str], int],
    overlap: int,
) -> list[Chunk]:
    """Join neighbours while they fit, firmest link first, so that the weakest links are the cuts."""
    if max_length < 1:
        raise ValueError(f"max_length must be at least 1, not {max_length}")
    if not 0 <= overlap < max_length:
        raise ValueError(f"overlap must be 0 or more and less than max_length, {max_length}, not {overlap}")
    if not edus:
        return []
    pieces = _Pieces(
        text, blocks, edus, link_strengths(text, blocks, edus, sentences, roots), length, max_length
    )
    groups = pieces.pack(range(len(pieces.spans)), max_length)
    if overlap:
        groups = pieces.overlapping(groups, max_length, overlap)
    spans = [pieces.span(group) for group in groups]
    starts, outlines = _outlines(text, blocks)
    return [
        Chunk(text[start:end], start, end, outlines[bisect_right(starts, start) - 1]) for start, end in spans
    ]


def _lines(text: str) -> list[Span]:
    return [
        (start, start + len(line)) for start, end in line_spans(text) if (line := text[start:end].rstrip())
    ]


def _matches(pattern: str) -> Callable[[str], list[Span]]:
    return lambda text: [match.span() for match in regex.finditer(pattern, text)]


# Ever finer ways to cut what is too long. The last three are for a text without spaces.
_CUTS: tuple[Callable[[str], Sequence[Span]], ...] = (
    _lines,
    _matches(r"[^\s\x1c-\x1f]+"),
    split_words,
    _matches(r"\X"),
    _matches(r"(?s)."),
)


class _Pieces:
    """What is never cut: the EDUs, with its lines or words in place of one that is too long."""

    def __init__(
        self,
        text: str,
        blocks: Sequence[Block],
        edus: Sequence[EDU],
        strength_at: Mapping[int, Strength],
        length: Callable[[str], int],
        max_length: int,
    ) -> None:
        self.text, self.length, self.max_length = text, length, max_length
        kinds = {(block.start, block.end): block.kind for block in blocks}
        self.spans: list[Span] = []
        self.sizes: list[int] = []
        self.strengths: list[Strength] = []
        for edu in edus:
            kind, strength = kinds.get((edu.start, edu.end)), strength_at.get(edu.start, (Tie.NEW_SECTION, 0))
            # In prose, a line end is only wrapping.
            self._add(edu.start, edu.end, strength, 0 if kind == "code" else 1, kind == "heading")
        # What a join adds to its parts' sizes: the gap, less any tokens that every text gets.
        self.empty_size = length("")
        gaps = ["", *(self.text[end:start] for (_, end), (start, _) in pairwise(self.spans))]
        gap_sizes = {gap: length(gap) - 2 * self.empty_size for gap in set(gaps)}
        self.join_sizes = [gap_sizes[gap] for gap in gaps]

    def _add(self, start: int, end: int, strength: Strength, cut: int, is_heading: bool) -> None:
        piece = self.text[start:end]
        if (size := self.length(piece)) <= self.max_length:
            self.spans.append((start, end))
            self.sizes.append(size)
            self.strengths.append(strength)
            return
        if cut == len(_CUTS):
            raise ValueError(
                f"max_length, {self.max_length}, is too small even for {piece!r}, which is {size}"
            )
        done = None
        for first, last in _CUTS[cut](piece):
            if done is not None and cut == 0:  # A blank line of code is the better cut.
                strength = Tie.SAME_SENTENCE, int(not has_blank_line(piece[done:first]))
            elif done is not None:
                strength = Tie.SAME_LINE if is_heading else Tie.SAME_EDU, cut
            self._add(start + first, start + last, strength, cut + 1, is_heading)
            done = last

    def span(self, group: range) -> Span:
        return self.spans[group[0]][0], self.spans[group[-1]][1]

    def measure(self, group: range) -> int:
        return self.length(self.text[slice(*self.span(group))])

    def pack(self, pieces: range, limit: int) -> list[range]:
        """Groups that fit. Sizes are added up, since measuring each join would take quadratic time."""
        doubt = 0
        while True:
            groups = self._joined(pieces, limit, doubt)
            if all(len(group) == 1 or self.measure(group) <= limit for group in groups):
                return groups
            doubt = 2 * doubt + 1  # This measure can make a whole larger than its parts.

    def _joined(self, pieces: range, limit: int, doubt: int) -> list[range]:
        """A join is measured only if it might not fit, where each sum may be short by ``doubt``."""
        end_of = {index: index + 1 for index in pieces}
        start_of = {index + 1: index for index in pieces}
        sizes = {index: self.sizes[index] for index in pieces}
        for middle in sorted(pieces[1:], key=self.strengths.__getitem__, reverse=True):
            start, end = start_of[middle], end_of[middle]
            if not self._keeps_sections_whole(start, middle, end):
                continue
            size = sizes[start] + self.join_sizes[middle] + sizes[middle] + doubt
            if size > limit:
                size = self.measure(range(start, end))
            if size <= limit:
                del end_of[middle], start_of[middle]
                end_of[start], start_of[end], sizes[start] = end, start, size
        return [range(start, end) for start, end in end_of.items()]

    def _keeps_sections_whole(self, start: int, middle: int, end: int) -> bool:
        """A chunk runs over a heading only if it holds all of that section, and starts one no deeper."""
        link = self.strengths[middle]
        edges = [self.strengths[edge] for edge in (start, end) if edge < len(self.spans)]
        return link[0] != Tie.NEW_SECTION or all(edge <= link for edge in edges)

    def overlapping(self, groups: list[range], limit: int, overlap: int) -> list[range]:
        """Let each group that does not start a section begin with the end of the one before."""
        result: list[range] = []
        for opens, grouped in groupby(
            groups, lambda group: self.strengths[group.start][0] == Tie.NEW_SECTION
        ):
            run = list(grouped)
            if opens:
                result += run
                continue
            for group in self.pack(range(run[0].start, run[-1].stop), limit - overlap):
                is_new = self.strengths[group.start][0] == Tie.NEW_SECTION
                result.append(group if is_new else self._extended(group, result[-1], limit, overlap))
        return result

    def _extended(self, group: range, before: range, limit: int, overlap: int) -> range:
        earliest, size = group.start, self.empty_size
        while earliest > before.start + 1 and size <= overlap:
            earliest -= 1
            size += self.sizes[earliest] - self.empty_size
        starts = range(earliest, group.start)
        start = earliest + bisect_left(
            starts, True, key=lambda at: self.measure(range(at, group.start)) <= overlap
        )
        while start < group.start and self.measure(range(start, group.stop)) > limit:
            start += 1
        return range(start, group.stop)


def _outlines(text: str, blocks: Sequence[Block]) -> tuple[list[int], list[tuple[str, ...]]]:
    """The offsets at which the headings in force change, and those headings."""
    starts: list[int] = [0]
    outlines: list[tuple[str, ...]] = [()]
    titles: dict[int, str] = {}
    for stack in _heading_stacks(blocks):
        for heading in stack:
            titles = {level: title for level, title in titles.items() if level < heading.level}
            titles[heading.level] = one_line(PlainText(text, heading).text)
        starts.append(stack[0].start)
        outlines.append(tuple(titles.values()))
    return starts, outlines


def _heading_stacks(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Headings, each with the deeper ones that follow it at once."""
    stack: list[Block] = []
    for block in [*blocks, Block(0, 0)]:
        if stack and (block.kind != "heading" or block.level <= stack[-1].level):
            yield stack
            stack = []
        if block.kind == "heading":
            stack.append(block)
