"""A table with a row for each relation, as CSV or TSV."""

import csv
import io
import re
from itertools import starmap
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.document.document import RELATION_COLUMNS
from lmgc_hf.formats.losses import warn_loss

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel reads a CSV file in the machine's legacy encoding.
_LONGEST_CELL = 32_767  # Excel's, in UTF-16 units. It spills the rest over the following rows.
_ELISION, _KEPT_AT_EACH_END = " […] ", 8_000
_UNWRITABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")


def format_table(document: Document, format_name: str, source: str | None = None) -> str:
    """A line with the columns' names, and then the rows. Ids may repeat, so ``source`` can say more."""
    more_columns = {} if source is None else {"source": source}
    rows, table = [row | more_columns for row in document.relation_table()], io.StringIO()
    delimiter = "," if format_name == "csv" else "\t"
    if format_name == "csv":
        table.write(_BYTE_ORDER_MARK)
        _fit_to_excel(document, rows)
    table.write(delimiter.join([*RELATION_COLUMNS, *more_columns]) + "\n")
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
