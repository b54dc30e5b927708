"""From input files to a stream of documents, naming the files that fail."""

import argparse
import select
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from io import BufferedReader
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, cast

from lmgc_hf.cli.messages import Failures, say
from lmgc_hf.cli.sources import STDIN, Source
from lmgc_hf.errors import FormatError
from lmgc_hf.files import OnError, TextFile, checked_encoding
from lmgc_hf.formats.json_files import json_records, line_records
from lmgc_hf.formats.recognition import check_prose, named_format, opening_format
from lmgc_hf.formats.registry import READABLE, read_documents
from lmgc_hf.formats.text_column import TABLES, text_records
from lmgc_hf.limits import MAX_DOCUMENT_CHARACTERS

TEXT = "text"
TEXT_SUFFIXES = ("txt", "text", "md", "out", "")
_PATIENCE_SECONDS = 0.05


class PlainText(dict[str, str]):
    """The pipeline's input for a file in none of the formats."""


@dataclass(frozen=True)
class Item:
    """One document, as ``Document``, ``PlainText`` or a JSON value, with its place for messages.

    ``number`` is its position in a file that holds several.
    """

    content: Any
    place: str
    file_name: str
    number: int | None = None

    @property
    def id(self) -> str:
        content = self.content
        identifier = content.get("id") if isinstance(content, dict) else getattr(content, "id", None)
        return "" if identifier is None else str(identifier)


# None marks a pause in a pipe: whoever writes to it may be waiting for the results so far.
Items = Iterable[Item | None]


def add_input_arguments(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    """Add ``--from`` and ``--encoding``."""
    parser.add_argument(
        "--from",
        dest="input_format",
        choices=formats,
        metavar="FORMAT",
        help=f"{', '.join(formats)} (default: by each file's suffix)",
    )
    parser.add_argument("--encoding", type=_encoding, help="of the input, such as cp1251 (default: Unicode)")


def _encoding(name: str) -> str:
    try:
        return checked_encoding(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def read_items(sources: Iterable[Source], args: argparse.Namespace, failures: Failures) -> Items:
    """The documents of each source in turn."""
    for source in sources:
        items, earlier_failures = _read_source(source, args, failures), failures.count
        match list(islice(items, 2)):
            case [Item() as only] if failures.count == earlier_failures:
                yield replace(only, number=None)
            case head:
                yield from chain(head, items)


def _read_source(source: Source, args: argparse.Namespace, failures: Failures) -> Iterator[Item | None]:
    """The file's documents, each numbered as one of several."""
    numbers = count(1)

    def on_error(error: FormatError) -> None:
        next(numbers)  # So that a bad record does not give the next one its name.
        failures.add(error)

    try:
        with _open(source.path) as binary:
            file = TextFile(binary, str(source), args.encoding)
            format_name = args.input_format or _format_of(source, file, args.column)
            for entry in _contents(file, source, format_name, args, on_error):
                if entry is None:
                    yield None
                else:
                    line, content = entry
                    yield Item(
                        content, f"{source}:{line}" if line else str(source), source.name, next(numbers)
                    )
    except (ValueError, OSError) as error:
        failures.add(error)


def _open(path: Path) -> AbstractContextManager[BufferedReader]:
    return nullcontext(cast(BufferedReader, sys.stdin.buffer)) if path == STDIN else open(path, "rb")


def _format_of(source: Source, file: TextFile, column: str | None) -> str:
    suffix = named_format(file)
    if suffix in (*READABLE, *TABLES):
        return suffix
    opening = opening_format(file.opening())
    if opening in READABLE:
        if not suffix or suffix not in TEXT_SUFFIXES:
            return opening
        say(f"warning: {source}: read as plain text, though it begins like {opening}; see --from")
    else:
        check_prose(file, "save it as a .txt or .csv file, or pass --from text")
    return TEXT if column is None else "csv"


def _contents(
    file: TextFile, source: Source, format_name: str, args: argparse.Namespace, on_error: OnError
) -> Iterator[tuple[int | None, Any] | None]:
    if format_name in (TEXT, "json", "jsonl") and not file.file.peek(1):
        say(f"warning: {source}: the file is empty")
    if format_name in TABLES:
        if args.command != "parse":
            raise FormatError(
                file.source, None, "a table holds no trees; parse it with `lmgc parse --column`"
            )
        yield from text_records(file, args.column, args.id_column, on_error)
    elif args.column is not None:
        raise FormatError(file.source, None, f"--column is for CSV and TSV, and this is {format_name}")
    elif format_name == TEXT:
        yield None, PlainText(id=source.id, text=file.read(MAX_DOCUMENT_CHARACTERS))
    elif format_name == "jsonl":
        for lines in file.line_blocks(on_error):
            yield from line_records(lines, file.source, on_error)
            if _is_idle(file.file):
                yield None
    elif format_name == "json":
        yield from json_records(file)
    else:
        yield from ((None, document) for document in read_documents(file, format_name, source.id))


def _is_idle(file: BufferedReader) -> bool:
    """Whether this is a pipe that is still open, and has nothing more for now."""
    if file.seekable():
        return False
    try:
        return not select.select([file], [], [], _PATIENCE_SECONDS)[0]
    except OSError:  # Windows cannot tell.
        return True
