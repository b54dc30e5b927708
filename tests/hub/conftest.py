"""Every test here talks to the stand-in, with the stand-in's token, and can reach nothing else."""

import json
import shutil

import pytest


@pytest.fixture(autouse=True)
def only_the_stand_in(hub):
    return hub


@pytest.fixture
def run_dir(tiny_model_dir, tmp_path):
    """A copy of a run's folder, which a test may change."""
    return shutil.copytree(tiny_model_dir, tmp_path / "run")


@pytest.fixture
def model(run_dir):
    from lmgc_hf import RSTModel

    return RSTModel.from_pretrained(run_dir)


@pytest.fixture
def edit_report(run_dir):
    def edit(**changes):
        path = run_dir / "training.json"
        report = json.loads(path.read_text())
        report["recipe"] |= changes.pop("recipe", {})
        path.write_text(json.dumps(report | changes))

    return edit
