"""Reading text a block at a time, so that a file of any size is streamed, or refused early."""

import codecs
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import BinaryIO, Self

from lmgc_hf.errors import FormatError
from lmgc_hf.limits import MAX_FILE_BYTES, MAX_RECORD_CHARACTERS

StrPath = str | os.PathLike[str]
OnError = Callable[[FormatError], None]

_BLOCK, _OPENING = 1 << 16, 4096
# No detector tells a damaged UTF-8 file from one in a legacy encoding, so admitting any would garble it.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LINE_END = re.compile(r"\r\n|\r|\n")
_AFTER_LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")
# The error handler "surrogateescape" turns a byte that cannot be decoded into one of these surrogates.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class TextFile:
    """The text of an open binary file, without any byte order mark.

    Args:
        source: Names the file in errors and warnings.
        encoding: If None, the file must be Unicode.
    """

    def __init__(self, file: io.BufferedReader, source: StrPath, encoding: str | None = None) -> None:
        self.file, self.source, self.is_encoding_given = file, source, bool(encoding)
        self.encoding = checked_encoding(encoding or find_encoding(file.peek(_OPENING)[:_OPENING]))

    @classmethod
    def of_bytes(cls, data: bytes, source: StrPath, encoding: str | None = None) -> Self:
        """The text of a file that is in memory."""
        return cls(io.BufferedReader(io.BytesIO(data)), source, encoding)

    def opening(self) -> str:
        """Roughly the first few thousand characters, which stay unread."""
        start = self.file.peek(_OPENING)[:_OPENING]
        decoder = codecs.getincrementaldecoder(self.encoding)("ignore")
        try:
            return decoder.decode(start).removeprefix("\ufeff")
        except UnicodeError:  # Reading will say what is wrong.
            return ""

    def read(self, limit: int) -> str:
        """All of the text, with its line ends as they are, unless it has more than ``limit`` characters."""
        if len(text := self.read_past(limit)) > limit:
            raise FormatError(
                self.source, None, f"the text is over the limit of {limit:,} characters; split it"
            )
        return text

    def read_past(self, limit: int) -> str:
        """All of the text, or else little more than ``limit`` characters of it."""
        blocks, size = [], 0
        for block in self.blocks():
            blocks.append(block)
            if (size := size + len(block)) > limit:
                break
        return "".join(blocks)

    def blocks(self) -> Iterator[str]:
        """The text in pieces, as they arrive."""
        for line, block in self._decoded():
            if fault := _NOT_TEXT.search(block):
                raise self._error(line + count_line_ends(block[: fault.start()]), fault.group())
            yield block

    def lines(self, keep_ends: bool = False) -> Iterator[tuple[int, str]]:
        """Each line's number and text."""
        return chain.from_iterable(self.line_blocks(keep_ends=keep_ends))

    def line_blocks(
        self, on_error: OnError | None = None, keep_ends: bool = False
    ) -> Iterator[Iterable[tuple[int, str]]]:
        """Numbered lines, in the groups in which they arrive.

        With ``on_error``, a line that cannot be decoded is reported to it and left out.
        """
        unfinished: list[str] = []
        size = line = 0
        for line, block in self._decoded():
            first, *others = _AFTER_LINE_END.split(block) if keep_ends else split_lines(block)
            unfinished.append(first)
            if (size := size + len(first)) > MAX_RECORD_CHARACTERS:
                cause = f"this line is over the limit of {MAX_RECORD_CHARACTERS:,} characters"
                raise FormatError(self.source, line, cause)
            if others:
                lines = ["".join(unfinished), *others[:-1]]
                unfinished, size = others[-1:], len(others[-1])
                yield self._readable(lines, line, on_error)
                line += len(lines)
        if size:
            lines, unfinished = ["".join(unfinished)], []
            yield self._readable(lines, line, on_error)

    def _readable(self, lines: list[str], first: int, on_error: OnError | None) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(lines, start=first):
            if not (fault := _NOT_TEXT.search(line)):
                yield number, line
            elif on_error:
                on_error(self._error(number, fault.group()))
            else:
                raise self._error(number, fault.group())

    def _decoded(self) -> Iterator[tuple[int, str]]:
        """Each block with the number of the line that it starts in. No CRLF is cut in two."""
        decoder, line, is_first = codecs.getincrementaldecoder(self.encoding)("surrogateescape"), 1, True
        line_ends = io.IncrementalNewlineDecoder(None, translate=False)
        while True:
            data = self.file.read1(_BLOCK)
            try:
                block = decoder.decode(data, final=not data)
            except UnicodeError:
                raise FormatError(self.source, None, self._advice(f"not valid {self.encoding}")) from None
            if is_first and block:
                block, is_first = block.removeprefix("\ufeff"), False
            block = line_ends.decode(block, final=not data)
            yield line, block
            line += count_line_ends(block)
            if not data:
                return

    def _error(self, line: int, character: str) -> FormatError:
        if character == "\0":
            return FormatError(self.source, line, self._advice("holds NUL bytes, so it is not plain text"))
        name = self.encoding.upper().removesuffix("-SIG")
        cause = f"byte 0x{ord(character) - 0xDC00:02X} is not valid {name}"
        return FormatError(self.source, line, self._advice(cause))

    @staticmethod
    def _advice(cause: str) -> str:
        return f"{cause}; save the file as UTF-8, or name its encoding, as in --encoding cp1252"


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
    with open(path, "rb") as file:
        return TextFile(file, path, encoding).read(MAX_FILE_BYTES)


def decode_text(data: bytes, source: StrPath, encoding: str | None = None) -> str:
    """What ``read_text`` gives for a file of these bytes. ``source`` names the file."""
    return TextFile.of_bytes(data, source, encoding).read(MAX_FILE_BYTES)


def read_bytes(file: BinaryIO, source: StrPath) -> bytes:
    """All that is left in the file, unless that is too much to hold."""
    data = bytearray()
    while block := file.read(1 << 20):
        data += block
        if len(data) > MAX_FILE_BYTES:
            raise FormatError(source, None, f"larger than the limit of {MAX_FILE_BYTES:,} bytes; split it")
    return bytes(data)


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them; ``str.splitlines`` also breaks at form feeds and the like."""
    return _LINE_END.split(text)


def count_line_ends(text: str) -> int:
    """One less than the number of lines that ``split_lines`` gives."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
