import errno
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf import files
from lmgc_hf.errors import FormatError
from lmgc_hf.files import TextFile, decode_text, open_atomically, read_text, write_atomically

TEXT = "The café’s “new” menu – €5.\r\nIt opens soon.\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
PROSE = "We left early because it rained.\n"


def text_file(data, encoding=None):
    return TextFile(io.BufferedReader(io.BytesIO(data)), "a.txt", encoding)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", [TEXT, "Thanks", PROSE * 3000 + TEXT], ids=["accents", "short", "late"])
def test_unicode_is_read_without_a_word(tmp_path, encoding, text):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (text, "Windows-1252")
            for text in (TEXT, "café", "£5", "naïve", "Uh –", "©2020", "“Go”", "„Groß“, sagte er.")
        ),
        pytest.param(PROSE * 9000 + "Zoë left.", "Windows-1252", id="late"),
        ("Поезд ушёл вовремя, и мы остались.", "Windows-1251"),
        ("因为下雨，我们很早就离开了。", "GB18030"),
    ],
)
def test_another_encoding_is_never_guessed_and_is_read_once_it_is_named(text, encoding):
    with pytest.raises(FormatError, match=r"a\.txt:\d+: byte 0x.. is not valid UTF-8.*--encoding"):
        decode_text(text.encode(encoding), "a.txt")
    assert decode_text(text.encode(encoding), "a.txt", encoding) == text


@pytest.mark.filterwarnings("error")
def test_a_given_encoding_is_obeyed():
    assert decode_text("Příliš žluťoučký".encode("cp1250"), "a.txt", "cp1250") == "Příliš žluťoučký"
    assert decode_text("Go".encode("utf-8-sig"), "a.txt", "utf8") == "Go"
    with pytest.raises(FormatError, match=r"a\.txt:2: byte 0xE9 is not valid UTF-8"):
        decode_text(b"A\ncaf\xe9", "a.txt", "utf-8")
    with pytest.raises(ValueError, match="unknown encoding 'base64'"):
        decode_text(b"", "a.txt", "base64")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"fine\n\x81", "a.txt:2: byte 0x81 is not valid UTF-8"),
        ("café\n’".encode()[:-1], "a.txt:2: byte 0xE2 is not valid UTF-8"),
        (f"It costs £5.\n{PROSE * 20}".encode() + b"it\x92s", "a.txt:22: byte 0x92 is not valid UTF-8"),
        ("Поезд ушёл вовремя.\n".encode() + b"\xff", "a.txt:2: byte 0xFF is not valid UTF-8"),
        ("cut".encode("utf-16")[:-1], "not valid UTF-16"),
        (b"PK\x03\x04\x00\x00 an archive", "NUL bytes"),
    ],
    ids=["stray", "cut", "pasted", "Russian", "wide", "binary"],
)
def test_undecodable_bytes_are_refused_by_name(data, message):
    with pytest.raises(FormatError, match=message):
        decode_text(data, "a.txt")


@given(
    st.sampled_from([TEXT, "It costs £5.", "Поезд ушёл.", "東京 called."]), st.integers(0x80, 0xFF), st.data()
)
def test_a_bad_byte_in_utf8_is_refused(text, byte, data):
    place = data.draw(st.integers(0, len(text)))
    with pytest.raises(FormatError, match=r"a\.txt:\d: byte 0x.. is not valid UTF-8"):
        decode_text(text[:place].encode() + bytes([byte]) + text[place:].encode(), "a.txt")


@pytest.mark.parametrize("text", ["\x1b[1mGo\x1b[0m", "a\x0cb\x01", "1+AGE-2 ~{ab~}", "GIF89a is a format."])
def test_odd_ascii_stays_as_it_is(text):
    assert decode_text(text.encode(), "a.txt") == text


class Trickle(io.BytesIO):
    """Gives a few bytes at a time, as a pipe may."""

    def __init__(self, data, block):
        super().__init__(data)
        self.block = block

    def readinto(self, buffer):
        return super().readinto(memoryview(buffer)[: self.block])


@given(st.text("a é東\r\n\x0c"), st.sampled_from(UNICODE), st.integers(1, 9))
def test_lines_do_not_depend_on_how_the_bytes_arrive(text, encoding, block):
    expected = re.split("\r\n|\r|\n", text)
    trickle = io.BufferedReader(Trickle(text.encode(encoding), block + 3))
    lines = [(number, line.rstrip("\r\n")) for number, line in TextFile(trickle, "a.txt", encoding).lines()]
    assert lines == list(enumerate(expected if expected[-1] else expected[:-1], start=1))


def test_a_character_on_the_edge_of_a_block_does_not_mislead_the_guess():
    text = "a" * (files._OPENING_BYTES - 1) + "é and more"
    assert decode_text(text.encode(), "a.txt") == text


def test_reading_stops_at_the_limit():
    file = text_file(b"a" * 1_000_000)
    with pytest.raises(FormatError, match="limit of 10 characters"):
        file.text(10)
    assert file.buffer.tell() < 100_000


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "new" / "a.txt"
    write_atomically(path, "old")
    with pytest.raises(RuntimeError), open_atomically(path) as file:
        file.write(b"half")
        raise RuntimeError
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [("a.txt", "old")]


def test_rewriting_keeps_links_and_permissions(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "private").read_text() == "new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError) as caught, open_atomically(tmp_path / "a.txt"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path / "a.txt"))
