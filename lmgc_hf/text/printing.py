"""Printing users' text so that it stays text: on one line, in Markdown, and in tables."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

_SPACES = re.compile(r"\s+")
_LAYOUT = re.compile(r"[\t-\r\x1c-\x1f\x85\u2028\u2029]")
_CONTROL_SPACE = re.compile(r"[\x0b\x0c\x1c-\x1f\x85]")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    """The text with a single space in place of each line break or tab and the spaces around it."""
    return _SPACES.sub(lambda run: " " if _LAYOUT.search(run.group()) else run.group(), text).strip()


def unprintable(text: str) -> list[str]:
    """The characters that ``printable`` replaces, other than tabs and line ends."""
    return _CONTROL_SPACE.findall(text) + _UNWRITABLE.findall(one_line(text))


def printable(text: str) -> str:
    """One line that XML, a table cell and a terminal can all hold: control characters become U+FFFD."""
    return _UNWRITABLE.sub("\ufffd", one_line(text))


def code(value: object) -> str:
    """A code span that shows the value as it is."""
    text = "".join(character if character.isprintable() else " " for character in str(value))
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"{fence}{text}{fence}"


def code_block(language: str, text: str) -> str:
    """A fenced block that the text cannot close."""
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], figure_columns: int = 0) -> str:
    """A table of cells that are Markdown already. The last ``figure_columns`` are aligned to the right."""
    rule = ["---"] * (len(header) - figure_columns) + ["---:"] * figure_columns
    lines = ([cell.replace("|", "\\|") for cell in line] for line in (header, rule, *rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escape_markdown(text: str) -> str:
    """Names of systems, genres and labels are the user's, and must never turn into markup."""
    return re.sub(r"[\\`*_\[\]<>&~$#]", r"\\\g<0>", printable(text))


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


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
