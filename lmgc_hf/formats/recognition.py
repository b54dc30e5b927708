"""Telling a file's format from its suffix, or from how it begins."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, TextFile

_OPENINGS = {
    "jsonl": r'\{ *".*\}[ \t]*(?:[\r\n]|\Z)|\{".{1000}',
    "json": r'\[?\s*\{\s*"',
    "rs3": r"(?:<[?!][^>]*>\s*)*<(?:\w+:)?rst[\s>]",
    "dis": r"\(\s*Root\s*\(",
    "html": r"(?i)(?:<[?!][^>]*>\s*)*?<(?:!doctype\s+html|html|head|body)[\s>]",
    "xml": r"<\?xml\s",
    "rtf": r"\{\\rtf\d",
    "pdf": r"%PDF-\d\.\d\s*[\r\n%]",
    "vtt": r"WEBVTT(?:[ \t].*)?[\r\n]",
    "srt": r"\d+\s*[\r\n]\d\d?:\d\d:\d\d,\d+ *-->",
}
_OTHER_SUFFIXES = {"ndjson": "jsonl", "htm": "html", "xhtml": "html"}
# Documents that hold prose, but are not made of it.
_NOT_PROSE = (
    *("html", "xml"),
    *("doc", "docx", "epub", "odt", "pdf", "pptx", "rtf"),
    *("ods", "xls", "xlsx"),
)


def suffix_format(path: StrPath) -> str:
    """The suffix as a format's name, which may be that of no format."""
    name = Path(path).suffix.lower().removeprefix(".")
    return _OTHER_SUFFIXES.get(name, name)


def pick_files(folder: StrPath, files: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """Those of a folder's files that have one of the suffixes, in order. There must be some."""
    if not (picked := sorted(file for file in files if suffix_format(file) in suffixes)):
        raise FormatError(folder, None, f"has no file that ends in .{', .'.join(filter(None, suffixes))}")
    return picked


def named_format(file: TextFile) -> str:
    """The format of the file's suffix. A .jsonl file often holds a list, or indented JSON."""
    suffix = suffix_format(file.source)
    return "json" if suffix == "jsonl" and re.match(r"\s*(?:\[\s*\{|\{\s*\n)", file.opening) else suffix


def opening_format(opening: str) -> str | None:
    """The format that begins like this, which may be one that cannot be read."""
    return next((name for name, pattern in _OPENINGS.items() if re.match(pattern, opening.lstrip())), None)


def check_prose(file: TextFile, advice: str) -> None:
    """Refuse a file whose suffix or opening shows that it is not plain text."""
    suffix = suffix_format(file.source)
    if kind := suffix if suffix in _NOT_PROSE else opening_format(file.opening):
        raise FormatError(file.source, None, f"this is {kind.upper()}, not plain text; {advice}")
