"""No command replaces the user's own files unless it is told to."""

import sys

import pytest

from lmgc_hf.cli.main import main
from tests.documents.examples import rain


@pytest.fixture
def corpus(tmp_path):
    for name in ("corpus/a.dis", "corpus/a.rs3", "corpus/posts.jsonl", "elsewhere/b.jsonl"):
        rain("mine").write(tmp_path / name)
    (tmp_path / "corpus/a.txt").write_text("We left.")
    (tmp_path / "corpus/linked").symlink_to("../elsewhere")
    (tmp_path / "alias").symlink_to("corpus")
    return tmp_path / "corpus"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "parse corpus/ --from text --to rs3 -o corpus/",
        "parse corpus/a.txt --to rs3 -o corpus/",
        "parse corpus/ -o corpus/posts.jsonl",
        "parse corpus/ -o alias/posts.jsonl",
        "parse corpus/ -o elsewhere/b.jsonl",
        "convert corpus/ --from dis --to rs3 -o corpus/",
        "convert corpus/a.rs3 -o alias/a.rs3",
    ],
)
def test_the_users_files_are_kept(lmgc, corpus, tmp_path, command):
    before = contents(tmp_path)
    status, _, err = lmgc(*command.split())
    assert status == 1 and "would replace" in err and "--overwrite" in err
    assert contents(tmp_path) == before


def test_standard_input_is_not_replaced(corpus, monkeypatch, capsys):
    with open(corpus / "posts.jsonl") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert main(["convert", "-", "-o", str(corpus / "posts.jsonl")]) == 1
    assert "would replace the input" in capsys.readouterr().err


def test_overwrite_replaces_them(lmgc, corpus):
    (corpus / "a.rs3").write_text("old")
    assert lmgc("convert", "corpus/a.dis", "--to", "rs3", "-o", "corpus/", "--overwrite")[0] == 0
    assert "because it rained" in (corpus / "a.rs3").read_text()


def test_an_input_with_a_bad_line_is_not_rewritten_without_it(lmgc, corpus):
    content = rain().to_string("json") + "{oops\n"
    (corpus / "posts.jsonl").write_text(content)
    status, _, err = lmgc("convert", "corpus/posts.jsonl", "-o", "corpus/posts.jsonl", "--overwrite")
    assert status == 1 and "left as it is" in err
    assert (corpus / "posts.jsonl").read_text() == content


@pytest.mark.parametrize("command", ["corpus/a.rs3 -o corpus/a.html", "corpus/ --to svg -o pictures/"])
def test_an_ordinary_run_can_be_repeated(lmgc, corpus, command):
    assert [lmgc("convert", *command.split())[0] for _ in range(2)] == [0, 0]
