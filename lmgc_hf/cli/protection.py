"""The rule under which commands write: a file that has content is replaced only with ``--overwrite``."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lmgc_hf.files import has_content, open_atomically

_TERMINATIONS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def add_overwrite_argument(group: Any, what: str = "files that exist") -> None:
    """Add ``--overwrite``."""
    group.add_argument("--overwrite", action="store_true", help=f"replace {what}")


@dataclass(frozen=True)
class OutputFiles:
    """A command checks its targets before it works, and then writes through this."""

    overwrite: bool
    way_out: str = "choose another --output, or pass --overwrite"

    def check(self, targets: Iterable[Path]) -> None:
        """Raise a FileExistsError if one of them may not be written."""
        if not self.overwrite and (existing := [target for target in targets if has_content(target)]):
            others = f" and {len(existing) - 1:,} other file(s)" if existing[1:] else ""
            raise FileExistsError(f"this would replace {existing[0]}{others}; {self.way_out}")

    def write(self, target: Path, pieces: Iterable[str | bytes]) -> None:
        """The whole file, or nothing if ``pieces`` ends in an error."""
        with _exit_on_termination(), open_atomically(target) as file:
            file.writelines(piece.encode() if isinstance(piece, str) else piece for piece in pieces)
            self.check([target])  # It may have appeared during a long run.


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """A draft can stay open for a whole run, and only an ordinary exit removes it. ``nohup`` still holds."""
    unhandled = [number for number in _TERMINATIONS if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
