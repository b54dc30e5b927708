"""Text files as people save them, and output files that are either whole or absent."""

from lmgc_hf.files.folders import is_visible, told_apart, visible_files
from lmgc_hf.files.reading import (
    OnError,
    StrPath,
    TextFile,
    checked_encoding,
    count_line_ends,
    decode_text,
    find_encoding,
    read_bytes,
    read_text,
    split_lines,
)
from lmgc_hf.files.writing import has_content, naming, open_atomically, write_atomically

__all__ = [
    "OnError",
    "StrPath",
    "TextFile",
    "checked_encoding",
    "count_line_ends",
    "decode_text",
    "find_encoding",
    "has_content",
    "is_visible",
    "naming",
    "open_atomically",
    "read_bytes",
    "read_text",
    "split_lines",
    "told_apart",
    "visible_files",
    "write_atomically",
]
