"""Threads and GPUs, as the user or a launcher sets them."""

import os
import subprocess
import sys
from unittest import mock

import pytest
import torch

from lmgc_hf import LMGCTrainingArguments
from lmgc_hf.training.environment import Environment
from lmgc_hf.training.settings import Recipe
from lmgc_hf.training.token_budget import TokenBudgetTrainer

ONE, LAUNCHED = {"OMP_NUM_THREADS": "1"}, {"TORCHELASTIC_RUN_ID": "x"}


@pytest.mark.parametrize(
    ("own", "parents", "threads"),
    [
        ({}, {}, 8),
        ({"OMP_NUM_THREADS": "3"}, {}, 3),
        (ONE, {}, 1),
        (ONE | LAUNCHED, {}, 8),
        (ONE | LAUNCHED, ONE, 1),
    ],
)
def test_the_users_omp_num_threads_holds_and_a_launchers_default_does_not(monkeypatch, own, parents, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("psutil.Process.environ", lambda _: parents)
    monkeypatch.setattr(torch, "set_num_threads", set_threads := mock.Mock())
    with mock.patch.dict(os.environ, own | {"ACCELERATE_USE_CPU": "true"}, clear=True):
        Environment.start(Recipe())
    set_threads.assert_called_with(threads)


def test_two_gpus_without_a_launcher_do_not_mean_data_parallel(tmp_path):
    arguments, model = LMGCTrainingArguments(tmp_path, use_cpu=True), torch.nn.Linear(1, 1)
    arguments._n_gpu = 2
    with pytest.warns(UserWarning, match="accelerate launch"):
        trainer = TokenBudgetTrainer(model, arguments)
    assert trainer._wrap_model(model) is model


@pytest.mark.slow
def test_the_command_has_threads_sleep_before_torch_is_loaded():
    code = """
import os
from lmgc_hf.cli.main import main
main(["train", "--recipe", "none", "--data_dir", "a", "--output_dir", "b"])
print(os.environ.get("OMP_WAIT_POLICY"))
"""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert done.stdout == "PASSIVE\n"
