"""Shared fixtures. Imports are inside them, so that tests of plain Python do not wait for torch."""

import os
import shutil
import socket
import tempfile

import pytest
from hypothesis import settings

# Tiny models gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
# Invented corpora do not belong in the user's own cache. The folder is removed at exit.
_DATASETS_CACHE = tempfile.TemporaryDirectory()
os.environ["HF_DATASETS_CACHE"] = _DATASETS_CACHE.name
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    from tests.tiny import write_tiny_mpnet

    return write_tiny_mpnet(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def tiny_gum(tmp_path_factory):
    from tests.corpora import write_gum

    folder = tmp_path_factory.mktemp("gum")
    write_gum(folder)
    return folder


@pytest.fixture(scope="session")
def rstdt(tmp_path_factory):
    from tests.corpora import write_rstdt

    return write_rstdt(tmp_path_factory.mktemp("rstdt"))


@pytest.fixture(scope="session")
def tiny_model_dir(tmp_path_factory, tiny_backbone, tiny_gum):
    """A training run's output: whole base models, and rerankers stored as adapters over ``tiny_backbone``."""
    from lmgc_hf.training.run import Run
    from tests.tiny import calibrate, tiny_recipe

    folder = tmp_path_factory.mktemp("model")
    Run(tiny_recipe(tiny_backbone), tiny_gum, folder).train()
    calibrate(folder)
    return folder


@pytest.fixture(scope="session")
def shared_reranker_dir(tmp_path_factory, tiny_model_dir, tiny_backbone, tiny_gum):
    """The same base models, with one reranker for segmentations, trees and links."""
    from lmgc_hf.training.run import WORK_FOLDER, Run
    from tests.tiny import tiny_recipe

    folder = tmp_path_factory.mktemp("shared")
    shutil.copytree(tiny_model_dir / WORK_FOLDER, folder / WORK_FOLDER)
    settings = {"backbone": tiny_backbone, "layers": 1, "lora_rank": 4, "lead_words": 3, "epochs": 6}
    settings |= {"batch_tokens": 256, "learning_rate": 0.01, "segmentation_margin": 30, "tree_margin": 30}
    overrides = {f"reranker.{name}": str(value) for name, value in settings.items()}
    recipe = tiny_recipe(tiny_backbone, segmentation_reranker="null", tree_reranker="null", **overrides)
    Run(recipe, tiny_gum, folder, overwrite=True).train()
    return folder


@pytest.fixture(scope="session")
def tiny_parser(tiny_model_dir):
    from transformers import pipeline

    import lmgc_hf  # noqa: F401

    return pipeline("rst-parsing", model=str(tiny_model_dir))


@pytest.fixture(scope="module")
def server():
    from tests.hub.stand_in import StandInHub

    with StandInHub() as server:
        yield server
        server.shutdown()


@pytest.fixture
def hub(server, monkeypatch, tmp_path_factory):
    """The stand-in for the Hub, with its token. Nothing else can be reached."""
    from huggingface_hub import constants

    from tests.hub.stand_in import TOKEN

    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + template[template.index("/{") :]
    )
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path_factory.getbasetemp() / "no_token"))
    monkeypatch.delenv("HUGGING_FACE_HUB_TOKEN", raising=False)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    for record in (server.repos, server.failures, server.requests):
        record.clear()
    return server
