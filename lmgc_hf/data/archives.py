"""The files of a folder, tar archive or zip archive, read without unpacking anything to disk."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lmgc_hf.errors import FormatError
from lmgc_hf.files import is_visible, read_bytes, visible_files


def read_files(source: Path, wanted: Callable[[Path], bool]) -> dict[Path, bytes]:
    """The wanted files by path. A member of an archive has the path that it would have in a folder."""
    if source.is_dir():
        return {path: _read(path.open("rb"), path) for path in visible_files(source) if wanted(path)}

    def is_wanted(member: str) -> bool:
        return all(map(is_visible, Path(member).parts)) and wanted(source / member)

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
