"""Adapters that train over int8 matrices, against the same adapters over the exact ones."""

import copy

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel

from lmgc_hf.document.labels import read_descriptions
from lmgc_hf.training import environment
from lmgc_hf.training.base_trainer import BaseModelTrainer
from lmgc_hf.training.lora import add_lora
from lmgc_hf.training.packed import packed_matrices
from lmgc_hf.training.run import Run
from lmgc_hf.training.stages.rerankers import new_reranker
from tests.runtime.machine import trains_in_int8
from tests.tiny import tiny_recipe
from tests.training.test_resuming_and_ranks import interrupt

pytestmark = trains_in_int8


def adapted(kind, frozen_layers=0):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
    config = AutoConfig.for_model(kind, vocab_size=100, initializer_range=0.1, **sizes)
    backbone = AutoModel.from_config(config)
    add_lora(backbone, 4, torch.float32, frozen_layers)
    for weight in backbone.parameters():
        if weight.requires_grad:
            weight.data.normal_(0, 0.05)
    return backbone.train()


def states_and_gradient(backbone):
    torch.manual_seed(1)
    backbone.zero_grad()
    states = backbone(torch.randint(4, 100, (3, 11))).last_hidden_state
    # Tokens' gradients differ by orders of magnitude, as they do when few words are mistaken.
    (states * torch.randn_like(states) * torch.logspace(-6, 0, 11)[:, None]).sum().backward()
    gradients = [weight.grad.flatten() for weight in backbone.parameters() if weight.grad is not None]
    return states.detach(), torch.cat(gradients)


@pytest.mark.parametrize(("kind", "frozen_layers"), [("bert", 0), ("roberta", 1), ("mpnet", 0)])
def test_states_and_gradients_are_close_to_the_exact_ones_which_come_back(kind, frozen_layers):
    backbone = adapted(kind, frozen_layers)
    exact, weights = states_and_gradient(backbone), copy.deepcopy(backbone.state_dict())
    with packed_matrices(backbone, in_int8=True):
        assert backbone.training
        for ours, theirs in zip(states_and_gradient(backbone), exact, strict=True):
            assert 0 < (ours - theirs).norm() / theirs.norm() < 0.08
    torch.testing.assert_close(backbone.state_dict(), weights, atol=0, rtol=0)
    torch.testing.assert_close(states_and_gradient(backbone), exact, atol=0, rtol=0)


def test_another_kind_of_backbone_stays_in_fp32(tiny_backbone, monkeypatch):
    monkeypatch.setattr(environment, "has_native_bf16", lambda: False)
    machine = environment.Environment.start(tiny_recipe(tiny_backbone, precision="int8"))
    assert machine.packs(adapted("bert")) and not machine.packs(adapted("electra"))


@pytest.mark.parametrize(
    ("instructions", "limit", "expected"),
    [
        (["avx512_bf16", "amx_bf16"], 254, ("bf16", torch.bfloat16)),
        (["avx512_bf16"], 254, ("int8", torch.bfloat16)),
        ([], 128, ("int8", torch.float32)),
        ([], None, ("fp32", torch.float32)),
    ],
)
def test_auto_takes_int8_where_a_cpu_lacks_amx(tiny_backbone, monkeypatch, instructions, limit, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(instructions, True))
    monkeypatch.setattr(environment, "pair_limit", lambda: limit)
    machine = environment.Environment.start(tiny_recipe(tiny_backbone, precision="auto"))
    assert (machine.precision, machine.dtype) == expected


def test_int8_is_refused_where_it_cannot_run(tiny_backbone, monkeypatch):
    monkeypatch.setattr(environment, "pair_limit", lambda: None)
    with pytest.raises(ValueError, match="int8 needs training on an x86-64 CPU"):
        environment.Environment.start(tiny_recipe(tiny_backbone, precision="int8"))


@pytest.mark.parametrize(("scoring", "in_int8"), [("labels", True), ("pll", False)])
def test_exact_pll_is_never_trained_in_int8(tiny_backbone, monkeypatch, scoring, in_int8):
    monkeypatch.setattr(environment, "has_native_bf16", lambda: False)
    recipe = tiny_recipe(tiny_backbone, precision="int8", **{"segmentation_reranker.scoring": scoring})
    reranker = new_reranker(recipe.segmentation_reranker, [], read_descriptions())
    layer, inputs = reranker.mpnet.encoder.layer[0].intermediate, torch.randn(5, reranker.config.hidden_size)
    exact = layer(inputs)
    with environment.Environment.start(recipe).adapted([reranker.mpnet], 2):
        assert torch.equal(layer(inputs), exact) != in_int8


@pytest.mark.slow
def test_a_run_in_int8_resumes_bit_for_bit(tiny_backbone, tiny_gum, tmp_path, monkeypatch):
    def adapters(name, precision):
        settings = {"base.lora_rank": "2", "base.max_steps": "8", "save_steps": "3", "precision": precision}
        settings |= dict.fromkeys(("segmentation_reranker", "tree_reranker", "linker"), "null")
        Run(tiny_recipe(tiny_backbone, **settings), tiny_gum, tmp_path / name).train()
        return load_file(tmp_path / name / "segmenter" / "adapters.safetensors")

    unbroken, exact = adapters("unbroken", "int8"), adapters("exact", "fp32")
    assert unbroken.keys() == exact.keys()
    assert not all(torch.equal(unbroken[name], exact[name]) for name in exact)
    steps = interrupt(monkeypatch, BaseModelTrainer, "training_step", 5)
    with pytest.raises(KeyboardInterrupt):
        adapters("broken", "int8")
    torch.testing.assert_close(adapters("broken", "int8"), unbroken, atol=0, rtol=0)
    assert steps[5] == 3
