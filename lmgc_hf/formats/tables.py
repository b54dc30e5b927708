"""CSV and TSV: reading a column of texts as spreadsheets save it, and writing a row for each relation."""

import csv
import io
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, starmap
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.document.document import RELATION_COLUMNS, SIGNAL_COLUMNS
from lmgc_hf.errors import FormatError, located
from lmgc_hf.files import StrPath, TextFile
from lmgc_hf.formats.losses import warn_loss
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS

TABLES = ("csv", "tsv")
_DELIMITERS = "\t,;|"
# A table of one column has no delimiter, so its commas may be unquoted. No text holds this character.
_NO_DELIMITER = "\x1f"
HEADER_LINES = 50  # The header may come after a title, notes or Excel's "sep=;".
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel reads a CSV file in the machine's legacy encoding.
_LONGEST_CELL = 32_767  # Excel's, in UTF-16 units. It spills the rest over the following rows.
_ELISION, _KEPT_AT_EACH_END = " […] ", 8_000
_UNWRITABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Header:
    """The row that names a table's columns."""

    cells: list[str]
    delimiter: str  # A workbook has none.
    line: int  # Its last, as a cell may have several.

    def find(self, name: str) -> list[int]:
        """The columns of this name, or failing that those which differ from it in case or spacing."""
        exact = [index for index, cell in enumerate(self.cells) if cell == name]
        return exact or [index for index, cell in enumerate(self.cells) if _plain(cell) == _plain(name)]

    def index(self, name: str) -> int:
        if len(found := self.find(name)) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}; rename one")
        if not found:
            raise ValueError(f"no column is named {name!r}; the columns are {self}")
        return found[0]

    def is_overrun(self, cells: list[str], text_index: int) -> bool:
        """Whether a row shows that a delimiter in its text was not quoted."""
        width = max(index for index, name in enumerate(self.cells) if name.strip()) + 1
        # The rest of the text may land under a name, and push out only empty cells.
        is_shifted = len(cells) > len(self.cells) and re.match(r" +\S", cells[text_index + 1])
        return any(map(str.strip, cells[width:])) or bool(is_shifted and cells[text_index][:1] != " ")

    def __str__(self) -> str:
        return ", ".join(repr(cell.strip()[:40]) for cell in self.cells[:20] if cell.strip()) or "none"


def text_records(
    file: TextFile, column: str | None, id_column: str | None
) -> Iterator[tuple[int, dict[str, Any] | FormatError]]:
    """Each row's line, and its ``id`` and ``text`` or else what is wrong with it, streamed.

    The id is that of ``id_column``, or of a column named ``id``, or else the row's number from 1.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_CHARACTERS))
    lines = file.lines(MAX_DOCUMENT_CHARACTERS)
    head = list(islice(lines, HEADER_LINES))
    header = _find_header([line for _, line in head], column)
    rows = _rows(chain(head[header.line :], lines), header.delimiter)
    yield from row_records(file.source, header, rows, column, id_column)


def row_records(
    source: StrPath,
    header: Header,
    rows: Iterable[tuple[int, list[str] | str]],
    column: str | None,
    id_column: str | None,
) -> Iterator[tuple[int, dict[str, Any] | FormatError]]:
    """As ``text_records``, for the rows below a header. Each has its line, and its cells or else a fault."""
    with located(source, header.line or None):
        if column is None:
            raise ValueError(f"this is a table; choose its text with --column. The columns are {header}")
        text_index = header.index(column)
        id_index = header.index(id_column or "id") if id_column or header.find("id") else None
    has_warned = False
    filled = ((line, cells) for line, cells in rows if isinstance(cells, str) or any(map(str.strip, cells)))
    for number, (line, cells) in enumerate(filled, start=1):
        if isinstance(cells, str):
            yield line, FormatError(source, line, cells)
        elif header.delimiter and header.is_overrun(cells, text_index):
            cause = "this row has more cells than the header names; is a cell missing its quotes?"
            yield line, FormatError(source, line, cause)
        else:
            cells += [""] * (len(header.cells) - len(cells))
            if not cells[text_index].strip() and not has_warned:
                has_warned = True
                cause = "this row has no text; any such row gives an empty document"
                warnings.warn(f"{source}:{line}: {cause}", stacklevel=2)
            name = number if id_index is None else cells[id_index].strip()
            yield line, {"id": name, "text": cells[text_index]}


def _find_header(lines: list[str], column: str | None) -> Header:
    """The first possible header that names the column, or else the first that has several names."""
    rows = [row for delimiter in _DELIMITERS for row in _possible_headers(lines, delimiter)]
    rows.sort(key=lambda row: (row.line, -len(row.cells)))
    if named := [row for row in rows if column is not None and row.find(column)]:
        return next((row for row in named if column in [*map(str.strip, row.cells)]), named[0])
    several = (row for row in rows if sum(map(bool, row.cells)) > 1)
    return next(several, rows[0] if rows else Header([], _NO_DELIMITER, 0))


def _possible_headers(lines: list[str], delimiter: str) -> Iterator[Header]:
    """Rows below a title, or below a narrower row. Any other is data, even if a cell reads like a name."""
    reader, above = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    with suppress(csv.Error):
        for cells in reader:
            filled = sum(map(bool, cells))
            if filled > above or above == 1:
                yield Header(cells, delimiter if len(cells) > 1 else _NO_DELIMITER, reader.line_num)
            above = filled


def _rows(lines: Iterator[tuple[int, str]], delimiter: str) -> Iterator[tuple[int, list[str] | str]]:
    """Each row's first line, and its cells or else what is wrong with it."""
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def next_line() -> str | None:
        if entry := again.popleft() if again else next(lines, None):
            taken.append(entry)
        return entry and entry[1]

    while True:
        taken.clear()
        reader = csv.reader(iter(next_line, None), delimiter=delimiter, strict=True)
        try:
            cells: list[str] | str = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):  # What follows is the rest of that cell, so reading ends here.
                yield taken[0][0], f"a cell is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters"
                return
            if delimiter in ("\t", _NO_DELIMITER):
                # Many programs write TSV with no quoting, so a quote that opens no cell is text.
                again.extendleft(reversed(taken[1:]))
                cells = taken[0][1].rstrip("\r\n").split(delimiter)
            else:
                cells = (
                    f"a quote here is not closed at the end of its cell; left out up to line {taken[-1][0]}"
                )
        yield taken[0][0], cells


