"""A block's words without its markup, so that markup cannot change how they are split or parsed."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

import regex

from lmgc_hf.text.blocks import Block
from lmgc_hf.text.list_items import LIST_MARKER
from lmgc_hf.text.turns import SPEAKER
from lmgc_hf.text.words import Span

_ITEM = rf"(?:{LIST_MARKER}\s*+(?:\[[ xX]\]\s++)?)"
_MARKERS = {
    "heading": regex.compile(
        rf"[\s>\ufeff]*+(?:[-*+]\s++)?(?:\#{{1,6}}\s++|=++\s*+)?(?:(?=\d){_ITEM}(?<=\s))?"
    ),
    "list_item": regex.compile(rf"[\s>\ufeff]*+{_ITEM}"),
    "quotation": regex.compile(r"[\s>\ufeff]*+"),
    "turn": SPEAKER,
}
_HEADING_END = regex.compile(r"(?r)(?:\s\#++|(?<=^\ufeff?=.*)=++|[\r\n][ \t>]*+(?:=++|-++))")
_QUOTE_MARKS = regex.compile(r"(?<=[\r\n])[ \t]*+>[ \t>]*+")
_INLINE = regex.compile(
    r"""
      (?<![`\w]) (?P<ticks>`{1,2}+) (?=[^\s`]) (?P<code>[^`]{1,200}+) (?<=\S) (?P=ticks) (?![`\w])
    | (?P<link>!?\[) (?= [^\[\]]{1,300}+
          (?P<target>\]\( (?:[^\s()]|\([^\s()]{0,100}+\)){1,2000}+ (?:\ "[^"]{0,200}+")? \)) )
    | (?<!\\) (?P<emphasis>\*++|_++|~~++)
    """,
    regex.VERBOSE,
)
_WORD_CHARACTER = regex.compile(r"[^\W_]")
_LONGEST_EMPHASIS = 2_000


class PlainText:
    """A block as it reads: no marker, emphasis, backticks or link targets.

    Attributes:
        text: What is left, which is never blank.
        code: The ranges of ``text`` that stood between backticks.
    """

    def __init__(self, source: str, block: Block) -> None:
        written = source[block.start : block.end]
        hidden, code = ([], []) if block.is_verbatim else _find_markup(written, block)
        kept = _between(hidden, len(written))
        if not any(written[start:end].strip() for start, end in kept):
            hidden, kept = [], [(0, len(written))]
        self.text = "".join(written[start:end] for start, end in kept)
        self._written, self._offset = written, block.start
        self._written_starts = [start for start, _ in kept]
        self._starts = list(accumulate((end - start for start, end in kept), initial=0))
        self._opening = {end: start for start, end, opens in hidden if opens}
        self.code: list[Span] = [
            (self.plain_offset(block.start + start), self.plain_offset(block.start + end))
            for start, end in code
        ]

    def source_offset(self, position: int) -> int:
        """Where a unit that starts at this visible character starts in the source, opening marks and all."""
        piece = bisect_right(self._starts, position) - 1
        cut = probe = self._written_starts[piece] + position - self._starts[piece]
        while probe in self._opening:
            cut = probe = self._opening[probe]
        while self._written[cut].isspace():
            cut += 1
        return self._offset + cut

    def written_offset(self, position: int) -> int:
        """Where this character itself stands in the source."""
        piece = bisect_right(self._starts, position) - 1
        return self._offset + self._written_starts[piece] + position - self._starts[piece]

    def plain_offset(self, offset: int) -> int:
        """The position in ``text`` of the first character that is kept from this source offset on."""
        piece = bisect_right(self._written_starts, offset - self._offset) - 1
        if piece < 0:
            return 0
        return min(
            self._starts[piece] + offset - self._offset - self._written_starts[piece], self._starts[piece + 1]
        )


def _between(hidden: list[tuple[int, int, bool]], length: int) -> list[Span]:
    kept, done = [], 0
    for start, end, _ in [*sorted(hidden), (length, length, False)]:
        if done < start:
            kept.append((done, start))
        done = max(done, end)
    return kept


def _find_markup(written: str, block: Block) -> tuple[list[tuple[int, int, bool]], list[Span]]:
    """The ranges to hide, each with whether it belongs to what follows; and the ranges of inline code."""
    hidden: list[tuple[int, int, bool]] = []
    code, start = [], 0
    if block.kind in _MARKERS and (marker := _MARKERS[block.kind].match(written)) and marker.end():
        start = marker.end()
        hidden.append((0, start, True))
    if block.kind == "heading" and (ending := _HEADING_END.match(written, start)):
        hidden.append((ending.start(), ending.end(), False))
    if block.level and written.startswith(">"):
        hidden += [(marks.start(), marks.end(), True) for marks in _QUOTE_MARKS.finditer(written, start)]
    delimiters, target = [], (0, 0)
    for match in _INLINE.finditer(written, start):
        if target[0] <= match.start() < target[1]:
            continue
        if match["code"]:
            code.append(match.span("code"))
            hidden += [(match.start(), match.end("ticks"), True), (match.end("code"), match.end(), False)]
        elif match["link"]:
            target = match.span("target")
            hidden += [(match.start(), match.end(), True), (target[0], target[1], False)]
        elif len(match[0]) <= 3:
            delimiters.append(match.span())
    return [*hidden, *_emphasis(written, delimiters)], code


def _emphasis(written: str, delimiters: list[Span]) -> Iterator[tuple[int, int, bool]]:
    """The delimiters that pair up around words. Those in ``2 * 3`` and ``snake_case`` do not."""
    unclosed: dict[str, list[int]] = {}
    for start, end in delimiters:
        before, after = written[start - 1 : start] or " ", written[end : end + 1] or " "
        openers = unclosed.setdefault(written[start], [])
        if not before.isspace() and not _WORD_CHARACTER.match(after) and openers:
            for position in range(start, end):
                if openers and position - (opener := openers.pop()) <= _LONGEST_EMPHASIS:
                    yield from ((opener, opener + 1, True), (position, position + 1, False))
        elif not after.isspace() and not _WORD_CHARACTER.match(before):
            openers += range(start, end)
