import io
import os

import pytest

from lmgc_hf import files
from lmgc_hf.errors import FormatError
from lmgc_hf.files import decode_text, open_atomically, read_lines, read_text, write_atomically

TEXT = "The café’s “new” menu – €5.\r\nIt opens soon.\n"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_text(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes(TEXT.encode(encoding))
    assert read_text(tmp_path / "a.txt") == TEXT


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_streamed_in_every_encoding(encoding, end):
    file = io.BufferedReader(io.BytesIO(f"one{end}{end}café\x0c ’s{end}".encode(encoding)))
    assert list(read_lines(file, "a")) == ["one", "", "café\x0c ’s"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"fine\n\x81", "a.txt:2: byte 0x81 is not valid Windows-1252"),
        ("café\n’".encode()[:-1], "a.txt:2: byte 0xE2 is not valid UTF-8"),
        ("Поезд ушёл вовремя".encode("cp1251"), "a.txt:1: .* not valid UTF-8"),
        ("cut".encode("utf-16")[:-1], "not valid UTF-16"),
        (b"PK\x03\x04\x00\x00 an archive", "NUL bytes"),
    ],
)
def test_undecodable_bytes_are_refused_by_name(data, message):
    with pytest.raises(FormatError, match=message):
        decode_text(data, "a.txt")


def test_an_oversized_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    (tmp_path / "a.txt").write_text("more than ten bytes")
    with pytest.raises(FormatError, match="limit of 10 bytes"):
        read_text(tmp_path / "a.txt")


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "new" / "a.txt"
    write_atomically(path, "old")
    with pytest.raises(RuntimeError), open_atomically(path) as file:
        file.write("half")
        raise RuntimeError
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [("a.txt", "old")]


@pytest.mark.skipif(os.name != "posix", reason="POSIX modes and links")
def test_rewriting_keeps_links_and_permissions(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "private").read_text() == "new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
