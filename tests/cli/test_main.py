import subprocess
import sys

import pytest

from lmgc_hf.cli import convert
from lmgc_hf.cli.main import COMMANDS
from tests.document.examples import chain, rain


@pytest.mark.parametrize("arguments", [["--help"], ["convert", "a.rs3", "--to", "html"]])
def test_no_heavy_library_is_loaded(tmp_path, arguments):
    rain().write(tmp_path / "a.rs3")
    command = [sys.executable, "-X", "importtime", "-m", "lmgc_hf", *arguments]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "lmgc_hf.cli.main" in imported
    assert not imported & {"torch", "transformers", "datasets", "numpy"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(lmgc, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        lmgc(command, "--help")
    assert f"usage: lmgc {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ValueError("two\nlines"), "lmgc: error: two lines\n"),
        (ModuleNotFoundError(name="datasets"), "pip install '.[train]'\n"),
    ],
)
def test_errors_are_one_line(lmgc, monkeypatch, error, message):
    def fail(args):
        raise error

    monkeypatch.setattr(convert, "run", fail)
    status, _, err = lmgc("convert", "-")
    assert status == 1 and err.endswith(message) and err.count("\n") == 1


@pytest.mark.parametrize(
    ("option", "message"), [("--encoding", "unknown encoding 'Klingon'"), ("--language", "must be a code")]
)
def test_a_bad_value_of_an_option_is_explained(lmgc, capsys, option, message):
    with pytest.raises(SystemExit, match="2"):
        lmgc("parse", option, "Klingon")
    assert message in capsys.readouterr().err


def test_a_reader_that_leaves_early_gets_no_traceback(tmp_path):
    chain(1000).write(tmp_path / "a.dis")
    command = [sys.executable, "-m", "lmgc_hf", "convert", tmp_path / "a.dis"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
