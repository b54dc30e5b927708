"""Where results go: standard output, one file, or a folder with a file a document."""

import argparse
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lmgc_hf.cli.inputs import Item, Items, Source, expand_wildcards, find_sources, read_items
from lmgc_hf.cli.messages import Failures, say
from lmgc_hf.cli.protection import OutputFiles, add_overwrite_argument
from lmgc_hf.files import has_content, naming
from lmgc_hf.formats.recognition import suffix_format
from lmgc_hf.formats.registry import WRITERS, check_tree_options, render, render_bytes
from lmgc_hf.formats.tables import TABLES, format_table
from lmgc_hf.inputs.files import FileReader
from lmgc_hf.text.printing import printable

Process = Callable[[Items], Items]

_LONGEST_NAME = 60
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\.|$)")


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that ``Destination`` reads."""
    parser.add_argument(
        "--to",
        choices=list(WRITERS),
        metavar="FORMAT",
        help=f"{', '.join(WRITERS)} (default: by the suffix of --output, else tree)",
    )
    parser.add_argument(
        "-o", "--output", metavar="PATH", help="a file or a folder (default: standard output)"
    )
    parser.add_argument(
        "--width", type=int, metavar="N", help="wrap a tree's lines (default: to the terminal; 0: never)"
    )
    parser.add_argument("--depth", type=int, metavar="N", help="fold a tree below this many levels")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--skip-existing", action="store_true", help="leave out what --output already has")
    add_overwrite_argument(existing)
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")


class Destination:
    """The place and the format that a command writes to."""

    def __init__(self, args: argparse.Namespace, inputs: Sequence[str]) -> None:
        self.inputs = expand_wildcards(inputs)
        self.path = None if args.output in (None, "-") else Path(args.output)
        self.is_folder = self.path is not None and _means_folder(args.output, self.inputs)
        self.skip_existing: bool = args.skip_existing
        choices = "--skip-existing or --overwrite" if self.is_folder else "--overwrite"
        self.files = OutputFiles(args.overwrite, f"choose another --output, or pass {choices}")
        self.quiet: bool = args.quiet
        # Whether a table has columns for signals. Where nothing says so, its first rows decide.
        self.with_signals: bool | None = getattr(args, "signals", False) or None
        self.failures = Failures()
        self.format: str = args.to or (suffix_format(self.path) if self.path else "tree")
        if not args.to and (self.is_folder or self.format not in WRITERS):
            raise ValueError(f"say what to write to {self.path} with --to: {', '.join(WRITERS)}")
        if WRITERS[self.format].is_binary and not self.path:
            raise ValueError(f"{self.format} is not text, so it needs --output")
        if self.skip_existing and not self.path:
            raise ValueError("--skip-existing needs --output")
        check_tree_options(self.format, args.width, args.depth)
        self.width: int | None = args.width
        self.depth: int | None = args.depth
        if self.width is None and self.format == "tree" and not self.path:
            self.width = shutil.get_terminal_size((0, 0)).columns

    def _is_result(self, file: Path, input_folder: Path) -> bool:
        """Whether an earlier run of this command would have put the file into the input folder."""
        if self.path is None:
            return False
        output, folder = self.path.resolve(), input_folder.resolve()
        if output == folder:
            return suffix_format(file) == self.format
        return output.is_relative_to(folder) and file.resolve().is_relative_to(output)

    def deliver_files(self, reader: FileReader, encoding: str | None, process: Process = iter) -> int:
        """``deliver`` for the documents of the command's inputs."""
        sources = find_sources(self.inputs, reader, self._is_result, self.failures)
        return self.deliver(sources, read_items(sources, reader, encoding, self.failures), process)

    def deliver(self, sources: Sequence[Source], items: Items, process: Process) -> int:
        """Process the items that are still to do, write the results, and return the exit code.

        A run that would replace files is refused before any work.
        """
        streams = any(source.may_hold_many for source in sources)
        total = None if streams or self.skip_existing else len(sources)
        if self.path and self.is_folder:
            self.files.check([] if self.skip_existing else self._possible_targets(self.path, sources))
            self.path.mkdir(parents=True, exist_ok=True)
            for item, text in self._rendered(process(self._unfinished(items)), total):
                try:
                    self.files.write(self._target(item.file_name), [text])
                except OSError as error:
                    self.failures.add(error, item.place)
        elif self.path and self.skip_existing and has_content(self.path):
            say(f"skipped {self.path}, which exists")
        else:
            self.files.check([self.path] if self.path else [])
            if len(sources) > 1 and not WRITERS[self.format].holds_many:
                raise self._too_many()
            if any(suffix_format(source.path) == "rs4" for source in sources):
                self.with_signals = True
            self._write_together(self._joined(self._rendered(process(items), total), len(sources) > 1))
        return 1 if self.failures.count else 0

    def _target(self, name: str) -> Path:
        return Path(self.path or "", f"{name}.{self.format}")

    def _possible_targets(self, folder: Path, sources: Sequence[Source]) -> Iterator[Path]:
        for source in sources:
            yield self._target(source.name)
            if source.may_hold_many:  # Its documents' names are known only once it is read.
                yield from sorted((folder / source.name).glob(f"*.{self.format}"))

    def _unfinished(self, items: Items) -> Items:
        """The items that are to be written, each with the name of its own file."""
        ids: dict[str, str] = {}  # By each name in lower case, since macOS and Windows ignore case.
        taken, skipped = set(), 0
        for item in items:
            if item is None:
                yield None
                continue
            name = _item_name(item)
            if item.number is not None and ids.setdefault(name.casefold(), item.id) != item.id:
                name = _item_name(item, unique=True)
            target = self._target(name)
            try:
                if name in taken:
                    raise ValueError(f"an earlier document is also written to {target}; rename one")
                taken.add(name)
                if self.skip_existing and has_content(target):
                    skipped += 1
                    continue
                self.files.check([target])
            except (ValueError, OSError) as error:
                self.failures.add(error, item.place)
            else:
                yield replace(item, file_name=name, number=None)
        if skipped:
            say(f"skipped {skipped} already in {self.path}")

    def _rendered(self, results: Items, total: int | None) -> Iterator[tuple[Item, str | bytes]]:
        # Results that scroll past are their own progress report.
        hidden = self.quiet or not sys.stderr.isatty() or (self.path is None and sys.stdout.isatty())
        for item in tqdm(filter(None, results), total=total, unit=" documents", disable=hidden, leave=False):
            try:
                if WRITERS[self.format].is_binary:
                    yield item, render_bytes(item.document, self.format)
                elif self.format in TABLES:
                    if self.with_signals is None and not self.is_folder and item.document.relations():
                        self.with_signals = item.document.has_signals()
                    yield item, format_table(item.document, self.format, item.place, self.with_signals)
                else:
                    yield item, render(item.document, self.format, self.width, self.depth)
            except ValueError as error:
                self.failures.add(error, item.place)

    def _joined(self, rendered: Iterable[tuple[Item, Any]], many_sources: bool) -> Iterator[str | bytes]:
        if not WRITERS[self.format].holds_many:
            texts = iter(rendered)
            first = next(texts, None)
            if next(texts, None):
                raise self._too_many()
            rendered = [first] if first else []
        if self.format in TABLES:
            rendered = _from_first_rows(rendered)
        for index, (item, text) in enumerate(rendered):
            if self.format == "tree" and (many_sources or item.number or "/" in item.file_name):
                text = f"# {printable(_item_name(item))}\n{text}"
            if index and self.format in TABLES:
                text = text.partition("\n")[2]  # The header stands once.
            yield f"\n{text}" if index and self.format in ("tree", "edus") else text

    def _write_together(self, texts: Iterator[str | bytes]) -> None:
        if self.path is None:
            for text in texts:
                with naming("<stdout>"):
                    print(text, end="", flush=True)
            return
        first = next(texts, "")
        if first or not self.failures.count:  # A run with no result leaves an earlier file alone.
            self.files.write(self.path, self._unless_incomplete(self.path, chain([first], texts)))

    def _unless_incomplete(self, path: Path, texts: Iterator[str | bytes]) -> Iterator[str | bytes]:
        yield from texts
        if self.failures.count and has_content(path):
            raise ValueError(f"{path} was left as it is, since some of the input failed")

    def _too_many(self) -> ValueError:
        return ValueError(f"the {self.format} format holds one document; give a folder: --output FOLDER/")


