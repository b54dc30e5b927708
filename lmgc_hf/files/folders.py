"""The files of a folder, as its user sees them."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from lmgc_hf.files.reading import StrPath


def visible_files(folder: StrPath) -> Iterator[Path]:
    """All files below a folder, in order, except hidden ones and what macOS adds to an archive."""
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        # Links are followed, as people assemble splits from them, so a loop must be cut.
        if os.path.realpath(parent) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(filter(is_visible, folders))
        yield from (Path(parent, name) for name in sorted(filter(is_visible, names)))


def told_apart(paths: Sequence[Path], names: Sequence[str]) -> list[str]:
    """The files' names. Namesakes get the folders that tell them apart, and failing that their suffixes."""
    folders = defaultdict(set)
    for path, name in zip(paths, names, strict=True):
        folders[name].add(os.path.dirname(os.path.abspath(path)))
    shared = {name: os.path.commonpath(list(each)) for name, each in folders.items() if len(each) > 1}
    names = [
        Path(os.path.relpath(path, shared[name])).with_suffix("").as_posix() if name in shared else name
        for path, name in zip(paths, names, strict=True)
    ]
    uses = Counter(names)
    return [name + path.suffix if uses[name] > 1 else name for path, name in zip(paths, names, strict=True)]


def is_visible(name: str) -> bool:
    """Whether a file or folder of this name is the user's, and not a system's."""
    return not name.startswith(".") and name != "__MACOSX"


def _raise(error: OSError) -> None:
    raise error
