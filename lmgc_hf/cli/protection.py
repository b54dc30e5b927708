"""Which existing files a command must not replace: the user's own."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lmgc_hf.files import visible_files


class UserFiles:
    """The inputs and all else in their folders. Files are known by identity, so links do not hide them."""

    def __init__(self, inputs: Iterable[str]) -> None:
        self._named: set[tuple[int, int]] = set()
        self._in_folders: set[tuple[int, int]] = set()
        self._folders: list[Path] = []
        self._neighbourhoods: set[Path] = set()
        for name in inputs:
            with suppress(OSError):  # Reading it will say what is wrong.
                if name == "-":
                    self._named.add(_identity(sys.stdin.fileno()))
                elif os.path.isdir(name):
                    self._folders.append(Path(name).resolve())
                    self._in_folders.update(_identity(file) for file in visible_files(name) if file.exists())
                else:
                    self._named.add(_identity(name))
                    self._neighbourhoods.add(Path(name).parent.resolve())

    def describe(self, target: Path, is_named: bool = True) -> str | None:
        """What the target is to the user, or None if it may be written.

        A file that the user has not named for output is also theirs if it lies beside an input.
        """
        if not os.path.isfile(target):
            return None
        if _identity(target) in self._named:
            return f"the input {target}"
        if _identity(target) in self._in_folders or any(map(target.resolve().is_relative_to, self._folders)):
            return f"{target}, which is in an input folder"
        if not is_named and target.parent.resolve() in self._neighbourhoods:
            return f"{target}, which lies beside an input"
        return None


def _identity(file: str | Path | int) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_dev, status.st_ino
