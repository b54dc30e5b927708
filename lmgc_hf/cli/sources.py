"""From the paths on a command line to the files that are to be read."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lmgc_hf.cli.messages import Failures, say
from lmgc_hf.documents.formats.recognition import suffix_format
from lmgc_hf.errors import FormatError
from lmgc_hf.files import visible_files

STDIN = Path("-")


@dataclass(frozen=True)
class Source:
    """An input file. ``name`` is its path in an output folder, without the new suffix."""

    path: Path
    name: str

    def __str__(self) -> str:
        return "<stdin>" if self.path == STDIN else str(self.path)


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
