"""Training adapters in bf16 on a CPU, without padding and with frozen matrices laid out once for oneDNN."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import PreTrainedModel

from lmgc_hf.runtime.int8 import EVERY_PLACE, Places

PACKED_BACKBONES = ("BertModel", "RobertaModel", "XLMRobertaModel")
_ROW_STEP = 32  # oneDNN compiles a kernel for every shape that it meets.
_USUAL_ROWS = 512


class _Matrix:
    """A frozen bf16 layer, for products with it and with its transpose."""

    def __init__(self, layer: nn.Linear) -> None:
        self.layer = layer

    @cached_property
    def forwards(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.layer.weight.detach(), _USUAL_ROWS)

    @cached_property
    def backwards(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.layer.weight.detach().T.contiguous(), _USUAL_ROWS)


def _multiply(rows: Tensor, packed: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")


class _Adapted(torch.autograd.Function):
    """A frozen layer plus ``up`` times ``down``, added in place, which saves several passes over memory."""

    @staticmethod
    def forward(context: Any, rows: Tensor, down: Tensor, up: Tensor, matrix: _Matrix) -> Tensor:
        narrow = rows @ down.T
        context.save_for_backward(rows, narrow, down, up)
        context.matrix = matrix
        return _multiply(rows, matrix.forwards, matrix.layer.bias).addmm_(narrow, up.T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        (rows, narrow, down, up), gradient = context.saved_tensors, gradient.contiguous()
        inner, of_rows = gradient @ up, None
        if context.needs_input_grad[0]:
            of_rows = _multiply(gradient, context.matrix.backwards).addmm_(inner, down)
        return of_rows, inner.T @ rows, (narrow.T @ gradient).T, None


def _through(layer: Any, matrix: _Matrix, inputs: Tensor) -> Tensor:
    rows = inputs.bfloat16().flatten(0, -2)
    if isinstance(layer, LoraLayer):
        down, up = layer.lora_A["default"].weight * layer.scaling["default"], layer.lora_B["default"].weight
        outputs = _Adapted.apply(rows, down.bfloat16(), up.bfloat16(), matrix)
    else:
        outputs = _multiply(rows, matrix.forwards, layer.bias)
    return outputs.unflatten(0, inputs.shape[:-1])


@contextmanager
def packed_matrices(backbone: nn.Module) -> Iterator[None]:
    """Within this block, a backbone that ``add_lora`` froze in bf16 multiplies by packed matrices."""
    layers: list[Any] = [each for each in backbone.modules() if isinstance(each, LoraLayer)]
    inside = {module for layer in layers for module in layer.modules()}
    layers += [each for each in backbone.modules() if isinstance(each, nn.Linear) and each not in inside]
    for layer in layers:
        layer.forward = partial(_through, layer, _Matrix(getattr(layer, "base_layer", layer)))
    yield
    for layer in layers:
        del layer.forward


@dataclass(frozen=True)
class PackedEncoder:
    """The backbone's own layers over rows that are laid end to end. Attention takes one row at a time."""

    backbone: PreTrainedModel

    def __call__(self, rows: Sequence[Sequence[int]], places: Places = EVERY_PLACE) -> Tensor:
        lengths = list(map(len, rows))
        states = torch.cat([self.backbone.embeddings(input_ids=torch.tensor([row]))[0] for row in rows])
        spare = -len(states) % _ROW_STEP
        states = nn.functional.pad(states, (0, 0, 0, spare))
        for layer in self.backbone.encoder.layer:
            attention, inputs = layer.attention.self, states.bfloat16()
            by_head = (
                part(inputs).unflatten(1, (attention.num_attention_heads, -1)).transpose(0, 1)
                for part in (attention.query, attention.key, attention.value)
            )
            *own, (_, _, padding) = zip(*(each.split([*lengths, spare], 1) for each in by_head), strict=True)
            attended = [
                attention.dropout(((query * query.shape[2] ** -0.5) @ key.mT).softmax(2)) @ value
                for query, key, value in own
            ]
            context = torch.cat([each.transpose(0, 1) for each in (*attended, padding)]).flatten(1)
            states = layer.attention.output(context, states)
            states = layer.output(layer.intermediate(states), states)
        return states[: sum(lengths)][places]
