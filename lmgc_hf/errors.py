"""Errors that the package raises for bad input."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


class FormatError(ValueError):
    """A malformed file. The message reads ``path:line: cause``."""

    def __init__(self, path: str | os.PathLike[str], line: int | None, cause: str) -> None:
        # Passing all three on keeps the error picklable, which worker processes need.
        super().__init__(os.fspath(path), line, cause)
        self.path, self.line, self.cause = os.fspath(path), line, cause

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.cause}"


class CheckpointError(OSError):
    """A checkpoint that is incomplete, unreachable or from a newer release."""


@contextmanager
def located(path: str | os.PathLike[str], line: int | None = None) -> Iterator[None]:
    """Turn a ValueError into a FormatError at this place, unless it has a place already."""
    try:
        yield
    except FormatError:
        raise
    except ValueError as error:
        raise FormatError(path, line, str(error)) from None
