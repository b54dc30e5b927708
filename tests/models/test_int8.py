import copy
import random

import pytest
import torch
from transformers import AutoConfig, AutoModel

from lmgc_hf.models.int8_linear import Int8Linear, pair_limit
from lmgc_hf.models.subword_states import int8, subword_states

pytestmark = pytest.mark.skipif(pair_limit() is None, reason="this CPU has no int8 kernels")
RNG = random.Random(0)
ROWS = [[RNG.randrange(4, 100) for _ in range(length)] for length in (3, 7, 7, 7, 20, 41)]


@pytest.fixture(params=["bert", "roberta", "mpnet"])
def backbone(request):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
    config = AutoConfig.for_model(request.param, vocab_size=100, initializer_range=0.1, **sizes)
    return AutoModel.from_config(config).eval().requires_grad_(False)


def relative_error(backbone):
    exact = subword_states(backbone, ROWS)
    with int8():
        return ((subword_states(backbone, ROWS) - exact).norm() / exact.norm()).item()


def test_int8_is_close_to_the_stock_model_and_leaves_it_alone(backbone):
    before = copy.deepcopy(backbone.state_dict())
    assert 0 < relative_error(backbone) < 0.05
    torch.testing.assert_close(backbone.state_dict(), before, atol=0, rtol=0)


def test_a_row_s_states_do_not_depend_on_its_batch(backbone):
    with int8():
        alone = torch.cat([subword_states(backbone, [row]) for row in ROWS])
        assert torch.equal(subword_states(backbone, ROWS), alone)


@pytest.mark.parametrize("enabled", [True, False])
def test_chosen_places_get_the_states_of_a_whole_pass(backbone, enabled):
    with int8(enabled):
        whole, chosen = subword_states(backbone, ROWS), subword_states(backbone, ROWS, [84, 0, 11])
    assert torch.equal(chosen, whole[[84, 0, 11]])


def test_a_gpu_computes_in_half_precision_and_returns_fp32(backbone, monkeypatch):
    monkeypatch.setattr("lmgc_hf.models.subword_states._HALF_PRECISION_DEVICES", ("cpu",))
    seen = []
    backbone.encoder.layer[0].output.dense.register_forward_hook(lambda *call: seen.append(call[2].dtype))
    assert 0 < relative_error(backbone) < 0.002
    with int8():
        assert subword_states(backbone, ROWS).dtype == torch.float32
    assert seen == [torch.float32, torch.float16, torch.float16]


def test_int8_follows_weights_that_change(backbone):
    relative_error(backbone)
    backbone.encoder.layer[0].output.dense.weight.neg_()
    assert 0 < relative_error(backbone) < 0.05


@pytest.mark.parametrize(("tokens", "inputs", "outputs"), [(1, 64, 8), (5, 33, 70), (300, 768, 96)])
def test_the_kernels_never_overflow(tokens, inputs, outputs):
    torch.manual_seed(0)
    weight = torch.randn(outputs, inputs)
    weight[0], weight[1], weight[2, ::2] = 1, -1, 9
    layer = Int8Linear(weight, torch.zeros(outputs))
    rounded = (weight / layer.scales[:, None]).round() * layer.scales[:, None]
    # Each input is the largest byte or zero, so it is held exactly, and a pair's products are at their worst.
    states = (torch.rand(tokens, inputs) < 0.8).float()
    torch.testing.assert_close(layer(states.clone()), states @ rounded.T, atol=1e-2, rtol=1e-5)
