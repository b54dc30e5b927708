"""Every test here talks to the stand-in, with the stand-in's token, and can reach nothing else."""

import json
import shutil
import socket

import pytest
from huggingface_hub import constants

from tests.hub.stand_in import TOKEN, StandInHub


@pytest.fixture(scope="module")
def server():
    with StandInHub() as server:
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def hub(server, monkeypatch, tmp_path_factory):
    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path_factory.getbasetemp() / "no_token"))
    monkeypatch.delenv("HUGGING_FACE_HUB_TOKEN", raising=False)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    for record in (server.repos, server.failures, server.requests):
        record.clear()
    return server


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
