"""The formats by name and suffix, and reading and writing through them."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BufferedReader
from pathlib import Path

from lmgc_hf.core.document import DocumentData, from_edu_texts
from lmgc_hf.documents.formats.dis import format_dis, parse_dis
from lmgc_hf.documents.formats.disrpt import format_disrpt, read_disrpt, warn_if_columns
from lmgc_hf.documents.formats.edu_lines import format_edu_lines, read_edu_lines
from lmgc_hf.documents.formats.json_files import document_at, format_json, json_lines_records, json_records
from lmgc_hf.documents.formats.rs3_reader import read_rs3
from lmgc_hf.documents.formats.rs3_writer import format_rs3
from lmgc_hf.documents.formats.rsd import format_rsd, read_rsd
from lmgc_hf.documents.formats.terminal import format_tree
from lmgc_hf.documents.pictures.pages import format_html, format_svg
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, decode_text, read_bytes, read_lines
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS
from lmgc_hf.text.printable import warn_loss


@dataclass(frozen=True)
class Writer:
    """An output format, and what it can hold."""

    render: Callable[[DocumentData], str]
    holds_many: bool = False
    holds_trees: bool = True
    is_view: bool = False  # Made to be looked at, so nobody expects it to hold everything.


WRITERS = {
    "tree": Writer(format_tree, holds_many=True, is_view=True),
    "json": Writer(format_json, holds_many=True),
    "jsonl": Writer(format_json, holds_many=True),
    "rs3": Writer(format_rs3),
    "dis": Writer(format_dis),
    "rsd": Writer(format_rsd),
    "edus": Writer(format_edu_lines, holds_many=True, holds_trees=False),
    "conllu": Writer(partial(format_disrpt, format_name="conllu"), holds_many=True, holds_trees=False),
    "tok": Writer(partial(format_disrpt, format_name="tok"), holds_many=True, holds_trees=False),
    "svg": Writer(format_svg, is_view=True),
    "html": Writer(format_html, is_view=True),
}
READABLE = ("json", "jsonl", "rs3", "rs4", "dis", "rsd", "edus", "conllu", "tok")


def suffix_format(path: StrPath) -> str:
    """The suffix as a format's name, which may be that of no format."""
    name = Path(path).suffix.lower().removeprefix(".")
    return "jsonl" if name == "ndjson" else name


def render(document: DocumentData, format_name: str) -> str:
    """The document in a format, with a warning for what is lost."""
    if format_name not in WRITERS:
        raise ValueError(f"cannot write the format {format_name!r}; choose one of {', '.join(WRITERS)}")
    writer = WRITERS[format_name]
    if not writer.is_view:
        if document._unread:
            warn_loss(document, f"left out the source file's {', '.join(document._unread)}")
        warn_if_columns(document, format_name)
    return writer.render(document)


def read_documents(file: BufferedReader, source: StrPath, format_name: str) -> Iterator[DocumentData]:
    """The documents of an open file. Outside JSON, one without an id takes the file's name."""
    if not file.peek(1):
        warnings.warn(f"{source}: the file is empty", stacklevel=2)
    for document in _read(file, source, format_name):
        if len(document.text) > MAX_DOCUMENT_CHARACTERS:
            cause = f"{len(document.text):,} characters is over the limit of {MAX_DOCUMENT_CHARACTERS:,}"
            raise FormatError(source, None, f"{cause} for one document; split it")
        if document.id == "" and format_name not in ("json", "jsonl"):
            document.id = Path(source).stem
        yield document


def _read(file: BufferedReader, source: StrPath, format_name: str) -> Iterator[DocumentData]:
    def text() -> str:
        return decode_text(read_bytes(file, source), source)

    match format_name:
        case "json" | "jsonl":
            records = json_records if format_name == "json" else json_lines_records
            yield from (document_at(record, source, line) for line, record in records(file, source))
        case "conllu" | "tok":
            yield from read_disrpt(read_lines(file, source), source, format_name)
        case "rs3" | "rs4":
            yield read_rs3(read_bytes(file, source), source)
        case "dis":
            yield from_edu_texts(*parse_dis(text(), source))
        case "rsd":
            yield read_rsd(text(), source)
        case "edus":
            yield read_edu_lines(text())
        case _:
            raise FormatError(
                source,
                None,
                f"cannot read the format {format_name!r}; expected one of {', '.join(READABLE)}. "
                "Plain text has to be parsed first",
            )
