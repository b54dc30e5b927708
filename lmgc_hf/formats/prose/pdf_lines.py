"""The lines of a PDF's pages in the order of reading, from the characters that PDFium finds."""

import ctypes
import math
import re
import threading
import warnings
import zlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from statistics import median
from typing import Any

from lmgc_hf.files import StrPath
from lmgc_hf.formats.diagram import is_right_to_left
from lmgc_hf.formats.extra import library
from lmgc_hf.limits import MAX_RECORD_CHARACTERS, check_document_size

LINE_END_HYPHEN = "\x02"  # PDFium's mark.
_WORD = re.compile(r"[^\s\0\x02]+\x02?")
_BOLD = re.compile(rb"(?i)bold|black|heavy|-medi|bx\d")
_TYPEWRITER = re.compile(rb"(?i)mono(?!type)|courier|consol|menlo|tt\d\d?$")
_STREAM = re.compile(rb">>\s*+stream\r?\n")
_PDFIUM = threading.Lock()  # It must not run in two threads at once.
# In multiples of the font's size.
_WIDEST_SPACE, _NARROWEST_COLUMN = 0.9, 8


@dataclass(frozen=True)
class Word:
    """Its edges and its baseline, in points, on a page that is turned so that it reads upright."""

    text: str
    left: float
    right: float
    y: float  # It grows downwards.
    size: float
    font: bytes


@dataclass(frozen=True)
class Line:
    """Words on one baseline."""

    words: Sequence[Word]

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @cached_property
    def left(self) -> float:
        return min(word.left for word in self.words)

    @cached_property
    def right(self) -> float:
        return max(word.right for word in self.words)

    @cached_property
    def size(self) -> float:
        sizes: Counter[float] = Counter()
        for word in self.words:
            sizes[word.size] += len(word.text)
        # The largest in real use, since an address or a formula in smaller type may fill most of a line.
        return max(size for size, count in sizes.items() if 4 * count >= max(sizes.values()))

    @cached_property
    def y(self) -> float:
        return next(word.y for word in self.words if word.size == self.size)

    @cached_property
    def is_bold(self) -> bool:
        return all(_BOLD.search(word.font) for word in self.words)

    @cached_property
    def is_typewritten(self) -> bool:
        return all(_TYPEWRITER.search(word.font) for word in self.words)

    @cached_property
    def cells(self) -> list["Line"]:
        """Its parts between gaps that are wider than a space."""
        return _gathered(self.words, _WIDEST_SPACE)


def read_pages(data: bytes, source: StrPath) -> list[list[Line]]:
    """Each page's lines, in the order in which the file draws them, and cut at wide gaps."""
    pdfium = library("pypdfium2")
    _check_streams(data)
    pages, scanned, characters = [], [], 0
    try:
        with _PDFIUM, pdfium.PdfDocument(data) as document:
            for number, page in enumerate(document, start=1):
                text_page = page.get_textpage()
                check_document_size(characters := characters + text_page.count_chars())
                pages.append(_gathered(list(_words(text_page.raw, pdfium.raw)), _WIDEST_SPACE))
                if len(pages[-1]) < 2 and any(
                    _is_scan(each, page, pdfium.raw) for each in page.get_objects()
                ):
                    scanned.append(number)
                page.close()
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise ValueError("is encrypted; save it without its password") from None
        raise ValueError("is damaged, or is not PDF") from None
    if not any(lines for number, lines in enumerate(pages, start=1) if number not in scanned):
        raise ValueError("has no text layer, so it may be a scan; run OCR on it first")
    if scanned:
        numbers = ", ".join(map(str, scanned[:10])) + (", …" if scanned[10:] else "")
        warnings.warn(f"{source}: scanned pages need OCR, and were left out: {numbers}", stacklevel=2)
    return pages


def _check_streams(data: bytes) -> None:
    """PDFium unpacks a page whatever its size, and takes a broken one for blank. It leaves images alone."""
    size, done, is_encrypted = 0, 0, b"/Encrypt" in data
    while stream := _STREAM.search(data, done):
        header = data[max(done, stream.start() - 2000) : stream.start()].rpartition(b" obj")[2]
        end = data.find(b"endstream", stream.end())
        done = len(data) if end < 0 else end
        if re.search(rb"/Subtype\s*/Image|/Length1|/EmbeddedFile", header):
            continue
        content = data[stream.end() : done]
        if re.search(rb"/Filter[\s\[]*/FlateDecode", header) and not is_encrypted:
            try:
                content = zlib.decompressobj().decompress(content, MAX_RECORD_CHARACTERS + 1)
            except zlib.error:
                if content.strip():
                    raise ValueError(f"is damaged after byte {stream.end():,}") from None
        check_document_size(0, stored=(size := size + len(content)))


