import pytest
import torch

from lmgc_hf.runtime.devices import onednn_linear_layers
from tests.runtime.machine import needs_x86

CPU = torch.device("cpu")


def run(layer, inputs):
    with torch.profiler.profile() as profile, onednn_linear_layers(CPU):
        outputs = layer(inputs)
    return outputs, any("mkldnn_linear" in event.key for event in profile.key_averages())


@needs_x86
@pytest.mark.parametrize("bias", [True, False])
@torch.no_grad()
def test_large_products_move_to_onednn_and_keep_their_values(bias):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(24, 40, bias), torch.randn(20, 30, 24)[:, ::2]
    outputs, moved = run(layer, inputs)
    assert moved
    torch.testing.assert_close(outputs, layer(inputs))


def test_training_and_other_precisions_stay_as_they_are():
    layer, inputs = torch.nn.Linear(24, 40), torch.randn(300, 24)
    outputs, moved = run(layer, inputs)
    assert outputs.requires_grad and not moved
    with torch.no_grad():
        with torch.autocast("cpu", torch.bfloat16):
            assert run(layer, inputs)[0].dtype == torch.bfloat16
        assert not run(layer.double(), inputs.double())[1]
