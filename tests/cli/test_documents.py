import json
from pathlib import Path

import pytest

from tests.formats.made_files import SCAN, docx, page, pdf, word_paragraph, xlsx


@pytest.fixture
def parse(lmgc, tiny_model_dir):
    def run(*arguments, **options):
        status, out, err = lmgc("parse", *arguments, "--model", tiny_model_dir, "--to", "json", **options)
        return status, [(each["id"], each["text"]) for each in map(json.loads, out.splitlines())], err

    return run


def test_a_mixed_folder_is_done_but_for_its_bad_files(parse):
    files = {"a.docx": docx(word_paragraph("We left.")), "b.pdf": pdf(SCAN), "c.html": b"<p>We left."}
    Path("in").mkdir()
    for name, content in (files | {"d.pdf": pdf(page((50, 50, "We left."))), "e.txt": b"We left."}).items():
        Path("in", name).write_bytes(content)
    status, found, err = parse("in")
    assert (status, found) == (1, [(name, "We left.") for name in "acde"])
    assert "b.pdf: has no text layer" in err


def test_a_pdf_on_standard_input(parse):
    assert parse(stdin=pdf(page((50, 50, "We left."))))[:2] == (0, [("", "We left.")])


def test_convert_sends_prose_to_parse(lmgc):
    Path("a.html").write_text("<p>We left.")
    status, _, err = lmgc("convert", "a.html")
    assert status == 1 and "html holds no trees" in err


def test_a_workbook_gives_a_document_a_row(parse):
    rows = [["Review"], [], ["ID", " review "], [7, "We left,\nsadly.", "stray"], [], ["007", 12], [9]]
    Path("a.xlsx").write_bytes(xlsx(Notes=[["About"]], Data=rows, Old=[["review"], ["No."]]))
    status, found, err = parse("a.xlsx", "--column", "Review")
    assert (status, found) == (0, [("7", "We left,\nsadly."), ("007", "12"), ("9", "")])
    assert "read only the sheet 'Data', not 'Old'" in err and "a.xlsx:7: this row has no text" in err


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (None, [], "choose its text with --column. The columns are 'stars', 'review'"),
        (None, ["--column", "body"], "no column is named 'body'; the columns are 'stars', 'review'"),
        (900, ["--column", "review"], "a.xlsx: is damaged"),
    ],
)
def test_a_workbook_that_cannot_be_used(parse, size, options, message):
    Path("a.xlsx").write_bytes(xlsx(Data=[["stars", "review"], [1, "Bad."]])[:size])
    status, found, err = parse("a.xlsx", *options)
    assert (status, found) == (1, []) and message in err


@pytest.mark.parametrize(("suffix", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_pictures_go_to_a_file_or_a_folder(lmgc, suffix, signature):
    Path("a.edus").write_text("We left.")
    assert lmgc("convert", "a.edus", "-o", f"a.{suffix}")[0] == 0
    assert lmgc("convert", "a.edus", "--to", suffix, "-o", "out/")[0] == 0
    assert Path(f"a.{suffix}").read_bytes()[:4] == Path(f"out/a.{suffix}").read_bytes()[:4] == signature
    status, out, err = lmgc("convert", "a.edus", "--to", suffix)
    assert status and not out and "needs --output" in err


def test_from_names_a_format_of_prose(parse):
    assert parse("--from", "html", stdin=b"<p>We left.")[:2] == (0, [("", "We left.")])
