"""One-line messages on stderr, which leave a progress bar intact."""

import sys

from tqdm import tqdm

from lmgc_hf.text.printing import printable


def say(message: object) -> None:
    """Print one line."""
    tqdm.write(f"lmgc: {printable(str(message))}", file=sys.stderr)


def describe(error: Exception) -> str:
    """An error's cause, after its file's name."""
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename2 or error.filename}: {error.strerror}"
    return str(error)


class Failures:
    """Names each bad input as it is met, so that the rest can still be done."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, error: Exception, place: str | None = None) -> None:
        self.count += 1
        say(f"error: {place}: {describe(error)}" if place else f"error: {describe(error)}")
