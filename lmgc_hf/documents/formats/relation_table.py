"""A table with a row for each relation, as dicts and as CSV or TSV."""

import csv
import io
import re
from typing import Any

from lmgc_hf.core.document import DocumentData
from lmgc_hf.core.trees import binarize
from lmgc_hf.text.printable import warn_loss

COLUMNS = (
    *("id", "label", "nuclearity", "score", "left_text", "right_text"),
    *("left_start", "left_end", "right_start", "right_end"),
)
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_UNWRITABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")


def relation_rows(document: DocumentData) -> list[dict[str, Any]]:
    """The relations of the binary trees, parents first. Offsets count characters of the text."""
    text, edus, rows = document.text, document.edus, []
    for root in document.roots:
        for relation in binarize(root):
            left, right = ((edus[half.start].start, edus[half.end - 1].end) for half in relation.children())
            about = document.id, relation.label, relation.nuclearity, relation.score
            values = *about, text[slice(*left)], text[slice(*right)], *left, *right
            rows.append(dict(zip(COLUMNS, values, strict=True)))
    return rows


def format_table(document: DocumentData, delimiter: str) -> str:
    """A line with the columns' names, and then the rows."""
    table = io.StringIO()
    table.write(delimiter.join(COLUMNS) + "\n")
    # Quoting all text keeps a cell whole in a spreadsheet that splits at another delimiter.
    writer = csv.writer(table, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_cell, row.values()) for row in relation_rows(document))
    written, replaced = _UNWRITABLE.subn("\ufffd", table.getvalue())
    if replaced:
        warn_loss(document, "replaced control characters, which a table cannot hold, by U+FFFD")
    return written


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text that begins like a formula."""
    if value is None or isinstance(value, int | float):
        return value
    return f"'{value}" if _FORMULA.match(str(value)) else str(value)
