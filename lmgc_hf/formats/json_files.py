"""JSON and JSON Lines. Either is written as one line a document."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lmgc_hf.document import Document
from lmgc_hf.errors import FormatError, located
from lmgc_hf.files import StrPath, TextFile, count_line_ends
from lmgc_hf.formats.losses import warn_loss
from lmgc_hf.limits import MAX_JSON_VALUES, check_document_size

_SURROGATE = re.compile(r"[\ud800-\udfff]")
# JSON allows these raw, but str.splitlines and some editors break a line at them.
_LINE_BREAKING = re.compile(r"[\x7f-\x9f\u2028\u2029]")
# What leads to the next record, outside a list and inside one. The group matches if that one is inside.
_OUTSIDE = re.compile(r"\s*(?:\[\s*\]\s*)*(\[\s*)?")
_INSIDE = re.compile(r"\s*(?:(,\s*)|\]\s*(?:\[\s*\]\s*)*(\[\s*)?)")
_BLOCK = 1 << 16
_LONGEST_TOKEN = len(r"\ud83d\ude00")


def format_json(document: Document) -> str:
    """One line, in the form of a result."""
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


def line_records(file: TextFile) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    for number, line in file.lines():
        if line.strip():
            yield number, line_value(line, file.source, number)


def line_value(line: str, source: StrPath, number: int) -> Any:
    """The value of one line of JSON Lines."""
    with located(source, number):
        _check_size(line)
        try:
            return json.loads(line.strip())
        except (ValueError, RecursionError) as error:
            raise ValueError(_fault(error)) from None


def json_records(file: TextFile) -> Iterator[tuple[int, Any]]:
    """Each value with its line. The file holds one value, a list of them, or one after another.

    ``json.load`` would hold a whole list in memory, and tell no lines.
    """
    text, done, line, lead = "", 0, 1, _OUTSIDE
    while True:
        gap = lead.match(text, done)
        try:
            if not gap:
                raise json.JSONDecodeError(
                    "Expecting ',' or ']'", text, len(text) - len(text[done:].lstrip())
                )
            value, end = json.JSONDecoder().raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            rest = text[done:]
            with located(file.source, line):
                _check_size(rest)
            may_be_cut = error.pos > len(text) - _LONGEST_TOKEN or "Unterminated" in error.msg
            # Growing by half keeps the retries linear.
            if may_be_cut and (more := file.take(_BLOCK + len(rest) // 2, line + count_line_ends(rest))):
                text, done = rest + more, 0
                continue
            if gap and not gap.lastindex and gap.end() == len(text):
                return
            line += count_line_ends(text[done : error.pos])
            raise FormatError(file.source, line, _fault(error)) from None
        except (ValueError, RecursionError) as error:
            raise FormatError(file.source, line, _fault(error)) from None
        line += count_line_ends(gap[0])
        with located(file.source, line):
            _check_size(record := text[gap.end() : end])
        yield line, value
        done, line, lead = end, line + count_line_ends(record), _INSIDE if gap.lastindex else _OUTSIDE


def _fault(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "this JSON nests too deeply or has a huge number"
    found = error.doc[error.pos : error.pos + 30]
    return f"not JSON: {error.msg.removesuffix(' at')} at {repr(found) if found else 'the end'}"


def _check_size(record: str) -> None:
    """Before decoding, since a value takes far more memory than its text. Commas stand for the values."""
    check_document_size(0, stored=len(record))
    if len(record) > MAX_JSON_VALUES and record.count(",") > MAX_JSON_VALUES:
        raise ValueError(f"this record is over the limit of {MAX_JSON_VALUES:,} values; split it")
