"""Text files as people save them, and output files that are either whole or absent."""

import codecs
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from lmgc_hf.errors import FormatError
from lmgc_hf.limits import MAX_FILE_BYTES

StrPath = str | os.PathLike[str]

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
}
_LINE_END = re.compile(r"\r\n|\r|\n")
_UTF8_SEQUENCE = re.compile(rb"\xc3[\xa0-\xbf]|\xe2\x80[\x80-\xbf]")  # Accented letters, quotes and dashes.
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff]{4,}")


def read_text(path: StrPath) -> str:
    """The file's text, with its line ends as they are."""
    with open(path, "rb") as file:
        return decode_text(read_bytes(file, path), path)


def read_lines(
    file: BufferedReader, source: StrPath, on_error: Callable[[FormatError], None] | None = None
) -> Iterator[str]:
    """The lines of a file of any size, without their ends, decoded as ``decode_text`` would.

    With ``on_error``, a line that cannot be decoded is reported to it and comes out empty.
    """
    encoding = detect_encoding(file.peek(4096))
    is_wide = encoding.startswith(("UTF-16", "UTF-32"))
    # Latin-1 passes bytes through unchanged, so that each line can be judged once it has been read.
    lines = TextIOWrapper(file, encoding if is_wide else "latin-1")
    try:
        for number, line in enumerate(iter(lambda: lines.readline(MAX_FILE_BYTES), ""), start=1):
            if len(line) == MAX_FILE_BYTES:
                raise FormatError(source, number, f"longer than the limit of {MAX_FILE_BYTES:,} bytes")
            line = line.removesuffix("\n")
            try:
                yield line.removeprefix("\ufeff") if is_wide else decode_text(line.encode("latin-1"), source)
            except FormatError as error:
                if on_error is None:
                    raise FormatError(source, number, error.cause) from None
                on_error(FormatError(source, number, error.cause))
                yield ""
    except UnicodeDecodeError:
        raise FormatError(source, None, f"not valid {encoding}; save the file as UTF-8") from None
    finally:
        if not file.closed:
            lines.detach()


def read_bytes(file: BinaryIO, source: StrPath) -> bytes:
    """All that is left in the file, unless that is too much to hold."""
    data = bytearray()
    while block := file.read(1 << 20):
        data += block
        if len(data) > MAX_FILE_BYTES:
            raise FormatError(source, None, f"larger than the limit of {MAX_FILE_BYTES:,} bytes; split it")
    return bytes(data)


def decode_text(data: bytes, source: StrPath) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, without any byte order mark. ``source`` names the file."""
    encoding = detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = len(split_lines(data[: error.start].decode(encoding, "replace")))
        cause = f"byte 0x{data[error.start]:02X} is not valid {encoding}; save the file as UTF-8"
        raise FormatError(source, line, cause) from None
    if "\0" in text:
        line = len(split_lines(text[: text.index("\0")]))
        raise FormatError(source, line, "holds NUL bytes, so it is not UTF-8, UTF-16 or Windows-1252 text")
    return text.removeprefix("\ufeff")


def detect_encoding(data: bytes) -> str:
    """The encoding that the bytes are meant to be in, which is UTF-8 when nothing else is plausible."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte of Latin text.
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    if max(even, odd) > min(len(data), 4096) / 4 and min(even, odd) * 10 <= max(even, odd):
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        # Nearly any bytes decode as Windows-1252, so damaged UTF-8 and other scripts must be ruled out.
        other_script = sum(map(len, _NON_ASCII_RUN.findall(data))) > len(data) / 5
        if not other_script and not _UTF8_SEQUENCE.search(data):
            return "Windows-1252"
    return "UTF-8"


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them; ``str.splitlines`` also breaks at form feeds and the like."""
    return _LINE_END.split(text)


def write_atomically(path: StrPath, text: str) -> None:
    """Write UTF-8, creating folders as needed. A failure leaves any earlier file as it was."""
    with open_atomically(path) as file:
        file.write(text)


@contextmanager
def open_atomically(path: StrPath) -> Iterator[TextIO]:
    """A UTF-8 file that takes its name only when the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe, such as /dev/null, must be written to and not replaced.
        with open(path, "w", encoding="utf-8", newline="") as file:
            yield file
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".lmgc-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "x", encoding="utf-8", newline="") as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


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


def is_visible(name: str) -> bool:
    """Whether a file or folder of this name is the user's, and not a system's."""
    return not name.startswith(".") and name != "__MACOSX"


def _raise(error: OSError) -> None:
    raise error
