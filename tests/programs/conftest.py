import importlib
import pickle
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def measuring(monkeypatch):
    """The benchmarks' shared module, found as they find it."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("measuring")


@pytest.fixture
def run(request, measuring, monkeypatch, capsys):
    """Runs the program that the test's ``program`` mark names, as ``python`` would, and gives its output."""

    def in_this_process(work, *arguments):
        # A fresh process takes seconds to import torch. What one would be sent must still pickle.
        work, arguments = pickle.loads(pickle.dumps((work, arguments)))
        return pickle.loads(pickle.dumps(work(*arguments)))

    monkeypatch.setattr(measuring, "in_fresh_process", in_this_process)

    def run(*arguments, status=0):
        path = str(ROOT / request.node.get_closest_marker("program").args[0])
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
        capsys.readouterr()
        ended_with = 0
        try:
            runpy.run_path(path, run_name="__main__")
        except SystemExit as ending:
            ended_with = ending.code or 0
        printed = capsys.readouterr()
        assert ended_with == status, printed.out + printed.err
        return printed.out

    return run
