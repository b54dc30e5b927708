"""JSON and JSON Lines. Either is written as one line a document."""

import json
import re
from collections.abc import Iterable, Iterator
from io import BufferedReader
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.errors import FormatError, located
from lmgc_hf.files import OnError, StrPath, TextFile, count_line_ends
from lmgc_hf.formats.losses import warn_loss
from lmgc_hf.limits import MAX_JSON_VALUES, MAX_RECORD_CHARACTERS, check_document_size

_SURROGATE = re.compile(r"[\ud800-\udfff]")
# JSON allows these raw, but str.splitlines and some editors break a line at them.
_LINE_BREAKING = re.compile(r"[\x7f-\x9f\u2028\u2029]")
_VISIBLE = re.compile(r"\S")
_LONGEST_TOKEN = len(r"\ud83d\ude00")


def format_json(document: Document) -> str:
    """One line, in the form of a result."""
    if any(len(node.children) > 2 for node in document.nodes()):
        warn_loss(document, "JSON holds binary trees, so nodes with more than two children were binarised")
    line, replaced = _SURROGATE.subn(
        "\ufffd", json.dumps(document.to_dict(), ensure_ascii=False, default=str)
    )
    if replaced:
        warn_loss(document, "replaced lone surrogates, which UTF-8 cannot hold, by U+FFFD")
    return _LINE_BREAKING.sub(lambda found: f"\\u{ord(found.group()):04x}", line) + "\n"


def result_document(record: Any) -> Document:
    """The document of a stored result, unless it is too long."""
    if isinstance(record, dict) and isinstance(record.get("text"), str):
        check_document_size(len(record["text"]))
    return Document.from_dict(record)


def document_at(record: Any, source: StrPath, line: int) -> Document:
    """The document of a record, or an error at its line."""
    with located(source, line):
        return result_document(record)


def json_lines_records(file: BufferedReader, source: StrPath) -> Iterator[tuple[int, Any]]:
    """Each line's number and value, streamed."""
    return line_records(TextFile(file, source).lines(), source)


def line_records(
    lines: Iterable[tuple[int, str]], source: StrPath, on_error: OnError | None = None
) -> Iterator[tuple[int, Any]]:
    """The value of each numbered line. With ``on_error``, a line that is not JSON is passed over."""
    for number, line in lines:
        if not (first := _VISIBLE.search(line)):
            continue
        try:
            value = _line_value(line, first.start(), source, number)
        except FormatError as error:
            if on_error is None:
                raise
            on_error(error)
        else:
            yield number, value


def _line_value(line: str, start: int, source: StrPath, number: int) -> Any:
    with located(source, number):
        _check_size(line)
        try:
            value, end = _decode(line, start)
        except _NotJSON as error:
            raise error.at(source, number, error.position) from None
        if line[end:].strip():
            raise ValueError("not JSON Lines: more follows the line's first value")
    return value


def json_records(file: TextFile) -> Iterator[tuple[int, Any]]:
    """Each value with its line, streamed. The file holds one value, a list of them, or one after another."""
    stream = _Stream(file)
    while stream.peek():
        if not stream.take("["):
            yield stream.value()
        elif not stream.take("]"):
            yield stream.value()
            while stream.take(","):
                yield stream.value()
            if not stream.take("]"):
                raise FormatError(file.source, stream.line, "not JSON: expected ',' or ']' after a record")


class _Stream:
    """A window on a JSON file that grows until it holds the next value."""

    def __init__(self, file: TextFile) -> None:
        self.source, self.blocks = file.source, file.blocks()
        self.text, self.position, self.line = "", 0, 1
        self.column = 0  # Of the window's start.

    def peek(self) -> str:
        """The next visible character, or none at the end."""
        while not (found := _VISIBLE.search(self.text, self.position)):
            self._advance(len(self.text))
            if not self._grow():
                return ""
        self._advance(found.start())
        return found.group()

    def take(self, character: str) -> bool:
        is_next = self.peek() == character
        self.position += is_next
        return is_next

    def value(self) -> tuple[int, Any]:
        """The next value and its line."""
        self.peek()
        line = self.line
        while True:
            try:
                with located(self.source, line):
                    value, end = _decode(self.text, self.position)
            except _NotJSON as error:
                if error.may_be_cut and self._grow():
                    continue
                self._advance(error.position)
                raise error.at(self.source, self.line, self._column()) from None
            self._advance(end)
            return line, value

    def _advance(self, position: int) -> None:
        self.line += count_line_ends(self.text[self.position : position])
        self.position = position

    def _column(self) -> int:
        line_end = max(self.text.rfind(end, 0, self.position) for end in "\r\n")
        return self.position - line_end - 1 + (self.column if line_end < 0 else 0)

    def _grow(self) -> bool:
        """Keep what is unread, and add half as much again, so retries stay linear. False at the end."""
        pieces = [self.text[self.position :]]
        with located(self.source, self.line):
            _check_size(pieces[0])
        size = kept = len(pieces[0])
        for block in self.blocks:
            pieces.append(block)
            if (size := size + len(block)) > min(1.5 * kept, MAX_RECORD_CHARACTERS):
                break
        if size > kept:
            self.column, self.position = self._column(), 0
            self.text = "".join(pieces)
        return size > kept


class _NotJSON(Exception):
    def __init__(self, error: json.JSONDecodeError) -> None:
        self.message, self.position = error.msg.removesuffix(" at"), error.pos
        self.may_be_cut = error.pos > len(error.doc) - _LONGEST_TOKEN or "Unterminated" in error.msg

    def at(self, source: StrPath, line: int, column: int) -> FormatError:
        return FormatError(source, line, f"not JSON: {self.message} at column {column + 1}")


def _decode(text: str, position: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder().raw_decode(text, position)
    except json.JSONDecodeError as error:
        raise _NotJSON(error) from None
    except (RecursionError, ValueError):
        raise ValueError("this JSON nests too deeply or has a huge number") from None


def _check_size(record: str) -> None:
    """Before decoding, since a value takes far more memory than its text. Commas stand for the values."""
    check_document_size(0, stored=len(record))
    if len(record) > MAX_JSON_VALUES and record.count(",") > MAX_JSON_VALUES:
        raise ValueError(f"this record is over the limit of {MAX_JSON_VALUES:,} values; split it")
