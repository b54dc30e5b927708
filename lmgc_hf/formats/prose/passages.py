"""What the readers of prose have in common: a file's passages, put together as one text with its blocks.

Lists, tables and code are spelled as in Markdown, so that the models read the same words in every format.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from lmgc_hf.document import Document
from lmgc_hf.limits import check_document_size
from lmgc_hf.text.blocks import Block, find_blocks, is_title
from lmgc_hf.text.printing import code_block

_INVISIBLE = re.compile("[\xad\ufeff]|^[\\s\u200b]+$")  # Soft hyphens, and what keeps an empty line open.
_LONGEST_CELL = 400  # A table with more in a cell arranges prose, and is not data.


@dataclass(frozen=True)
class Passage:
    """A block before it has a place. ``kind`` and ``level`` are those of ``Block``."""

    text: str
    kind: str = "paragraph"
    level: int = 0
    is_bold: bool = False


def paragraph(runs: Iterable[tuple[str, bool]]) -> list[Passage]:
    """From pieces of text, each with whether it is bold. Two line ends in a row start another paragraph."""
    runs = list(runs)
    is_bold = all(bold for text, bold in runs if text.strip())
    written = "".join(text for text, _ in runs)
    lines = "\n".join(" ".join(_INVISIBLE.sub("", line).split()) for line in written.split("\n"))
    return [Passage(text.strip(), is_bold=is_bold) for text in lines.split("\n\n") if text.strip()]


def heading(content: Sequence[Passage], level: int) -> list[Passage]:
    """One line, or nothing for a heading without text."""
    return [Passage(_one_line(content), "heading", min(level, 6))] if content else []


def code(text: str) -> list[Passage]:
    """Between fences."""
    return [Passage(code_block("", text.strip("\r\n")), "code")] if text.strip() else []


def list_item(content: Sequence[Passage], marker: str) -> list[Passage]:
    """The content one level deeper, with the marker before its first paragraph."""
    items = list(map(_deeper, content))
    if items and items[0].kind == "paragraph":
        items[0] = Passage(f"{marker} {items[0].text}", "list_item", items[0].level)
    return items


def quotation(content: Sequence[Passage]) -> list[Passage]:
    """The content one level deeper."""
    return [
        _deeper(replace(each, kind="quotation") if each.kind == "paragraph" else each) for each in content
    ]


def table(rows: Iterable[Sequence[Sequence[Passage]]]) -> list[Passage]:
    """From the content of each cell. A table that only arranges a page gives that content as it is."""
    filled = [row for row in rows if any(row)]
    content = list(chain.from_iterable(chain.from_iterable(filled)))
    cells = [[_one_line(cell) for cell in row] for row in filled]
    if (
        all(sum(map(bool, row)) < 2 for row in cells)
        or any(each.kind in ("heading", "table_row", "code") for each in content)
        or max(map(len, chain.from_iterable(cells))) > _LONGEST_CELL
    ):
        return content
    lines = [f"| {' | '.join(row)} |" for row in cells]
    lines.insert(1, "|---" * len(cells[0]) + "|")
    return [Passage(line, "table_row") for line in lines]


def _deeper(passage: Passage) -> Passage:
    return passage if passage.kind == "heading" else replace(passage, level=passage.level + 1)


def _one_line(content: Sequence[Passage]) -> str:
    return " ".join(word for each in content for word in each.text.split())


def laid_out(passages: Iterable[Passage]) -> Document:
    """A blank line stands between passages, and a line end between the items of a list or table."""
    pieces: list[str] = []
    placed, size, last_kind = [], 0, ""
    for passage in passages:
        is_tight = passage.kind == last_kind and last_kind in ("list_item", "table_row")
        indent = "  " * (passage.level - 1) if passage.kind == "list_item" else ""
        pieces.append(("" if not pieces else "\n" if is_tight else "\n\n") + indent + passage.text)
        size, last_kind = size + len(pieces[-1]), passage.kind
        placed.append((Block(size - len(passage.text), size, passage.kind, passage.level), passage))
        check_document_size(size, len(placed))
    text = "".join(pieces)
    return Document(text=text, blocks=list(_with_typed_layout(text, placed)), stores_blocks=True)


def _with_typed_layout(text: str, placed: Sequence[tuple[Block, Passage]]) -> Iterator[Block]:
    """People also type their bullets, speakers and titles, and those are found as in plain text."""
    has_headings = any(block.kind == "heading" for block, _ in placed)
    kinds = {"paragraph", "list_item", "turn", *(() if has_headings else ["heading"])}
    found = {block.start: block for block in find_blocks(text)}
    for block, passage in placed:
        if block.kind != "paragraph" or block.level:
            yield block
        elif passage.is_bold and is_title(passage.text) and block is not placed[-1][0]:
            yield replace(block, kind="heading", level=6 if has_headings else 1)
        else:
            parts, start = [], block.start
            while start < block.end and start in found:
                parts.append(found[start])
                start = parts[-1].end + 1
            if start != block.end + 1:
                parts = [block]
            yield from (part if part.kind in kinds else Block(part.start, part.end) for part in parts)
