"""Running ``lmgc`` in this process, as a shell would."""

import io
import sys

import pytest

from lmgc_hf.cli.main import main


@pytest.fixture
def lmgc(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and returns its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        capsys.readouterr()
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run
