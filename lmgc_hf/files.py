"""Files as people keep them: text in any form of Unicode, folders, and output that is whole or absent."""

import io
import os
import re
import secrets
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Self

from lmgc_hf.errors import FormatError
from lmgc_hf.limits import MAX_FILE_BYTES, MAX_RECORD_CHARACTERS

StrPath = str | os.PathLike[str]

# Reading

_OPENING_BYTES = 4096
# No detector tells a damaged UTF-8 file from one in a legacy encoding, so admitting any would garble it.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LINE_END = re.compile(r"\r\n|\r|\n")
# The error handler "surrogateescape" turns a byte that cannot be decoded into one of these surrogates.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_ADVICE = "save the file as UTF-8, or name its encoding, as in --encoding cp1252"


class TextFile(io.TextIOWrapper):
    """The text of a binary file, with its line ends as they are, and with errors that name the line.

    Args:
        source: Names the file in errors and warnings.
        encoding: If None, the file must be Unicode.

    Attributes:
        opening: Roughly the first few thousand characters, which stay unread.
    """

    buffer: io.BufferedReader

    def __init__(self, file: io.BufferedReader, source: StrPath, encoding: str | None = None) -> None:
        start = file.peek(_OPENING_BYTES)[:_OPENING_BYTES]
        super().__init__(file, checked_encoding(encoding or find_encoding(start)), "surrogateescape", "")
        self.source, self.is_encoding_given, self.is_empty = source, bool(encoding), not start
        opening = start.decode(self.encoding, "ignore")
        self.opening = opening.removeprefix("\ufeff")
        if opening != self.opening:  # A named encoding, such as utf-8, leaves the byte order mark in.
            with self._decoding():
                self.read(1)

    @classmethod
    def open(cls, path: StrPath, encoding: str | None = None) -> Self:
        """The text of a file on disk, for a ``with`` block."""
        return cls(open(path, "rb"), path, encoding)

    @classmethod
    def of_bytes(cls, data: bytes, source: StrPath, encoding: str | None = None) -> Self:
        """The text of a file that is in memory."""
        return cls(io.BufferedReader(io.BytesIO(data)), source, encoding)

    def text(self, limit: int = MAX_FILE_BYTES) -> str:
        """All of the text, unless it has more than ``limit`` characters."""
        if len(text := self.take(limit + 1)) > limit:
            cause = f"the text is over the limit of {limit:,} characters; split it"
            raise FormatError(self.source, None, cause)
        return text

    def take(self, size: int, line: int = 1) -> str:
        """Up to ``size`` more characters, which begin in this line."""
        with self._decoding():
            return self.checked(self.read(size), line)

    def lines(self, limit: int = MAX_RECORD_CHARACTERS) -> Iterator[tuple[int, str]]:
        """Each line's number, and its text with its end."""
        return ((number, self.checked(line, number)) for number, line in self.unchecked_lines(limit))

    def unchecked_lines(self, limit: int = MAX_RECORD_CHARACTERS) -> Iterator[tuple[int, str]]:
        """For a reader that goes on after a line that ``checked`` refuses."""
        with self._decoding():
            for number, line in enumerate(iter(lambda: self.readline(limit + 1), ""), start=1):
                if len(line) > limit:
                    cause = f"this line is over the limit of {limit:,} characters"
                    raise FormatError(self.source, number, cause)
                yield number, line

    def checked(self, text: str, line: int) -> str:
        """What was read, unless some of it is not text."""
        if not (fault := _NOT_TEXT.search(text)):
            return text
        cause = "holds NUL bytes, so it is not plain text"
        if fault[0] != "\0":
            name = self.encoding.upper().removesuffix("-SIG")
            cause = f"byte 0x{ord(fault[0]) - 0xDC00:02X} is not valid {name}"
        raise FormatError(self.source, line + count_line_ends(text[: fault.start()]), f"{cause}; {_ADVICE}")

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:  # UTF-16 and UTF-32 have faults that cannot be escaped.
            raise FormatError(self.source, None, f"not valid {self.encoding.upper()}; {_ADVICE}") from None


def find_encoding(data: bytes, *declared: str) -> str:
    """The form of Unicode that the bytes are in, or else the encoding that their file declares."""
    import chardet  # It is slow to import, and not needed to load a model.

    found = chardet.detect(data, include_encodings=(*_UNICODE, *declared), no_match_encoding="utf-8")
    return found["encoding"] or "utf-8"


def checked_encoding(name: str) -> str:
    """The name, if Python has such a text encoding."""
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError(f"unknown encoding {name!r}; expected a name such as utf-8 or cp1251") from None
    return name


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """The file's text, with its line ends as they are."""
    with TextFile.open(path, encoding) as file:
        return file.text()


def decode_text(data: bytes, source: StrPath, encoding: str | None = None) -> str:
    """What ``read_text`` gives for a file of these bytes. ``source`` names the file."""
    return TextFile.of_bytes(data, source, encoding).text()


def read_bytes(file: BinaryIO, source: StrPath) -> bytes:
    """All that is left in the file, unless that is too much to hold."""
    if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise FormatError(source, None, f"larger than the limit of {MAX_FILE_BYTES:,} bytes; split it")
    return data


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them; ``str.splitlines`` also breaks at form feeds and the like."""
    return _LINE_END.split(text)


def count_line_ends(text: str) -> int:
    """One less than the number of lines that ``split_lines`` gives."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


# Folders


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
    return not name.startswith((".", "~$")) and name != "__MACOSX"  # Office locks a file with "~$".


def _raise(error: OSError) -> None:
    raise error


# Writing

# These stand for a file that is open already, which may be a regular one that a shell appends to.
_OPEN_FILE = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")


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
    draft = target.with_name(f".lmgc-{secrets.token_hex(8)}.tmp")
    try:
        with naming(path, instead_of=draft):
            with open(draft, "xb") as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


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
