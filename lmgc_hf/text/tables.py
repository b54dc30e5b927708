"""A table of figures, as aligned text or as Markdown."""

import textwrap
from dataclasses import dataclass, field

from lmgc_hf.text.markdown import escape_markdown, table
from lmgc_hf.text.printable import printable


@dataclass
class Table:
    """The first ``name_columns`` columns hold names, and the others figures."""

    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    note: str = ""
    name_columns: int = 1

    def to_text(self) -> str:
        """The title, aligned columns and the note."""
        rows = [list(map(printable, row)) for row in (self.header, *self.rows)]
        for row in rows:  # A figure keeps its place whether or not a mark follows it.
            figures = row[self.name_columns :]
            row[self.name_columns :] = [cell if cell.endswith(("†", "‡")) else cell + " " for cell in figures]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligners = [str.ljust] * self.name_columns + [str.rjust] * (len(widths) - self.name_columns)
        lines = [
            "  ".join(map(lambda align, *cell: align(*cell), aligners, row, widths)).rstrip() for row in rows
        ]
        return "\n".join([printable(self.title), *lines, *textwrap.wrap(printable(self.note), 100)])

    def to_markdown(self) -> str:
        """A heading, the table and its note."""
        header, *rows = (list(map(escape_markdown, row)) for row in (self.header, *self.rows))
        body = table(header, rows, len(header) - self.name_columns)
        blocks = f"## {escape_markdown(self.title)}", body, escape_markdown(self.note)
        return "\n\n".join(filter(None, blocks))
