"""From the paths on a command line to a stream of documents, naming the inputs that fail."""

import argparse
import glob
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import cast

from lmgc_hf.cli.messages import Failures, say
from lmgc_hf.cli.options import checked_by
from lmgc_hf.document import Document
from lmgc_hf.files import TextFile, checked_encoding, told_apart, visible_files
from lmgc_hf.formats.prose import PROSE
from lmgc_hf.formats.recognition import pick_files, suffix_format
from lmgc_hf.inputs.files import Entry, FileReader

STDIN = Path("-")
_HOLD_ONE = ("text", "txt", "md", "rs3", "rs4", "dis", "rsd", "edus", *PROSE)


@dataclass(frozen=True)
class Source:
    """An input file.

    Attributes:
        name: Its path in an output folder, without the new suffix.
        id: That of a document that has none of its own.
    """

    path: Path
    name: str
    id: str = ""
    may_hold_many: bool = False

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
    paths: Iterable[str], reader: FileReader, is_result: Callable[[Path, Path], bool], failures: Failures
) -> list[Source]:
    """Named files whatever their suffix, and from folders those with one of the reader's.

    ``is_result(file, folder)`` tells what an earlier run wrote into an input folder, which is not input.
    """
    sources: dict[Path, Source] = {}
    for path in map(Path, paths):
        try:
            found = _in_folder(path, reader.suffixes, is_result) if path.is_dir() else [_named(path)]
        except (ValueError, OSError) as error:
            failures.add(error)
            continue
        for source in found:
            sources.setdefault(source.path.absolute(), source)
    files = [source.path for source in sources.values()]
    names = told_apart(files, [source.name for source in sources.values()])
    ids = told_apart(files, ["" if file == STDIN else file.stem for file in files])
    given_format = reader.format or (reader.column and "csv")
    return [
        Source(file, name, id_, (given_format or suffix_format(file)) not in _HOLD_ONE)
        for file, name, id_ in zip(files, names, ids, strict=True)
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
    files = [file for file in visible_files(folder) if not is_result(file, folder)]
    wanted = pick_files(folder, files, suffixes)
    if others := set(files).difference(wanted):
        say(
            f"{folder}: passed over {len(others)} of {len(files)} files by suffix, such as {min(others).name}"
        )
    return [Source(file, file.relative_to(folder).with_suffix("").as_posix()) for file in wanted]


def read_items(
    sources: Iterable[Source], reader: FileReader, encoding: str | None, failures: Failures
) -> Items:
    """The documents of each source in turn."""
    for source in sources:
        entries = _entries(source, reader, encoding)
        head = list(islice(entries, 2))
        numbers = count(1) if len(head) > 1 else repeat(None)
        for entry in chain(head, entries):
            if entry is None:
                yield None
            elif isinstance(entry, Exception):
                next(numbers)  # So that a bad record does not give the next one its name.
                failures.add(entry)
            else:
                place = f"{source}:{entry.line}" if entry.line else str(source)
                yield Item(entry.document, place, source.name, next(numbers))


def _entries(source: Source, reader: FileReader, encoding: str | None) -> Iterator[Entry | Exception | None]:
    """As ``reader.read``, but an error that ends the file comes last, and is not raised."""
    try:
        with source.open(encoding) as file:
            yield from reader.read(file, source.id)
    except (ValueError, OSError) as error:
        yield error
