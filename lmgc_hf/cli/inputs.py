"""From the paths on a command line to a stream of documents, naming the files that fail."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from lmgc_hf.cli.messages import Failures, say
from lmgc_hf.documents.formats.json_files import json_lines_records, json_records
from lmgc_hf.documents.formats.registry import READABLE, read_documents, suffix_format
from lmgc_hf.errors import FormatError
from lmgc_hf.files import decode_text, detect_encoding, read_bytes, visible_files

TEXT = "text"
TEXT_SUFFIXES = ("txt", "text", "md", "out", "")
STDIN = Path("-")
_OPENINGS = {
    "jsonl": re.compile(r'\{ *".*\}[ \t]*(?:[\r\n]|\Z)|\{".{1000}'),
    "json": re.compile(r'\[?\s*\{\s*"'),
    "rs3": re.compile(r"<\?xml|<rst\b"),
    "dis": re.compile(r"\(\s*Root\s*\("),
}


@dataclass(frozen=True)
class Source:
    """An input file. ``name`` is its path in an output folder, without the new suffix."""

    path: Path
    name: str

    def __str__(self) -> str:
        return "<stdin>" if self.path == STDIN else str(self.path)


class PlainText(dict[str, str]):
    """The pipeline's input for a file in none of the formats."""


@dataclass(frozen=True)
class Item:
    """One document, as ``DocumentData``, ``PlainText`` or a JSON value, with its place for messages."""

    content: Any
    place: str
    name: str


def add_format_argument(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    """Add ``--from``."""
    parser.add_argument(
        "--from",
        dest="input_format",
        choices=formats,
        metavar="FORMAT",
        help=f"{', '.join(formats)} (default: by each file's suffix)",
    )


def find_sources(
    paths: Iterable[str],
    suffixes: Collection[str],
    is_result: Callable[[Path, Path], bool],
    failures: Failures,
) -> list[Source]:
    """Named files whatever their suffix, and from folders those with one of ``suffixes``.

    ``is_result(file, folder)`` tells what an earlier run wrote into an input folder, which is not input.
    """
    sources: dict[Path, Source] = {}
    for path in map(Path, paths):
        try:
            found = _in_folder(path, suffixes, is_result) if path.is_dir() else [_named(path)]
        except (ValueError, OSError) as error:
            failures.add(error)
            continue
        for source in found:
            sources.setdefault(source.path.absolute(), source)
    # a.txt and a.md would both become a.json, so they keep their suffixes.
    uses = Counter(source.name for source in sources.values())
    return [
        source if uses[source.name] == 1 else replace(source, name=source.name + source.path.suffix)
        for source in sources.values()
    ]


def _named(path: Path) -> Source:
    return Source(path, "stdin" if path == STDIN else path.stem)


def _in_folder(
    folder: Path, suffixes: Collection[str], is_result: Callable[[Path, Path], bool]
) -> list[Source]:
    files = [file for file in sorted(visible_files(folder)) if not is_result(file, folder)]
    wanted = [file for file in files if suffix_format(file) in suffixes]
    if not wanted:
        endings = ", ".join(f".{suffix}" for suffix in suffixes if suffix)
        raise FormatError(folder, None, f"has no file that ends in {endings}")
    if others := [file for file in files if suffix_format(file) not in suffixes]:
        say(f"{folder}: passed over {len(others)} of {len(files)} files by suffix, such as {others[0].name}")
    return [Source(file, str(file.relative_to(folder).with_suffix(""))) for file in wanted]


def read_items(sources: Iterable[Source], input_format: str | None, failures: Failures) -> Iterator[Item]:
    """The documents of each source in turn."""
    for source in sources:
        items = _read_source(source, input_format, failures)
        head = list(islice(items, 2))
        if len(head) == 1:
            yield replace(head[0], name=source.name)
        else:
            yield from chain(head, items)


def _read_source(source: Source, input_format: str | None, failures: Failures) -> Iterator[Item]:
    """The file's documents, each named as one of several."""
    try:
        with _open(source.path) as file:
            contents = _contents(file, source, input_format or _format_of(source, file), failures)
            for number, (line, content) in enumerate(contents, start=1):
                place = f"{source}:{line}" if line else str(source)
                yield Item(content, place, f"{source.name}/{_file_name(content) or number}")
    except (ValueError, OSError) as error:
        failures.add(error)


def _open(path: Path) -> AbstractContextManager[BufferedReader]:
    return nullcontext(cast(BufferedReader, sys.stdin.buffer)) if path == STDIN else open(path, "rb")


def _format_of(source: Source, file: BufferedReader) -> str:
    if source.path != STDIN:
        return suffix_format(source.path) if suffix_format(source.path) in READABLE else TEXT
    start = file.peek(4096)
    opening = start.decode(detect_encoding(start), "ignore").removeprefix("\ufeff").lstrip()
    return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), TEXT)


def _contents(
    file: BufferedReader, source: Source, format_name: str, failures: Failures
) -> Iterator[tuple[int | None, Any]]:
    label = str(source)
    if format_name in (TEXT, "json", "jsonl") and not file.peek(1):
        say(f"warning: {label}: the file is empty")
    if format_name == TEXT:
        text = decode_text(read_bytes(file, label), label)
        yield None, PlainText(id="" if source.path == STDIN else source.path.stem, text=text)
    elif format_name == "jsonl":
        yield from json_lines_records(file, label, failures.add)
    elif format_name == "json":
        yield from json_records(file, label)
    else:
        for document in read_documents(file, label, format_name):
            if source.path == STDIN and document.id == label:
                document.id = ""
            yield None, document


def _file_name(content: Any) -> str:
    """The document's id, made safe: it comes from the file and must not lead out of the output folder."""
    identifier = content.get("id") if isinstance(content, dict) else getattr(content, "id", None)
    return "" if identifier is None else re.sub(r"[^\w.-]+", "_", str(identifier)).lstrip(".")[:60]
