"""JSON and JSON Lines. Either is written as one line a document."""

import json
import re
from collections.abc import Callable, Iterator
from io import BufferedReader
from typing import Any

from lmgc_hf.core.document import DocumentData
from lmgc_hf.core.records import from_record, to_record
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, decode_text, read_bytes, read_lines, split_lines
from lmgc_hf.text.printable import warn_loss

_SURROGATE = re.compile(r"[\ud800-\udfff]")
# JSON allows these raw, but str.splitlines and some editors break a line at them.
_LINE_BREAKING = re.compile(r"[\x7f-\x9f\u2028\u2029]")
_VISIBLE = re.compile(r"\S")


def format_json(document: DocumentData) -> str:
    """One line, in the form of a result."""
    if any(len(node.children) > 2 for node in document.nodes()):
        warn_loss(document, "JSON holds binary trees, so nodes with more than two children were binarised")
    line, replaced = _SURROGATE.subn("\ufffd", json.dumps(to_record(document), ensure_ascii=False))
    if replaced:
        warn_loss(document, "replaced lone surrogates, which UTF-8 cannot hold, by U+FFFD")
    return _LINE_BREAKING.sub(lambda found: f"\\u{ord(found.group()):04x}", line) + "\n"


def document_at(record: Any, source: StrPath, line: int) -> DocumentData:
    """The document of a record, or an error at its line."""
    try:
        return from_record(record)
    except ValueError as error:
        raise FormatError(source, line, str(error)) from None


def json_records(file: BufferedReader, source: StrPath) -> Iterator[tuple[int, Any]]:
    """Each value with its line. The file holds one value, a list of them, or one after another."""
    text = "\n".join(split_lines(decode_text(read_bytes(file, source), source)))
    position, line = 0, 1
    while first := _VISIBLE.search(text, position):
        line += text.count("\n", position, first.start())
        value, position = _decode(text, first.start(), source, first_line=1)
        for record in value if isinstance(value, list) else [value]:
            yield line, record
        line += text.count("\n", first.start(), position)


def json_lines_records(
    file: BufferedReader, source: StrPath, on_error: Callable[[FormatError], None] | None = None
) -> Iterator[tuple[int, Any]]:
    """Each line's number and value, streamed. With ``on_error``, a line that is not JSON is passed over."""
    for number, line in enumerate(read_lines(file, source, on_error), start=1):
        if not (line := line.strip()):
            continue
        try:
            value, end = _decode(line, 0, source, first_line=number)
            if end < len(line):
                raise FormatError(source, number, "not JSON Lines: more follows the line's first value")
        except FormatError as error:
            if on_error is None:
                raise
            on_error(error)
        else:
            yield number, value


def _decode(text: str, position: int, source: StrPath, first_line: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder().raw_decode(text, position)
    except json.JSONDecodeError as error:
        cause = f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        raise FormatError(source, first_line + error.lineno - 1, cause) from None
    except (RecursionError, ValueError):
        raise FormatError(source, first_line, "this JSON nests too deeply or has a huge number") from None
