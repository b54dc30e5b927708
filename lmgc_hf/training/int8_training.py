"""Training adapters over frozen matrices that multiply in int8, forwards and backwards.

Those products are most of a step. Adapters, heads, attention and the optimiser stay in fp32.
"""

from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import PreTrainedModel

from lmgc_hf.runtime.int8 import INT8_BACKBONES, Int8Linear, sample_tokens

# These read no layer norm's output, so their inputs have no large channels to smooth.
_UNSMOOTHED = ("output.dense", "attn.o")


class Int8Frozen(nn.Module):
    """Takes the place of a frozen linear layer, whose exact weights it keeps."""

    def __init__(self, exact: nn.Linear, sample: Tensor | None) -> None:
        super().__init__()
        self.exact = exact
        self.forwards = Int8Linear(exact.weight, exact.bias, sample)
        self.backwards = Int8Linear(exact.weight.T.contiguous(), torch.zeros(exact.in_features))

    def forward(self, inputs: Tensor) -> Tensor:
        return _Product.apply(inputs, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: Int8Frozen) -> Tensor:
        context.layer = layer
        return _multiply(layer.forwards, inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _multiply(context.layer.backwards, gradient), None


def _multiply(matrix: Int8Linear, inputs: Tensor) -> Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1])
    # Without smoothing it would overwrite the rows, which the adapter reads too.
    return matrix(rows.clone() if matrix.shift is None else rows).view(*inputs.shape[:-1], -1)


def freeze_in_int8(backbone: PreTrainedModel) -> None:
    """Replace the frozen layer under each adapter. A backbone of another kind is left as it is."""
    if type(backbone).__name__ not in INT8_BACKBONES:
        return
    samples = _adapter_inputs(backbone)
    for name, module in list(backbone.named_modules()):
        if module in samples:
            sample = None if name.endswith(_UNSMOOTHED) else samples[module].flatten(0, -2)
            module.base_layer = Int8Frozen(module.base_layer, sample)


def restore_exact_layers(backbone: nn.Module) -> None:
    """Undo ``freeze_in_int8``, so that the adapters can be merged."""
    for name, module in list(backbone.named_modules()):
        if isinstance(module, Int8Frozen):
            backbone.set_submodule(name, module.exact)


@torch.no_grad()
def _adapter_inputs(backbone: PreTrainedModel) -> dict[nn.Module, Tensor]:
    """What each adapted layer reads from fixed tokens, without dropout, so that a resumed run agrees."""
    samples: dict[nn.Module, Tensor] = {}
    hooks = [
        module.register_forward_pre_hook(lambda module, inputs: samples.update({module: inputs[0]}))
        for module in backbone.modules()
        if isinstance(module, LoraLayer)
    ]
    was_training = backbone.training
    backbone.eval()(sample_tokens(backbone))
    backbone.train(was_training)
    for hook in hooks:
        hook.remove()
    return samples
