"""Markdown in which the user's names, labels and settings stay text."""

import re
from collections.abc import Iterable, Sequence

from lmgc_hf.text.printable import printable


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