def _from_first_rows(tables: Iterable[tuple[Item, str]]) -> Iterator[tuple[Item, str]]:
    """A document without rows cannot tell the columns, so it gives the header only if none has any."""
    remaining, first = iter(tables), None
    for first in remaining:
        if first[1].count("\n") > 1:
            break
    yield from chain([first] if first else [], remaining)


def _means_folder(output: str, inputs: Sequence[str]) -> bool:
    path = Path(output)
    if path.exists():
        return path.is_dir()
    if output.endswith(("/", os.sep)):
        return True
    many = len(inputs) > 1 or any(map(os.path.isdir, inputs))
    return many and suffix_format(path) not in (*WRITERS, "txt")


def _item_name(item: Item, unique: bool = False) -> str:
    """The item's path in an output folder, without a suffix.

    An id comes from the file, so it must not lead out of the folder. A digest of the whole id is added
    where the id is cut short, or where ``unique`` asks for it.
    """
    if item.number is None:
        return item.file_name
    name = re.sub(r"[^\w.-]+", "_", item.id).lstrip(".") or str(item.number)
    if _WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    if unique or len(name) > _LONGEST_NAME:
        digest = hashlib.sha256(item.id.encode("utf-8", "surrogatepass")).hexdigest()[:12]
        name = f"{name[: _LONGEST_NAME - len(digest) - 1]}-{digest}"
    return f"{item.file_name}/{name}"
