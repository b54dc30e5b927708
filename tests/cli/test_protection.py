"""No command replaces the user's own files unless it is told to."""

import signal
import subprocess
import sys

import pytest

from lmgc_hf.cli.main import main
from lmgc_hf.cli.protection import OutputFiles
from tests.document.examples import rain


@pytest.fixture
def corpus(tmp_path):
    for name in ("corpus/a.dis", "corpus/a.rs3", "corpus/posts.jsonl", "elsewhere/b.jsonl", "trees/a.rs3"):
        rain("mine").write(tmp_path / name)
    rain().write(tmp_path / "by_id/posts/mine.rs3")
    (tmp_path / "report").mkdir()
    (tmp_path / "report/results.json").write_text("{}")
    (tmp_path / "corpus/0.txt").write_text("We left.")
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
        "parse corpus/ --from text --to rs3 -o trees/",
        "parse corpus/posts.jsonl --to rs3 -o by_id/",
        "parse --text Go. -o trees/a.rs3",
        "convert corpus/a.dis corpus/posts.jsonl --to json -o corpus/a.rs3",
        "compare corpus trees -o corpus/a.rs3",
        "compare corpus trees -o elsewhere/b.jsonl",
        "evaluate --candidates elsewhere/b.jsonl --output elsewhere/b.jsonl",
        "evaluate --data_dir corpus --report report",
        "publish ada/parser --dry-run report",
    ],
)
def test_the_users_files_are_kept_before_any_model_is_loaded(lmgc, corpus, tmp_path, command):
    before = contents(tmp_path)
    status, _, err = lmgc(
        *command.split(), *([] if command.startswith("co") else ["--model", "no/such/model"])
    )
    assert status == 1 and "would replace" in err and "--overwrite" in err
    assert contents(tmp_path) == before


def test_standard_input_is_not_replaced(corpus, monkeypatch, capsys):
    with open(corpus / "posts.jsonl") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert main(["convert", "-", "-o", str(corpus / "posts.jsonl")]) == 1
    assert "would replace" in capsys.readouterr().err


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


@pytest.mark.parametrize("bad", ["missing.rs3", "corpus/a.txt"])
def test_even_overwrite_keeps_a_complete_file_when_an_input_fails(lmgc, corpus, tmp_path, bad):
    before = contents(tmp_path)
    assert lmgc("convert", "corpus/a.rs3", bad, "-o", "elsewhere/b.jsonl", "--overwrite")[0] == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", ["convert corpus/a.rs3 --to html", "compare corpus/a.rs3 corpus/a.dis"])
def test_an_empty_file_is_filled_and_a_second_run_needs_overwrite(lmgc, corpus, tmp_path, command):
    (tmp_path / "out").touch()
    assert [lmgc(*command.split(), "-o", "out", *more)[0] for more in ([], [], ["--overwrite"])] == [0, 1, 0]


def test_a_file_that_appears_during_the_run_is_kept(tmp_path):
    def pieces():
        (tmp_path / "a").write_text("mine")
        yield "result"

    with pytest.raises(FileExistsError):
        OutputFiles(overwrite=False).write(tmp_path / "a", pieces())
    assert contents(tmp_path) == {tmp_path / "a": b"mine"}


@pytest.mark.slow
def test_dev_stdout_is_appended_to(corpus, tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with open(log, "a") as stdout:
        command = "convert", corpus / "posts.jsonl", "--to", "json", "-o", "/dev/stdout"
        subprocess.run([sys.executable, "-m", "lmgc_hf", *command], stdout=stdout, check=True)
    assert log.read_text() == "earlier\n" + (corpus / "posts.jsonl").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_termination_leaves_no_draft(tmp_path, name):
    code = f"""
import pathlib, signal, sys
from lmgc_hf.cli.protection import OutputFiles
signal.signal(signal.{name}, signal.SIG_DFL)
OutputFiles(overwrite=False).write(pathlib.Path(sys.argv[1], "a"), map(signal.raise_signal, [signal.{name}]))
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 128 + signal.Signals[name]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_the_programs_signal_handler_is_kept(tmp_path, handler):
    before = signal.signal(signal.SIGTERM, handler)
    OutputFiles(overwrite=False).write(tmp_path / "a.txt", ["text"])
    assert signal.signal(signal.SIGTERM, before) == handler
