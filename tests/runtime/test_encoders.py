import copy
import random

import pytest
import torch
from transformers import AutoConfig, AutoModel

from lmgc_hf.runtime.encoders import HalfEncoder, StockEncoder, low_precision_encoder
from lmgc_hf.runtime.int8 import Int8Encoder, Int8Linear
from tests.runtime.machine import IS_X86, needs_x86

RNG = random.Random(0)
ROWS = [[RNG.randrange(4, 100) for _ in range(length)] for length in (3, 7, 7, 7, 20, 41)]


@pytest.fixture(params=["bert", "roberta", "mpnet"])
def backbone(request):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
    config = AutoConfig.for_model(request.param, vocab_size=100, initializer_range=0.1, **sizes)
    return AutoModel.from_config(config).eval().requires_grad_(False)


def relative_error(encoder, backbone):
    exact = StockEncoder(backbone)(ROWS)
    return ((encoder(ROWS) - exact).norm() / exact.norm()).item()


def test_every_x86_cpu_gets_int8_and_any_other_the_stock_model(backbone):
    assert type(low_precision_encoder(backbone)) is (Int8Encoder if IS_X86 else StockEncoder)


@needs_x86
def test_int8_is_close_to_the_stock_model_and_leaves_it_alone(backbone):
    before = copy.deepcopy(backbone.state_dict())
    assert 0 < relative_error(Int8Encoder(backbone), backbone) < 0.05
    torch.testing.assert_close(backbone.state_dict(), before, atol=0, rtol=0)


@needs_x86
def test_a_row_s_states_do_not_depend_on_its_batch(backbone):
    encoder = Int8Encoder(backbone)
    assert torch.equal(encoder(ROWS), torch.cat([encoder([row]) for row in ROWS]))


@pytest.mark.parametrize("kind", [StockEncoder, HalfEncoder, low_precision_encoder])
def test_chosen_places_get_the_states_of_a_whole_pass(backbone, kind):
    encoder = kind(backbone)
    assert torch.equal(encoder(ROWS, [84, 0, 11]), encoder(ROWS)[[84, 0, 11]])


def test_half_precision_computes_in_fp16_and_returns_fp32(backbone):
    seen = []
    backbone.encoder.layer[0].output.dense.register_forward_hook(lambda *call: seen.append(call[2].dtype))
    assert 0 < relative_error(HalfEncoder(backbone), backbone) < 0.002
    assert HalfEncoder(backbone)(ROWS).dtype == torch.float32
    assert seen == [torch.float32, torch.float16, torch.float16]


@needs_x86
def test_int8_is_kept_until_the_weights_change(backbone):
    first = low_precision_encoder(backbone)
    assert low_precision_encoder(backbone, first) is first
    backbone.encoder.layer[0].output.dense.weight.neg_()
    assert 0 < relative_error(low_precision_encoder(backbone, first), backbone) < 0.05


@needs_x86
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
