"""From the paths on a command line to a stream of documents, naming the inputs that fail."""

import argparse
import glob
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from io import BufferedReader
from itertools import chain, count, islice
from pathlib import Path
from typing import cast

from lmgc_hf.cli.messages import Failures, say
from lmgc_hf.cli.options import checked_by
from lmgc_hf.document import Document
from lmgc_hf.errors import FormatError
from lmgc_hf.files import TextFile, checked_encoding, told_apart, visible_files
from lmgc_hf.formats.recognition import suffix_format
from lmgc_hf.inputs.files import FileReader

STDIN = Path("-")
_HOLD_ONE = ("text", "txt", "md", "rs3", "rs4", "dis", "rsd", "edus")


@dataclass(frozen=True)
class Source:
    """An input file.

    Attributes:
        name: Its path in an output folder, without the new suffix.
        id: That of a document that has none of its own.
        format: What it is to be read as, if the options say.
    """

    path: Path
    name: str
    format: str | None = None
    id: str = ""

    @property
    def may_hold_many(self) -> bool:
        return (self.format or suffix_format(self.path)) not in _HOLD_ONE

    def open(self, encoding: str | None) -> TextFile:
        if self.path == STDIN:
            return TextFile(cast(BufferedReader, sys.stdin.buffer), str(self), encoding)
        return TextFile.open(self.path, encoding)

    def __str__(self) -> str:
        return "<stdin>" if self.path == STDIN else str(self.path)


@dataclass(frozen=True)
class Item:
    """A document with its place for messages. ``number`` is its position in a file that holds several."""

    document: Document
    place: str
    file_name: str
    number: int | None = None

    @property
    def id(self) -> str:
        return str(self.document.id)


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
    parser.add_argument(
        "--encoding",
        type=checked_by(checked_encoding),
        help="of the input, such as cp1251 (default: Unicode)",
    )


def find_sources(
    paths: Iterable[str],
    suffixes: Collection[str],
    is_result: Callable[[Path, Path], bool],
    failures: Failures,
    format_name: str | None,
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
    files = [source.path for source in sources.values()]
    names = told_apart(files, [source.name for source in sources.values()])
    ids = told_apart(files, ["" if file == STDIN else file.stem for file in files])
    return [
        replace(source, name=name, id=id_, format=format_name)
        for source, name, id_ in zip(sources.values(), names, ids, strict=True)
    ]


def expand_wildcards(paths: Iterable[str]) -> list[str]:
    """The shells of Windows leave ``*.txt`` to the program."""
    return [
        match for path in paths for match in (not os.path.exists(path) and sorted(glob.glob(path))) or [path]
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
    return [Source(file, file.relative_to(folder).with_suffix("").as_posix()) for file in wanted]


def read_items(
    sources: Iterable[Source], reader: FileReader, encoding: str | None, failures: Failures
) -> Items:
    """The documents of each source in turn."""
    for source in sources:
        items, earlier_failures = _read_source(source, reader, encoding, failures), failures.count
        match list(islice(items, 2)):
            case [Item() as only] if failures.count == earlier_failures:
                yield replace(only, number=None)
            case head:
                yield from chain(head, items)


def _read_source(
    source: Source, reader: FileReader, encoding: str | None, failures: Failures
) -> Iterator[Item | None]:
    """The file's documents, each numbered as one of several."""
    numbers = count(1)

    def on_error(error: FormatError) -> None:
        next(numbers)  # So that a bad record does not give the next one its name.
        failures.add(error)

    try:
        with source.open(encoding) as file:
            for entry in reader.read(file, source.id, on_error):
                place = f"{source}:{entry.line}" if entry and entry.line else str(source)
                yield entry and Item(entry.document, place, source.name, next(numbers))
    except (ValueError, OSError) as error:
        failures.add(error)
