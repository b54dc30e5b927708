"""Linear layers whose weight is computed only when something asks for it.

int8 needs each fp32 matrix once, and keeping them all would take four times the memory that it does.
"""

from collections import UserDict
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

_WEIGHT = "weight"


def defer_weight(layer: nn.Module, compute: Callable[[], Tensor]) -> None:
    """Drop the layer's weight. Whatever next reads, moves, copies or trains it gets ``compute()``."""
    layer._parameters = _Parameters(layer, compute)  # type: ignore[assignment]


def peek_weight(layer: Any) -> Tensor:
    """The layer's weight, which stays deferred if it is."""
    held = layer._parameters
    return held.compute() if isinstance(held, _Parameters) else layer.weight


def present_parameters(model: nn.Module) -> Iterator[Tensor]:
    """The parameters that are not deferred."""
    for module in model.modules():
        held = module._parameters
        present = held.data if isinstance(held, _Parameters) else held
        yield from (each for each in present.values() if each is not None)


class _Parameters(UserDict[str, Any]):
    """Stands in for a module's table of parameters, through which torch makes every access to them."""

    def __init__(self, layer: nn.Module, compute: Callable[[], Tensor]) -> None:
        self.layer, self.compute = layer, compute
        self.data = {**layer._parameters, _WEIGHT: None}

    def __getitem__(self, name: str) -> Any:
        if name == _WEIGHT and self.layer._parameters is self:
            # The caller may be predicting, and the weight must still be fit to train.
            with torch.inference_mode(False):
                self[name] = nn.Parameter(self.compute())
        return self.data[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[name] = value
        if name == _WEIGHT:
            self.layer._parameters = self.data

    def copy(self) -> Any:
        return dict(self)

    def __reduce__(self) -> Any:
        return dict, (dict(self),)
