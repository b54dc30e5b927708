"""A table of figures, as aligned text or as Markdown."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, field

from lmgc_hf.printable import printable


@dataclass
class Table:
    """The first ``name_columns`` columns hold names, and the others figures."""

    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    note: str = ""
    name_columns: int = 1

    def to_text(self) -> str:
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
        rule = ["---"] * self.name_columns + ["---:"] * (len(self.header) - self.name_columns)
        header, *rows = (list(map(escape_markdown, row)) for row in (self.header, *self.rows))
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        blocks = f"## {escape_markdown(self.title)}", "\n".join(lines), escape_markdown(self.note)
        return "\n\n".join(filter(None, blocks))


def escape_markdown(text: str) -> str:
    """Names of systems, genres and labels are the user's, and must never turn into markup."""
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))