def _plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def format_table(
    document: Document, format_name: str, source: str | None = None, with_signals: bool | None = None
) -> str:
    """A line with the columns' names, and then the rows. Ids may repeat, so ``source`` can say more.

    ``with_signals`` fixes the columns, for documents that share a table.
    """
    if with_signals is None:
        with_signals = document.has_signals()
    elif not with_signals and any(document.signals()):
        warn_loss(document, "left out its signals, as the table began without any; write it to another")
    more_columns = {} if source is None else {"source": source}
    columns = [*RELATION_COLUMNS, *(SIGNAL_COLUMNS if with_signals else ()), *more_columns]
    rows = [{name: row.get(name) for name in columns} | more_columns for row in document.relation_table()]
    table = io.StringIO()
    delimiter = "," if format_name == "csv" else "\t"
    if format_name == "csv":
        table.write(_BYTE_ORDER_MARK)
        _fit_to_excel(document, rows)
    table.write(delimiter.join(columns) + "\n")
    # Quoting all text keeps a cell whole in a spreadsheet that splits at another delimiter.
    writer = csv.writer(table, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(starmap(_cell, row.items()) for row in rows)
    written, replaced = _UNWRITABLE.subn("\ufffd", table.getvalue())
    if replaced:
        warn_loss(document, "replaced control characters, which a table cannot hold, by U+FFFD")
    return written


def _fit_to_excel(document: Document, rows: list[dict[str, Any]]) -> None:
    too_long = [
        (row, column)
        for row in rows
        for column in ("left_text", "right_text")
        if len(row[column].encode("utf-16", "surrogatepass")) > 2 * _LONGEST_CELL
    ]
    for row, column in too_long:
        row[column] = row[column][:_KEPT_AT_EACH_END] + _ELISION + row[column][-_KEPT_AT_EACH_END:]
    if too_long:
        cause = f"left out the middle of {len(too_long)} text(s) too long for Excel; TSV keeps them whole"
        warn_loss(document, cause)


def _cell(column: str, value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text that begins like a formula."""
    if value is None or isinstance(value, int | float) or _NUMBER.fullmatch(text := str(value)):
        return value
    # An id's own apostrophe is doubled, so that taking one off always gives the id.
    return f"'{text}" if _FORMULA.match(text) or (column == "id" and text.startswith("'")) else text