def _is_scan(shape: Any, page: Any, raw: Any) -> bool:
    left, bottom, right, top = shape.get_bounds()
    is_large = 2 * (right - left) * (top - bottom) > page.get_width() * page.get_height()
    return shape.type == raw.FPDF_PAGEOBJ_IMAGE and is_large


def _words(page: Any, raw: Any) -> Iterator[Word]:
    codes = (raw.FPDFText_GetUnicode(page, index) for index in range(raw.FPDFText_CountChars(page)))
    matrix, box, font = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.create_string_buffer(200)
    x, y = ctypes.c_double(), ctypes.c_double()
    for word in _WORD.finditer("".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)):
        first = word.start()
        raw.FPDFText_GetMatrix(page, first, matrix)
        raw.FPDFText_GetCharOrigin(page, first, x, y)
        raw.FPDFText_GetFontInfo(page, first, font, len(font), None)
        angle = math.atan2(matrix.b, matrix.a)
        cos, sin, edges = math.cos(angle), math.sin(angle), []
        for index in (first, word.end() - 1):
            raw.FPDFText_GetLooseCharBox(page, index, box)
            edges += [box.left * cos + box.top * sin, box.right * cos + box.bottom * sin]
        size = abs(raw.FPDFText_GetFontSize(page, first)) * math.hypot(matrix.c, matrix.d)
        text = word[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # It comes in halves.
        baseline = x.value * sin - y.value * cos
        yield Word(text, min(edges), max(edges), baseline, max(round(size, 1), 1), font.value)


def _gathered(words: Sequence[Word], widest_gap: float = math.inf) -> list[Line]:
    lines: list[list[Word]] = []
    for word in words:
        last = lines[-1][-1] if lines else word
        size, gap = max(word.size, last.size), max(word.left - last.right, last.left - word.right)
        if not lines or abs(word.y - last.y) > 0.6 * size or gap > widest_gap * size:
            lines.append([])
        lines[-1].append(word)
    return list(map(Line, lines))


def in_reading_order(parts: Sequence[Line]) -> list[Line]:
    """A page's whole lines, column after column."""
    return [
        line for column in _columns(parts) for line in _gathered([w for part in column for w in part.words])
    ]


def _columns(parts: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Most files draw text in the order of reading, so only plain columns of prose change that."""
    gutter = _gutter(parts)
    if gutter is None:
        yield parts
        return
    # A title or a caption across the gutter parts the columns above it from those below.
    across = sorted({part.y for part in parts if part.left < gutter < part.right})

    def band(part: Line) -> int:
        return bisect_left(across, part.y - part.size / 2) + bisect_right(across, part.y + part.size / 2)

    bands = [(key, list(group)) for key, group in groupby(sorted(parts, key=band), band)]
    sides = {key: _sides(group, gutter) for key, group in bands if key % 2 == 0}
    if not any(sides.values()):
        yield parts
        return
    for key, group in bands:
        yield from [column for side in sides.get(key, ()) for column in _columns(side)] or [group]


def _is_wide(part: Line) -> bool:
    return part.right - part.left >= _NARROWEST_COLUMN * part.size


def _gutter(parts: Sequence[Line]) -> float | None:
    """The place that has the most lines wholly on each side of it."""
    wide = list(filter(_is_wide, parts))
    lefts, rights = sorted(part.left - 1 for part in wide), sorted(part.right for part in wide)
    counts = {x: (bisect_right(rights, x), len(lefts) - bisect_left(lefts, x)) for x in lefts}
    best = max(counts, key=lambda x: math.prod(counts[x]), default=None)
    return best if best is not None and min(counts[best]) else None


def _sides(parts: Sequence[Line], gutter: float) -> list[list[Line]]:
    """The two columns, or none if these are not prose of about one width, as in a table."""
    sides = [[part for part in parts if (part.left < gutter) == is_left] for is_left in (True, False)]
    widths = [[part.right - part.left for part in side if _is_wide(part)] for side in sides]
    if not all(widths) or any(
        2 * len(wide) < len({part.y for part in side}) for wide, side in zip(widths, sides, strict=True)
    ):
        return []
    narrower, wider = sorted(map(median, widths))
    if wider > 2 * narrower or max(map(len, widths)) < 2:
        return []
    return sides[::-1] if is_right_to_left("".join(part.text for part in parts)) else sides
