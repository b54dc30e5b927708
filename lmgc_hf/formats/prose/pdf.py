"""A PDF's headings, paragraphs, lists and tables, which only the places and sizes of its lines show."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from lmgc_hf.files import TextFile, read_bytes
from lmgc_hf.formats.prose.passages import Passage, code, heading, list_item, paragraph, table
from lmgc_hf.formats.prose.pdf_lines import LINE_END_HYPHEN, Line, in_reading_order, read_pages
from lmgc_hf.text.lines import dangles, ends_in_stop
from lmgc_hf.text.list_items import LIST_MARKER
from lmgc_hf.text.words import space_between

_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:(?:page|p\.|seite|стр\.|第) ?)?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:of|/) ?\d+)?\W*页?"
)
_NUMBER = re.compile(r"\d{1,5}")
_MARKER = re.compile(rf"{LIST_MARKER}|[\ue000-\uf8ff]")  # Bullets are often a symbol font's own characters.
_BULLET = re.compile(r"[^\w–—]")
_WORD = re.compile(r"\w+(?:-\w+)*")
_MOST_MARGIN_LINES = 3
_LONGEST_HEADING = 200
_LARGER = 1.08  # Sizes that differ by less are the same type.
_NEARBY_LINES = 8


def read_pdf(file: TextFile) -> Iterator[Passage]:
    """The text without running heads and page numbers."""
    pages = read_pages(read_bytes(file.buffer, file.source), file.source)
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page:
            sizes[line.size] += len(line.text)
    body_size = sizes.most_common(1)[0][0]
    lines = [line for page in _without_margins(pages, body_size) for line in in_reading_order(page)]
    return _Layout(lines, body_size).passages()


def _without_margins(pages: Sequence[list[Line]], body_size: float) -> Iterator[list[Line]]:
    """Running heads are the outermost lines, and recur in their place, but for a number that counts pages."""
    rows = [_rows(page) for page in pages]
    ends = [(number, end) for number, page in enumerate(rows) for end in (page, page[::-1]) if page]
    marks = Counter(
        mark
        for number, page in enumerate(rows)
        for mark in {
            mark
            for row in page[:_MOST_MARGIN_LINES] + page[-_MOST_MARGIN_LINES:]
            for mark in _marks(row, number)
        }
    )
    dropped: set[int] = set()
    for number, end in ends:
        for depth, (row, inner) in enumerate(pairwise(end[: _MOST_MARGIN_LINES + 1])):
            text, size = " ".join(part.text for part in row), max(part.size for part in row)
            is_apart = abs(row[0].y - inner[0].y) > 1.6 * body_size
            count = max(marks[mark] for mark in _marks(row, number))
            is_frequent = count >= max(3, len(pages) / 3) or count == len(pages) > 1
            recurs = count > 1 if is_apart else is_frequent and not ends_in_stop(text) and len(end) > 4
            is_number = is_apart and not depth and _PAGE_NUMBER.fullmatch(text)
            is_title = size > _LARGER * body_size and not (is_frequent and marks[_marks(row, number)[0]] > 1)
            if not (recurs or is_number) or (is_title and not is_number):
                break
            dropped.update(map(id, row))
            if is_apart and depth:
                break
    return ([part for part in page if id(part) not in dropped] for page in pages)


def _rows(page: Sequence[Line]) -> list[list[Line]]:
    return [
        list(row) for _, row in groupby(sorted(page, key=lambda part: round(part.y)), lambda p: round(p.y))
    ]


def _marks(row: Sequence[Line], page: int) -> list[tuple[object, ...]]:
    """What the row would have in common with its like on another page."""
    text, y = " ".join(part.text for part in row), round(row[0].y)
    return [(y, text), *((y, _NUMBER.sub("", text), int(each) - page) for each in _NUMBER.findall(text))]


class _Layout:
    def __init__(self, lines: Sequence[Line], body_size: float) -> None:
        self.lines, self.body_size = lines, body_size
        steps = Counter(
            round((b.y - a.y) / b.size, 1) for a, b in pairwise(lines) if not ends_in_stop(a.text)
        )
        # From one baseline to the next, in multiples of the size. A wider step parts paragraphs.
        self.spacing = next((step for step, _ in steps.most_common() if 0.8 < step < 3), 1.2)
        whole = re.sub(rf"\w*+{LINE_END_HYPHEN} \w+", "", " ".join(line.text for line in lines))
        self.words = set(_WORD.findall(whole.lower()))
        self.hyphenates = 50 * sum(line.text.endswith(LINE_END_HYPHEN) for line in lines) > len(lines)
        self.verbatim = {
            id(line): "table_row" for pair in pairwise(lines) if _are_rows(*pair) for line in pair
        }
        runs = [list(run) for is_code, run in groupby(lines, lambda line: line.is_typewritten) if is_code]
        if 3 * sum(map(len, runs)) < 2 * len(lines):  # Otherwise the whole text is typewritten.
            # One such line may be an address that ends a sentence.
            listings = (run for run in runs if run[1:] or (" " in run[0].text and run[0].text[-1] != "."))
            self.verbatim |= {id(line): "code" for run in listings for line in run}

    def passages(self) -> Iterator[Passage]:
        groups = self._groups()
        ranks = sorted({group[0].size for group in groups if self._is_heading(group)}, reverse=True)
        for kind, run in groupby(groups, lambda group: self.verbatim.get(id(group[0]))):
            if kind == "table_row":
                yield from table([self._paragraph([cell]) for cell in row.cells] for [row] in run)
            elif kind == "code":
                yield from code("\n".join(line.text.replace(LINE_END_HYPHEN, "-") for [line] in run))
            else:
                yield from self._prose(run, ranks)

    def _prose(self, groups: Iterable[list[Line]], ranks: Sequence[float]) -> Iterator[Passage]:
        indents: list[float] = []  # Of the lists that are open.
        for group in groups:
            first = group[0]
            if self._is_heading(group):
                indents = []
                yield from heading(self._paragraph(group), ranks.index(first.size) + 1)
            elif _starts_item(first):
                indents = [*(x for x in indents if 0 < first.left - x - 3 < 6 * first.size), first.left]
                marker = "-" if _BULLET.fullmatch(first.words[0].text) else first.words[0].text
                item = list_item(self._paragraph([Line(first.words[1:]), *group[1:]]), marker)
                yield from (replace(each, level=len(indents)) for each in item)
            else:
                indents = []
                yield from self._paragraph(group)

    def _groups(self) -> list[list[Line]]:
        """The lines of each block. A footnote or a caption that interrupts a sentence comes after it."""
        groups: list[list[Line]] = []
        current: list[Line] = []
        unfinished: list[Line] = []
        for index, line in enumerate(self.lines):
            is_body = _same_size(line.size, self.body_size) and id(line) not in self.verbatim
            if not current or self._starts_block(index, current):
                resumes = is_body and unfinished and current is not unfinished and line.text[0].islower()
                current = unfinished if resumes and not _starts_item(line) else []
                groups += [] if current else [current]
            current.append(line)
            if is_body:
                unfinished = [] if ends_in_stop(line.text) or line.is_bold else current
            elif self.verbatim.get(id(line)) == "code":
                unfinished = []
        return groups

    def _starts_block(self, index: int, block: Sequence[Line]) -> bool:
        last, line = self.lines[index - 1], self.lines[index]
        if {id(last), id(line)} & self.verbatim.keys() or not _same_size(last.size, line.size):
            return True
        is_ended, is_short = ends_in_stop(last.text), self._had_room(index - 1)
        if _starts_item(line) and (is_ended or is_short or _starts_item(block[0]) or len(line.cells) > 1):
            return True
        if not is_ended and (line.text[0].islower() or last.text.endswith(LINE_END_HYPHEN)):
            return False
        step = (line.y - last.y) / line.size
        is_below = step > 0 and line.left < last.right and last.left < line.right
        if is_below and step > self.spacing + 0.25:
            return True
        if last.is_bold != line.is_bold and (is_ended or is_short):
            return True
        is_hanging = len(block) == 1 and _starts_item(last)
        neighbour = last if is_below else self.lines[min(index + 1, len(self.lines) - 1)]
        is_indented = 0.7 < (line.left - neighbour.left) / line.size < 5 and not is_hanging
        if self._is_heading([last]):
            return not is_below
        return is_short or is_indented if is_ended else is_short and is_below and not dangles(last.text)

    def _had_room(self, index: int) -> bool:
        """Whether the next line's first word would clearly have fitted on this one."""
        line, word = self.lines[index], self.lines[index + 1].words[0]
        nearby = self.lines[max(index - _NEARBY_LINES, 0) : index + _NEARBY_LINES]
        column = [
            each
            for each in nearby
            if abs(each.left - line.left) < 4 * line.size and _same_size(each.size, line.size)
        ]
        needed = word.right - word.left if space_between(line.text, word.text) else word.size
        return line.right + needed - line.left < 0.85 * (max(each.right for each in column) - line.left)

    def _is_heading(self, lines: Sequence[Line]) -> bool:
        is_short = sum(len(line.text) for line in lines) <= _LONGEST_HEADING
        return lines[0].size > _LARGER * self.body_size and is_short and not lines[-1].text.endswith(".")

    def _paragraph(self, lines: Sequence[Line]) -> list[Passage]:
        runs = []
        for line, following in zip(lines, [*(line.text for line in lines[1:]), ""], strict=True):
            text, end = line.text, space_between(line.text, following)
            if re.search(f"\\w[-\xad{LINE_END_HYPHEN}]$", text[-2:]):
                text, end = text[:-1], "" if text[-1] == "\xad" else self._hyphen(text[:-1], following)
            runs.append((text.replace(LINE_END_HYPHEN, "-") + end, line.is_bold))
        return paragraph(runs)

    def _hyphen(self, before: str, after: str) -> str:
        """What is left of a hyphen at the end of a line. The rest of the text shows how a word is spelled."""
        left, right = _WORD.findall(before[-60:])[-1].lower(), "".join(_WORD.findall(after)[:1])
        if not (left[-1].isalpha() and after[:1].islower()) or f"{left}-{right}" in self.words:
            return "-"
        if left + right in self.words:
            return ""
        are_words = {left.rpartition("-")[2], right.partition("-")[0]} <= self.words
        is_compound = are_words and (len(left) > 3 or "-" in right)
        return "" if self.hyphenates and not is_compound else "-"


def _same_size(first: float, second: float) -> bool:
    return max(first, second) <= _LARGER * min(first, second)


def _starts_item(line: Line) -> bool:
    """A dash, a number or an initial may start a line by chance, but then no tab follows it."""
    marker = line.words[0].text
    if len(line.words) < 2 or not _MARKER.fullmatch(marker):
        return False
    return len(line.cells[0].words) == 1 or bool(
        _BULLET.fullmatch(marker) or re.fullmatch(r"\d\d?[.)]", marker)
    )


def _are_rows(upper: Line, lower: Line) -> bool:
    """Whether their cells stand one under the other. Justified lines end alike too, so only figures may."""
    if len(upper.cells) != len(lower.cells) or len(upper.cells) < 2:
        return False
    if len(upper.cells) == 2 and _starts_item(upper):
        return False
    return all(
        abs(a.left - b.left) < 1
        or (upper.is_bold and not lower.is_bold and a.left < b.right and b.left < a.right)
        or abs(a.left + a.right - b.left - b.right) < 2
        or (abs(a.right - b.right) < 1 and any(map(str.isdigit, b.text)))
        for a, b in zip(upper.cells[1:], lower.cells[1:], strict=True)
    )
