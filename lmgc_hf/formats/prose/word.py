"""A word processor's files, docx and RTF, from anydoc's model of a document."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lmgc_hf.files import TextFile, read_bytes
from lmgc_hf.formats.extra import check_office_archive, library
from lmgc_hf.formats.prose.passages import Passage, code, heading, list_item, paragraph, quotation, table
from lmgc_hf.limits import check_document_size

# An escaped character is matched too, so that it is passed over.
_RTF_STRIKING = re.compile(rb"\\[\\{}]|\\(?:(strike|striked)|(deleted|v))(?![a-zA-Z])")


def read_docx(file: TextFile) -> list[Passage]:
    """The body as it reads with its tracked changes accepted, and then the notes."""
    data = read_bytes(file.buffer, file.source)
    check_office_archive(data, "docx")
    return _read(data, "docx")


def read_rtf(file: TextFile) -> list[Passage]:
    """As ``read_docx``."""
    data = read_bytes(file.buffer, file.source).strip(b"\0\t\r\n ")
    check_document_size(0, stored=len(data))
    if not data.endswith(b"}"):
        raise ValueError("is cut short, or is not RTF")
    # anydoc keeps deleted and hidden text, but reports struck text. So they trade places.
    respelled = _RTF_STRIKING.sub(
        lambda word: rb"\ul" if word[1] else rb"\strike" if word[2] else word[0], data
    )
    return _read(respelled, "rtf")


def _read(data: bytes, format_name: str) -> list[Passage]:
    anydoc = library("anydoc")
    try:
        document = anydoc.to_document(data, format_name)
    except anydoc.ResourceLimitError as error:
        raise ValueError(f"is over a limit of size or nesting; split it ({error})") from None
    except anydoc.ConvertError as error:
        raise ValueError(f"is damaged, or is not {format_name} ({error})") from None
    blocks = [*document.blocks, *(block for note in document.notes for block in note.blocks)]
    return _passages(blocks, keeps_struck=format_name != "rtf")


def _passages(blocks: Iterable[Any], keeps_struck: bool) -> list[Passage]:
    found = []
    for block in blocks:
        match block.kind:
            case "paragraph":
                found += paragraph(_runs(block.content, keeps_struck))
            case "heading":
                found += heading(paragraph(_runs(block.content, keeps_struck)), block.level)
            case "list":
                is_numbered = block.list.marker != "bullet"
                for number, item in enumerate(block.list.items, start=block.list.start):
                    marker = (item.marker_label or _count(number, block.list.marker)) if is_numbered else "-"
                    found += list_item(_passages(item.blocks, keeps_struck), marker)
            case "table":
                found += table(
                    [_passages(slot.cell.blocks, keeps_struck) if slot.cell else [] for slot in row]
                    for row in block.table.grid
                )
            case "block_quote":
                found += quotation(_passages(block.blocks, keeps_struck))
            case "code_block" | "math":
                found += code(block.text)
    return found


def _count(number: int, style: str) -> str:
    if style.endswith("alpha") and 1 <= number <= 26:
        return chr(ord("A" if style.startswith("upper") else "a") + number - 1) + "."
    return f"{number}."


def _runs(inlines: Iterable[Any], keeps_struck: bool) -> Iterator[tuple[str, bool]]:
    for inline in inlines:
        if inline.kind == "link":
            yield from _runs(inline.content, keeps_struck)
        elif inline.kind == "line_break":
            yield "\n", False
        elif inline.kind == "math":
            yield inline.text, False
        elif inline.kind == "text" and (keeps_struck or not inline.style.strike):
            yield inline.text, inline.style.bold
