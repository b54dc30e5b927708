"""Training adapters on a CPU, without padding, over frozen matrices laid out once in bf16 or int8."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import PreTrainedModel

from lmgc_hf.runtime.int8 import EVERY_PLACE, Int8Linear, Places, sample_tokens

PACKED_BACKBONES = ("BertModel", "RobertaModel", "XLMRobertaModel")
_ROW_STEP = 32  # oneDNN compiles a kernel for every shape that it meets.
_USUAL_ROWS = 512
# These read no layer norm's output, so their inputs have no large channels to smooth.
_UNSMOOTHED = ("output.dense", "attn.o")

Product = Callable[[Tensor], Tensor]


class _Matrix:
    """A frozen bf16 layer, for products with it and with its transpose."""

    def __init__(self, layer: nn.Linear) -> None:
        self.layer = layer

    @cached_property
    def forwards(self) -> Product:
        return _bf16_product(self.layer.weight.detach(), self.layer.bias)

    @cached_property
    def backwards(self) -> Product:
        return _bf16_product(self.layer.weight.detach().T.contiguous(), None)


class _Int8Matrix(_Matrix):
    """A frozen layer that multiplies in int8, and answers in its own precision."""

    def __init__(self, layer: nn.Linear, sample: Tensor | None) -> None:
        self.layer, self.sample = layer, sample

    @cached_property
    def forwards(self) -> Product:
        return _int8_product(self.layer.weight, self.layer.bias, self.sample)

    @cached_property
    def backwards(self) -> Product:
        return _int8_product(self.layer.weight.T.contiguous(), torch.zeros(self.layer.in_features), None)


def _bf16_product(weight: Tensor, bias: Tensor | None) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    return lambda rows: torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")


def _int8_product(weight: Tensor, bias: Tensor, sample: Tensor | None) -> Product:
    with torch.autocast("cpu", enabled=False):
        matrix = Int8Linear(weight.float(), bias.float(), sample)
    # Without smoothing it would overwrite the rows, which the adapter reads too.
    return lambda rows: matrix(rows.to(torch.float32, copy=sample is None)).to(rows.dtype)


class _Adapted(torch.autograd.Function):
    """A frozen layer plus ``up`` times ``down``, added in place, which saves several passes over memory."""

    @staticmethod
    def forward(context: Any, rows: Tensor, down: Tensor, up: Tensor, matrix: _Matrix) -> Tensor:
        narrow = rows @ down.T
        context.save_for_backward(rows, narrow, down, up)
        context.matrix = matrix
        return matrix.forwards(rows).addmm_(narrow, up.T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        (rows, narrow, down, up), gradient = context.saved_tensors, gradient.contiguous()
        inner, of_rows = gradient @ up, None
        if context.needs_input_grad[0]:
            of_rows = context.matrix.backwards(gradient).addmm_(inner, down)
        return of_rows, inner.T @ rows, (narrow.T @ gradient).T, None


def _through(layer: Any, matrix: _Matrix, inputs: Tensor) -> Tensor:
    rows = inputs.to(matrix.layer.weight.dtype).flatten(0, -2)
    if isinstance(layer, LoraLayer):
        down, up = layer.lora_A["default"].weight * layer.scaling["default"], layer.lora_B["default"].weight
        outputs = _Adapted.apply(rows, down.to(rows.dtype), up.to(rows.dtype), matrix)
    else:
        outputs = matrix.forwards(rows)
    return outputs.unflatten(0, inputs.shape[:-1])


@contextmanager
def packed_matrices(backbone: PreTrainedModel, in_int8: bool = False) -> Iterator[None]:
    """Within this block, a backbone that ``add_lora`` froze multiplies by packed matrices.

    Without ``in_int8``, it must have been frozen in bf16.
    """
    layers: dict[Any, str] = {
        each: name
        for name, each in backbone.named_modules()
        if isinstance(each, LoraLayer | nn.Linear) and "lora_" not in name and "base_layer" not in name
    }
    smoothed = [layer for layer, name in layers.items() if not name.endswith(_UNSMOOTHED)]
    samples = _sample_inputs(backbone, smoothed) if in_int8 else {}
    for layer in layers:
        frozen = getattr(layer, "base_layer", layer)
        matrix = _Int8Matrix(frozen, samples.get(layer)) if in_int8 else _Matrix(frozen)
        layer.forward = partial(_through, layer, matrix)
    yield
    for layer in layers:
        del layer.forward


@torch.no_grad()
def _sample_inputs(backbone: PreTrainedModel, layers: Sequence[nn.Module]) -> dict[nn.Module, Tensor]:
    """What each layer reads from fixed tokens, without dropout, so that a resumed run agrees."""
    samples: dict[nn.Module, Tensor] = {}

    def keep(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        samples[layer] = inputs[0].flatten(0, -2).float()

    hooks = [layer.register_forward_pre_hook(keep) for layer in layers]
    was_training = backbone.training
    in_bf16 = any(weight.dtype == torch.bfloat16 for weight in backbone.parameters())
    with torch.autocast("cpu", enabled=in_bf16):
        backbone.eval()(sample_tokens(backbone))
    backbone.train(was_training)
    for hook in hooks:
        hook.remove()
    return samples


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
            attention, inputs = layer.attention.self, states.to(layer.attention.self.query.weight.dtype)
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
