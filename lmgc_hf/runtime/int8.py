"""An int8 copy of a BERT, RoBERTa or MPNet encoder on oneDNN's kernels, for inference on a CPU.

Each token has a scale and a zero point of its own, and integer sums are exact. Rows are laid end to end, and
attention runs on those of equal length together. So no work goes into padding, and a row's states do not
depend on the rest of its batch.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from lmgc_hf.runtime.deferred import peek_weight, present_parameters
from lmgc_hf.runtime.devices import has_onednn

_ROWS_AT_ONCE = 128
_LEVELS = 127
_STEPS = 254  # One short of a byte's range, which leaves room for rounding the zero point up.


@cache
def pair_limit() -> int | None:
    """The largest sum of two neighbouring weights that this CPU multiplies exactly. None without int8."""
    if not has_onednn():
        return None
    # Without VNNI instructions, pairs of products are summed in 16 bits, and full-range weights overflow.
    for limit in (2 * _LEVELS, 128):
        weights = torch.tensor([_LEVELS, limit - _LEVELS], dtype=torch.int8).repeat(64, 32)
        try:
            packed = torch.ops.onednn.qlinear_prepack(weights, None)
            product = _multiply(torch.full((8, 64), 255, dtype=torch.uint8), packed, torch.ones(64))
        except (AttributeError, RuntimeError):
            return None
        if (product == 32 * 255 * limit).all():
            return limit
    return None


def _largest(values: Tensor, dimension: int) -> Tensor:
    """``abs().amax()``, without the copy."""
    return torch.maximum(values.amax(dimension), -values.amin(dimension))


def _row_scales(weight: Tensor) -> Tensor:
    """The finest step for each row that keeps its weights in a byte, and their pairs in ``pair_limit``."""
    scales = _largest(weight, 1) / _LEVELS
    limit = pair_limit() or 2 * _LEVELS
    if limit < 2 * _LEVELS:
        # Weights of opposite sign cannot add up to more than the larger. Rounding can add 1 to a pair.
        pairs = weight[:, :-1:2] + weight[:, 1::2]
        scales = torch.maximum(scales, _largest(pairs, 1) / (limit - 1))
    return scales.clamp(min=1e-12)


class Int8Linear:
    """
    Args:
        sample: ``[tokens, inputs]``, typical activations. Transformers have a few channels that are far
            larger than the rest, and would use up the 8 bits. Their mean moves into the bias, and half
            their size into the weights (SmoothQuant, Xiao et al., 2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor | None = None) -> None:
        self.shift: Tensor | None = None
        size = torch.ones(weight.shape[1])
        if sample is not None:
            mean = sample.mean(0)
            size = (
                ((sample - mean).abs().amax(0) / _largest(weight, 0).clamp(min=1e-6)).sqrt().clamp(min=1e-3)
            )
            self.shift, self.gain = -mean / size, 1 / size
            bias = bias + weight @ mean
        self.bias = bias.detach().clone()
        self.scales, self.row_sums = torch.empty(2, len(weight))
        integers = torch.empty_like(weight, dtype=torch.int8)
        # Copies of the whole matrix would leave holes in the heap, which add up to more than the result.
        for start in range(0, len(weight), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            part = weight[rows].detach() * size
            self.scales[rows] = _row_scales(part)
            integers[rows] = part.div_(self.scales[rows, None]).round_()
            self.row_sums[rows] = part.sum(1) * self.scales[rows]
        self.packed = torch.ops.onednn.qlinear_prepack(integers, None)

    def __call__(self, inputs: Tensor) -> Tensor:
        """``[tokens, outputs]`` from ``[tokens, inputs]``, which it may overwrite unless it smooths them."""
        if self.shift is not None:
            inputs = torch.addcmul(self.shift, inputs, self.gain)
        # GELU's outputs are nearly all positive, so a range centred on zero would waste a bit.
        lowest = inputs.amin(1, True).clamp_(max=0)
        step = (inputs.amax(1, True).clamp_(min=0) - lowest).clamp_(min=1e-12) / _STEPS
        zero_point = (-lowest / step).ceil_()
        # Casting truncates, so adding a half rounds. One addcmul of two columns would not be vectorised.
        inputs.mul_(1 / step).add_(zero_point + 0.5)
        outputs = _multiply(inputs.to(torch.int16).to(torch.uint8), self.packed, self.scales)
        outputs.addcmul_(zero_point, self.row_sums, value=-1)
        return torch.addcmul(self.bias, outputs, step, out=outputs)


def _multiply(inputs: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    zero_points = torch.zeros(len(scales), dtype=torch.long)
    return torch.ops.onednn.qlinear_pointwise(
        inputs, 1.0, 0, packed, scales, zero_points, None, 1.0, 0, torch.float32, "none", [], ""
    )


Attend = Callable[[Tensor], Tensor]
Places = list[int] | slice  # Indices into the tokens of one row after another.
EVERY_PLACE = slice(None)
INT8_BACKBONES = ("BertModel", "RobertaModel", "XLMRobertaModel", "MPNetModel")
_SAMPLE_SHAPE = (4, 32)


def supports_int8(backbone: PreTrainedModel) -> bool:
    """Whether this backbone, as it is now, can run in int8 on this machine."""
    return (
        type(backbone).__name__ in INT8_BACKBONES
        and backbone.config.hidden_act == "gelu"
        and not backbone.training
        and backbone.device.type == "cpu"
        and backbone.dtype == torch.float32
        and all(type(layer.output.dense) is nn.Linear for layer in backbone.encoder.layer)
        and pair_limit() is not None
    )


def sample_tokens(backbone: PreTrainedModel) -> Tensor:
    """Rows that show a backbone's large channels. Those are the same whatever the text, so any will do."""
    vocabulary = backbone.config.vocab_size
    return torch.randint(
        vocabulary // 25, vocabulary // 5, _SAMPLE_SHAPE, generator=torch.Generator().manual_seed(0)
    )


class Int8Encoder:
    """The backbone stays as it is; this holds the quantised matrices, and borrows everything else."""

    def __init__(self, backbone: PreTrainedModel) -> None:
        self.embeddings, self.signature = backbone.embeddings, _signature(backbone)
        self.heads = backbone.config.num_attention_heads
        self.relative_bias = getattr(backbone.encoder, "compute_position_bias", None)
        states, attend = self._start(sample_tokens(backbone).tolist())
        self.layers = []
        for layer in backbone.encoder.layer:
            self.layers.append(_Int8Layer(layer, states, attend))
            states = self.layers[-1](states, attend)

    def __call__(self, rows: Sequence[Sequence[int]], places: Places = EVERY_PLACE) -> Tensor:
        """``[places, hidden]``. It is fastest when the rows are sorted by length."""
        states, attend = self._start(rows)
        *lower, last = self.layers
        for layer in lower:
            states = layer(states, attend)
        return last(states, attend, places)

    def matches(self, backbone: PreTrainedModel) -> bool:
        """False for another backbone, and for one that has been trained since."""
        return self.embeddings is backbone.embeddings and torch.equal(self.signature, _signature(backbone))

    def _start(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Attend]:
        blocks = [self.embeddings(input_ids=torch.tensor(list(block))) for _, block in groupby(rows, len)]
        biases = [self.relative_bias(block[:1]) if self.relative_bias else None for block in blocks]
        shapes = [block.shape[:2] for block in blocks]

        def attend(projected: Tensor) -> Tensor:
            attended = []
            for part, shape, bias in zip(
                projected.split([a * b for a, b in shapes]), shapes, biases, strict=True
            ):
                query, key, value = part.view(*shape, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
                context = nn.functional.scaled_dot_product_attention(query, key, value, bias)
                attended.append(context.transpose(1, 2).reshape(len(part), -1))
            return torch.cat(attended) if len(attended) > 1 else attended[0]

        return torch.cat([block.flatten(0, 1) for block in blocks]), attend


def _signature(backbone: PreTrainedModel) -> Tensor:
    return torch.cat([weight.detach().flatten()[-16:] for weight in present_parameters(backbone.encoder)])


class _Int8Layer:
    def __init__(self, layer: nn.Module, sample: Tensor, attend: Attend) -> None:
        modules = dict(layer.named_modules())
        is_mpnet = "attention.attn" in modules
        names = (
            ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
            if is_mpnet
            else ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
        )
        *inputs, mix, self.attention_norm = (modules[f"attention.{name}"] for name in names)
        widen, narrow, self.output_norm = (
            modules[name] for name in ("intermediate.dense", "output.dense", "output.LayerNorm")
        )
        weights, biases = (
            torch.cat([peek_weight(part) for part in inputs]),
            torch.cat([part.bias for part in inputs]),
        )
        self.project = Int8Linear(weights, biases, sample)
        self.mix = Int8Linear(peek_weight(mix), mix.bias)
        self.widen = Int8Linear(peek_weight(widen), widen.bias, self._attention(sample, attend))
        self.narrow = Int8Linear(peek_weight(narrow), narrow.bias)

    def __call__(self, states: Tensor, attend: Attend, places: Places = EVERY_PLACE) -> Tensor:
        states = self._attention(states, attend, places)
        return self.output_norm(self.narrow(torch.ops.aten.gelu_(self.widen(states))).add_(states))

    def _attention(self, states: Tensor, attend: Attend, places: Places = EVERY_PLACE) -> Tensor:
        return self.attention_norm(self.mix(attend(self.project(states))[places]).add_(states[places]))
