"""From the paths on a command line to the files that are to be read."""

import glob
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lmgc_hf.cli.messages import Failures, say
from lmgc_hf.errors import FormatError
from lmgc_hf.files import told_apart, visible_files
from lmgc_hf.formats.recognition import suffix_format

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

    def __str__(self) -> str:
        return "<stdin>" if self.path == STDIN else str(self.path)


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
