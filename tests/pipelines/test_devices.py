"""Which device the pipeline takes. The meta device stands in for an accelerator."""

import pytest
import torch
from transformers import pipeline
from transformers.pipelines import base

from lmgc_hf import CRFSegmenter, RSTModel
from lmgc_hf.runtime.devices import chosen_device


def test_the_device_holds_under_a_launcher(tiny_model_dir, monkeypatch):
    monkeypatch.setattr(base, "_is_torch_distributed_initialized", lambda: True)
    parser = pipeline("rst-parsing", model=str(tiny_model_dir), device="meta")
    assert parser.device.type == parser.model.device.type == "meta"


@pytest.mark.parametrize(
    ("present", "asked", "chosen"),
    [
        ("mps", None, "cpu"),
        ("mps", "mps", "mps"),
        ("mps", 0, "mps:0"),
        ("cuda", None, "cuda:0"),
        ("cuda", 1, "cuda:1"),
        ("cuda", -1, "cpu"),
        (None, 0, "cpu"),
    ],
)
def test_mps_is_taken_only_when_it_is_asked_for(monkeypatch, present, asked, chosen):
    monkeypatch.setattr(
        torch.accelerator, "current_accelerator", lambda **_: present and torch.device(present)
    )
    assert str(chosen_device(asked)) == chosen


def test_a_mac_parses_on_its_cpu(tiny_model_dir, monkeypatch):
    monkeypatch.setattr(base, "is_torch_mps_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    assert pipeline("rst-parsing", model=str(tiny_model_dir)).device.type == "cpu"


@pytest.mark.parametrize(("kind", "subfolder"), [(RSTModel, ""), (CRFSegmenter, "segmenter")])
def test_from_pretrained_takes_device_and_torch_dtype(tiny_model_dir, kind, subfolder):
    model = kind.from_pretrained(tiny_model_dir / subfolder, device="meta", torch_dtype=torch.bfloat16)
    assert (model.device.type, model.dtype) == ("meta", torch.bfloat16)
