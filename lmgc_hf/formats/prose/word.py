"""A word processor's files, docx and RTF, from anydoc's model of a document."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import Any
from xml.parsers import expat

from lmgc_hf.files import TextFile, read_bytes
from lmgc_hf.formats.extra import check_office_archive, library
from lmgc_hf.formats.prose.passages import Passage, code, heading, list_item, paragraph, quotation, table
from lmgc_hf.limits import check_document_size

# anydoc keeps hidden text, and in RTF deleted text, but it reports struck text. So they trade places.
_DOCX_STRIKING = re.compile(rb"(</?\w+:)(?:(d?strike)|vanish)\b")
_DOCX_HYPHEN = re.compile(rb"<(\w+:)noBreakHyphen\s*/>")  # It would drop this one.
# An escaped character is matched too, so that it is passed over.
_RTF_STRIKING = re.compile(rb"\\[\\{}]|\\(?:(strike|striked)|(deleted|v))(?![a-zA-Z])")


def read_docx(file: TextFile) -> list[Passage]:
    """The body as it reads with its tracked changes accepted, and then the notes."""
    data = read_bytes(file.buffer, file.source)
    check_office_archive(data, "docx")
    repacked = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(repacked, "w") as copy:
            for name in dict.fromkeys(archive.namelist()):
                if name.endswith((".xml", ".rels")):
                    copy.writestr(name, _respelled(archive.read(name), name))
    except (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, OSError, RuntimeError) as error:
        raise ValueError(f"is damaged, or is not docx ({error})") from None
    return _read(repacked.getvalue(), "docx")


def _respelled(part: bytes, name: str) -> bytes:
    if not (part and name.startswith("word/")):
        return part
    expat.ParserCreate().Parse(part, True)  # anydoc would read up to a fault, and say nothing.
    part = _DOCX_STRIKING.sub(lambda tag: tag[1] + (b"shadow" if tag[2] else b"strike"), part)
    return _DOCX_HYPHEN.sub(rb"<\1t>-</\1t>", part)


def read_rtf(file: TextFile) -> list[Passage]:
    """As ``read_docx``."""
    data = read_bytes(file.buffer, file.source).strip(b"\0\t\r\n ")
    check_document_size(0, stored=len(data))
    if not data.endswith(b"}"):
        raise ValueError("is cut short, or is not RTF")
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
    return _passages(blocks)


def _passages(blocks: Iterable[Any]) -> list[Passage]:
    found = []
    for block in blocks:
        match block.kind:
            case "paragraph":
                found += paragraph(_runs(block.content))
            case "heading":
                found += heading(paragraph(_runs(block.content)), block.level)
            case "list":
                is_numbered = block.list.marker != "bullet"
                for number, item in enumerate(block.list.items, start=block.list.start):
                    marker = (item.marker_label or _count(number, block.list.marker)) if is_numbered else "-"
                    found += list_item(_passages(item.blocks), marker)
            case "table":
                found += table(
                    [_passages(slot.cell.blocks) if slot.cell else [] for slot in row]
                    for row in block.table.grid
                )
            case "block_quote":
                found += quotation(_passages(block.blocks))
            case "code_block" | "math":
                found += code(block.text)
    return found


def _count(number: int, style: str) -> str:
    if style.endswith("alpha") and 1 <= number <= 26:
        return chr(ord("A" if style.startswith("upper") else "a") + number - 1) + "."
    return f"{number}."


def _runs(inlines: Iterable[Any]) -> Iterator[tuple[str, bool]]:
    for inline in inlines:
        if inline.kind == "link":
            yield from _runs(inline.content)
        elif inline.kind == "line_break":
            yield "\n", False
        elif inline.kind == "math":
            yield inline.text, False
        elif inline.kind == "text" and not inline.style.strike:
            yield inline.text, inline.style.bold
