"""The files of a folder, tar archive or zip archive, read without unpacking anything to disk."""

from __future__ import annotations

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lmgc_hf.errors import FormatError
from lmgc_hf.text_files import read_bytes


def visible_files(folder: Path) -> Iterator[Path]:
    """All files below a folder, in order, except hidden ones and what macOS adds to an archive."""
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        # Links are followed, as people assemble splits from them, so a loop must be cut.
        if os.path.realpath(parent) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(filter(_is_visible, folders))
        yield from (Path(parent, name) for name in sorted(filter(_is_visible, names)))


def read_files(source: Path, wanted: Callable[[Path], bool]) -> dict[Path, bytes]:
    """The wanted files by path. A member of an archive has the path that it would have in a folder."""
    if source.is_dir():
        return {path: _read(path.open("rb"), path) for path in visible_files(source) if wanted(path)}

    def is_wanted(member: str) -> bool:
        return all(map(_is_visible, Path(member).parts)) and wanted(source / member)

    try:
        if zipfile.is_zipfile(source):
            with zipfile.ZipFile(source) as zipped:
                names = [name for name in zipped.namelist() if not name.endswith("/") and is_wanted(name)]
                return {source / name: _read(zipped.open(name), source / name) for name in names}
        with tarfile.open(source) as tarred:
            members = (member for member in tarred if member.isfile() and is_wanted(member.name))
            return {
                source / each.name: _read(tarred.extractfile(each), source / each.name) for each in members
            }
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
        raise FormatError(
            source, None, "expected a folder, or a whole tar or zip archive of RST-DT"
        ) from None


def _read(file: Any, path: Path) -> bytes:
    with file:
        return read_bytes(file, path)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _raise(error: OSError) -> None:
    raise error
