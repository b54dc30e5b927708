import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import pipeline

from lmgc_hf.paper.bilstm_training import BiLSTMTrainer
from lmgc_hf.training.job import fingerprint
from lmgc_hf.training.recipe import load_recipe
from lmgc_hf.training.run import Run
from lmgc_hf.training.trainer import GenerativeClassifierTrainer
from tests.commands import json_lines
from tests.training.paper import shrunk_overrides, shrunk_paper

WATCHED = str(Path(__file__).with_name("watched.py"))
OFTEN = {"save_steps": "3", "bilstm_segmenter.epochs": "4"}
pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs signals and gloo")]


def launch(launcher, backbone, data_dir, folder, fatal=("none", "0")):
    settings = [f"{name}={value}" for name, value in (shrunk_overrides(backbone) | OFTEN).items()]
    options = [
        "--recipe",
        "paper",
        "--data_dir",
        data_dir,
        "--output_dir",
        folder / "out",
        "--set",
        *settings,
    ]
    command = [sys.executable, *launcher, WATCHED, folder, *fatal, *options]
    on_cpu = os.environ | {"ACCELERATE_USE_CPU": "true", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, capture_output=True, text=True, env=on_cpu)


def weights(folder):
    return {path.parent.name: load_file(path) for path in folder.glob("*/model.safetensors")}


@pytest.fixture(scope="module")
def left_alone(tiny_backbone, rstdt, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    Run(shrunk_paper(tiny_backbone, OFTEN), rstdt, folder).train()
    assert len(weights(folder)) == 4
    return weights(folder)


def interrupt(monkeypatch, trainer, method, call):
    """Make the ``call``-th call of a method fail, and return the steps at which it is called."""
    steps, original = [], getattr(trainer, method)

    def counted(self, *args, **kwargs):
        steps.append(self.state.global_step)
        if len(steps) == call:
            raise KeyboardInterrupt
        return original(self, *args, **kwargs)

    monkeypatch.setattr(trainer, method, counted)
    return steps


@pytest.mark.skipif(torch.accelerator.is_available(), reason="only a CPU repeats itself bit for bit")
class TestResuming:
    def test_a_killed_run_resumes_at_its_step(self, tiny_backbone, rstdt, tmp_path, left_alone, monkeypatch):
        killed = launch([], tiny_backbone, rstdt, tmp_path, fatal=("tree_reranker", "7"))
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        assert not (tmp_path / "out" / "config.json").exists()
        steps = interrupt(monkeypatch, GenerativeClassifierTrainer, "training_step", None)
        Run(shrunk_paper(tiny_backbone, OFTEN), rstdt, tmp_path / "out").train()
        assert steps == list(range(6, 6 + len(steps)))
        torch.testing.assert_close(weights(tmp_path / "out"), left_alone, atol=0, rtol=0)

    @pytest.mark.parametrize(
        ("trainer", "method", "call"),
        [
            (BiLSTMTrainer, "training_step", 11),
            (BiLSTMTrainer, "validation_scores", 4),
            (GenerativeClassifierTrainer, "validation_scores", 2),
        ],
    )
    def test_no_average_or_validation_is_lost(
        self, tiny_backbone, rstdt, tmp_path, left_alone, monkeypatch, trainer, method, call
    ):
        steps = interrupt(monkeypatch, trainer, method, call)
        with pytest.raises(KeyboardInterrupt):
            Run(shrunk_paper(tiny_backbone, OFTEN), rstdt, tmp_path).train()
        Run(shrunk_paper(tiny_backbone, OFTEN), rstdt, tmp_path).train()
        assert 0 < steps[call] <= steps[call - 1]
        torch.testing.assert_close(weights(tmp_path), left_alone, atol=0, rtol=0)


@pytest.mark.parametrize(("fatal_step", "recorded"), [(2, "bf16"), (5, "bf16 and fp32")])
def test_the_record_has_each_precision_that_the_weights_were_trained_in(
    tiny_backbone, rstdt, tmp_path, monkeypatch, fatal_step, recorded
):
    def train(precision):
        Run(shrunk_paper(tiny_backbone, OFTEN | {"precision": precision}), rstdt, tmp_path).train()

    interrupt(monkeypatch, BiLSTMTrainer, "training_step", fatal_step)
    with pytest.raises(KeyboardInterrupt):
        train("fp32")
    train("bf16")
    assert json.loads((tmp_path / "training.json").read_text())["precision"] == recorded


def test_two_cpu_ranks_train_one_model_on_different_batches(tiny_backbone, rstdt, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    launcher = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    done = launch([*launcher, "--main_process_port", port], tiny_backbone, rstdt, tmp_path)
    assert done.returncode == 0, done.stderr

    first, second = (json_lines((tmp_path / f"{rank}.jsonl").read_text()) for rank in (0, 1))
    stages = {(stage, ranks) for stage, _, ranks in (record["step"] for record in first)}
    assert stages == {("bilstm_segmenter", 2), ("segmentation_reranker", 2), ("tree_reranker", 2)}
    for one, other in zip(first, second, strict=True):
        assert (one["step"], one["weights"]) == (other["step"], other["weights"])
        assert one["batch"] != other["batch"]
    assert len({record["weights"] for record in first}) > len(first) / 2
    assert json.loads((tmp_path / "out" / "training.json").read_text())["processes"] == 2
    result = pipeline("rst-parsing", model=str(tmp_path / "out"))(
        {"edus": [["We left", "because it rained."]]}
    )
    assert len(result["relations"]) == 1


def test_a_stage_is_named_only_by_settings_that_differ_from_their_defaults():
    """Otherwise a release with one more setting could not resume an earlier release's run."""
    settings = load_recipe("smoke", {"candidates.folds": "2"}).candidates
    assert fingerprint(settings) == fingerprint({"num_candidates": 5, "folds": 2})
