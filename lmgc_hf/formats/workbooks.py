"""A column of texts in an Excel workbook."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from lmgc_hf.errors import FormatError, located
from lmgc_hf.files import TextFile, read_bytes
from lmgc_hf.formats.extra import check_office_archive, library
from lmgc_hf.formats.tables import HEADER_LINES, Header, row_records

WORKBOOK = "xlsx"


def workbook_records(
    file: TextFile, column: str | None, id_column: str | None
) -> Iterator[tuple[int, dict[str, Any] | FormatError]]:
    """As ``text_records``, for the first visible sheet that has the column. A row's number is its line."""
    with located(file.source):
        sheet, header = _find_table(file, column)
        yield from row_records(
            file.source, header, islice(_rows(sheet), header.line, None), column, id_column
        )


def _find_table(file: TextFile, column: str | None) -> tuple[Any, Header]:
    """The first sheet and row that name the column, or else the first row that has several names."""
    openpyxl, data = library("openpyxl"), read_bytes(file.buffer, file.source)
    check_office_archive(data, WORKBOOK)
    with _reading():
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    rows = [
        (sheet, Header(cells, "", line))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
        for line, cells in islice(_rows(sheet), HEADER_LINES)
    ]
    rows.sort(key=lambda row: sum(map(bool, row[1].cells)) < 2)  # A title may read like the column's name.
    named = [(sheet, header) for sheet, header in rows if column is not None and header.find(column)]
    named = [row for row in named if row[0] is not named[0][0] or row is named[0]]
    if named[1:]:
        others = ", ".join(dict.fromkeys(repr(sheet.title) for sheet, _ in named[1:]))
        warnings.warn(f"{file.source}: read only the sheet {named[0][0].title!r}, not {others}", stacklevel=2)
    return (named or rows or [(None, Header([], "", 0))])[0]


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    unescape = library("openpyxl.utils.escape").unescape
    sheet.reset_dimensions()  # Some programs state a size that would cut the sheet short.
    rows = enumerate(sheet.iter_rows(values_only=True), start=1)
    while True:
        with _reading():
            line, cells = next(rows, (0, ()))
        if not line:
            return
        yield line, ["" if cell is None else unescape(str(cell)) for cell in cells]


@contextmanager
def _reading() -> Iterator[None]:
    """openpyxl warns of styles that it does not know, and passes on whatever its parts raise."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise ValueError(f"is damaged, or is not xlsx: {error}") from None
