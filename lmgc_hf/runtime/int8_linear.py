"""A linear layer in int8 on PyTorch's oneDNN kernels, with a scale and a zero point for each token.

Integer sums are exact and no scale is shared between tokens, so a token's result is the same in any batch.
"""

from functools import cache

import torch
from torch import Tensor

from lmgc_hf.runtime.onednn import has_onednn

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
