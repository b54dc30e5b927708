"""Output files that are either whole or absent."""

import os
import re
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lmgc_hf.files.reading import StrPath

_TERMINATIONS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
# These stand for a file that is open already, which may be a regular one that a shell appends to.
_OPEN_FILE = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")
_drafts: dict[Path, int] = {}  # With the id of the process that writes each, since a fork inherits this.


def has_content(path: StrPath) -> bool:
    """Whether writing here would replace something."""
    return os.path.isfile(path) and not _is_stream(path) and os.path.getsize(path) > 0


def write_atomically(path: StrPath, text: str) -> None:
    """Write UTF-8, creating folders as needed. A failure leaves any earlier file as it was."""
    with open_atomically(path) as file:
        file.write(text.encode())


@contextmanager
def open_atomically(path: StrPath) -> Iterator[BinaryIO]:
    """A file that takes its name only when the block ends without an error."""
    if _is_stream(path):
        with naming(path), open(path, "ab") as stream:
            yield stream
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _draft_of(target) as draft, naming(path, instead_of=draft):
        with open(draft, "xb") as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)


@contextmanager
def naming(path: StrPath, instead_of: Path | None = None) -> Iterator[None]:
    """Add the path to system errors that come without one, as that of a full disk does."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, instead_of and os.fspath(instead_of)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


def _is_stream(path: StrPath) -> bool:
    """A device or a pipe, such as /dev/null, must be written to and not replaced."""
    is_special = os.path.exists(path) and not os.path.isfile(path)
    return is_special or _OPEN_FILE.fullmatch(os.path.abspath(path)) is not None


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """A hidden name beside the target, removed at the end, even if that comes by SIGTERM."""
    draft = target.with_name(f".lmgc-{secrets.token_hex(8)}.tmp")
    # Only the main thread may set a handler, and one that the program has set is not ours to replace.
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in _TERMINATIONS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    _drafts[draft] = os.getpid()
    for number in unhandled:
        signal.signal(number, _terminate)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        del _drafts[draft]
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _terminate(number: int, _: object) -> None:
    for draft, process in list(_drafts.items()):
        if process == os.getpid():
            draft.unlink(missing_ok=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
