"""Any file as documents: plain text, prose among markup, a table, JSON records or an annotated format."""

import select
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from lmgc_hf.document import Document
from lmgc_hf.errors import FormatError
from lmgc_hf.files import StrPath, TextFile
from lmgc_hf.formats.json_files import json_records, line_value, result_document
from lmgc_hf.formats.prose import PROSE
from lmgc_hf.formats.recognition import check_prose, named_format, opening_format
from lmgc_hf.formats.registry import READABLE, only_document, read_documents
from lmgc_hf.formats.tables import TABLES, text_records
from lmgc_hf.formats.workbooks import WORKBOOK, workbook_records
from lmgc_hf.inputs.values import read_document
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS

TEXT = "text"
TEXT_SUFFIXES = ("txt", "text", "md", "out", "")
SPREADSHEETS = (*TABLES, WORKBOOK)
FORMATS = (TEXT, *PROSE, *READABLE, *SPREADSHEETS)


class Entry(NamedTuple):
    """A document, with its line in a file of records or rows."""

    document: Document
    line: int | None = None


@dataclass(frozen=True)
class FileReader:
    """How files are to be read.

    Attributes:
        format: By default, each file's suffix or opening decides.
        column: That of a table's texts. ``id_column`` is that of its ids.
        annotated_only: Whether text without EDUs is refused, since no model will see it.
        resegment: The formats whose EDUs are dropped, for the model to find again. ``json`` covers ``jsonl``.
    """

    format: str | None = None
    column: str | None = None
    id_column: str | None = None
    annotated_only: bool = False
    resegment: Collection[str] = ()

    @property
    def suffixes(self) -> Collection[str]:
        """Those of the files to take from a folder."""
        if self.format:
            return TEXT_SUFFIXES if self.format == TEXT else [self.format]
        if self.column is not None:
            return SPREADSHEETS
        return READABLE if self.annotated_only else (*TEXT_SUFFIXES, *PROSE, *READABLE)

    def read(self, file: TextFile, name: str) -> Iterator[Entry | FormatError | None]:
        """Each document, streamed, with an error in the place of a bad record or row.

        None marks a pause in a pipe, whose writer may be waiting for results. Outside JSON and tables, a
        document without an id takes ``name``.
        """
        format_name = self.format or self._format_of(file)
        self._check(file, format_name)
        if format_name == TEXT:
            yield Entry(Document(id=name, text=file.text(MAX_DOCUMENT_CHARACTERS)))
        elif format_name == "jsonl":
            yield from self._lines(file)
        elif format_name == "json":
            yield from (self._entry(record, file, line) for line, record in json_records(file))
        elif format_name in SPREADSHEETS:
            records = workbook_records if format_name == WORKBOOK else text_records
            for line, row in records(file, self.column, self.id_column):
                yield row if isinstance(row, FormatError) else self._entry(row, file, line)
        else:
            for document in read_documents(file, format_name, name):
                is_unmarked = document.token_rows and not document.token_rows.marks_edus
                drops_edus = format_name in self.resegment or (is_unmarked and not self.annotated_only)
                yield Entry(_unsegmented(document) if drops_edus else document)

    def _format_of(self, file: TextFile) -> str:
        suffix = named_format(file)
        if suffix in (*PROSE, *READABLE, *SPREADSHEETS):
            return suffix
        opening = opening_format(file.opening)
        if opening in PROSE and self.column is None and (not suffix or suffix not in TEXT_SUFFIXES):
            return opening
        if opening not in READABLE:
            way_out = f"pass --from {opening}" if opening in PROSE else "save it as .docx, .xlsx or .txt"
            check_prose(file, f"{way_out}, or pass --from text")
        elif not suffix or suffix not in TEXT_SUFFIXES:
            return opening
        else:
            doubt = f"read as plain text, though it begins like {opening}; see --from"
            warnings.warn(f"{file.source}: {doubt}", stacklevel=1)
        return TEXT if self.column is None else "csv"

    def _check(self, file: TextFile, format_name: str) -> None:
        if file.is_empty and format_name in (TEXT, "json", "jsonl"):
            warnings.warn(f"{file.source}: the file is empty", stacklevel=1)
        if self.annotated_only and format_name in SPREADSHEETS:
            cause = "a table holds no trees; parse it with `lmgc parse --column`"
        elif self.annotated_only and format_name in PROSE:
            cause = f"{format_name} holds no trees; parse it with `lmgc parse`"
        elif self.annotated_only and format_name == TEXT:
            cause = "unknown format; name it with --from, or use `lmgc parse` for plain text"
        elif self.column is not None and format_name not in SPREADSHEETS:
            cause = f"--column is for CSV, TSV and xlsx, and this is {format_name}"
        else:
            return
        raise FormatError(file.source, None, cause)

    def _lines(self, file: TextFile) -> Iterator[Entry | FormatError | None]:
        for number, line in file.unchecked_lines():
            if line.strip():
                try:
                    record = line_value(file.checked(line, number), file.source, number)
                    yield self._entry(record, file, number)
                except FormatError as error:
                    yield error
            if _is_idle(file):
                yield None

    def _entry(self, record: Any, file: TextFile, line: int) -> Entry | FormatError:
        is_result = self.annotated_only or _is_result(record)
        try:
            document = result_document(record) if is_result else read_document(record, keep_keys=True)
        except (TypeError, ValueError) as error:
            return FormatError(file.source, line, str(error))
        return Entry(_unsegmented(document) if is_result and "json" in self.resegment else document, line)


def read_file(path: StrPath, data: bytes | None = None) -> Document:
    """The one document of a file of any kind. With ``data``, the path is only its name."""
    with TextFile.open(path) if data is None else TextFile.of_bytes(data, path) as file:
        documents = map(_document_of, filter(None, FileReader().read(file, Path(path).stem)))
        return only_document(documents, path, "`lmgc parse` takes such a file")


def _document_of(entry: Entry | FormatError) -> Document:
    if isinstance(entry, FormatError):
        raise entry
    return entry.document


def _is_result(record: Any) -> bool:
    """In a result each EDU is an object, and in the form ``edus`` each sentence's EDUs are a list."""
    edus = record.get("edus") if isinstance(record, Mapping) else None
    has_entries = isinstance(edus, list) and bool(edus) and all(isinstance(edu, Mapping) for edu in edus)
    return has_entries and isinstance(record.get("text"), str)


def _unsegmented(document: Document) -> Document:
    """Its text, or else its tokens with their sentences."""
    bare = replace(document, edus=[], roots=[], alternatives={}, blocks=[], stores_blocks=False)
    return replace(bare, sentences=[]) if document.words is None else bare


def _is_idle(file: TextFile) -> bool:
    """Whether this is a pipe that is still open, and has nothing more for now."""
    try:
        return not file.seekable() and not select.select([file], [], [], 0)[0]
    except OSError:  # Windows cannot tell.
        return True
