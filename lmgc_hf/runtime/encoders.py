"""Encoders run a transformer over rows of ids. Each kind computes in a precision of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lmgc_hf.runtime.batching import BatchLimits
from lmgc_hf.runtime.devices import attention_for_any_shape, onednn_linear_layers
from lmgc_hf.runtime.int8 import EVERY_PLACE, Int8Encoder, Places, supports_int8
from lmgc_hf.runtime.tokens import pad_rows


class Encoder(Protocol):
    """A transformer, ready to run."""

    def __call__(self, rows: Sequence[Sequence[int]], places: Places = EVERY_PLACE) -> Tensor:
        """``[places, hidden]``, out of the last layer's states of one row after another, without padding."""


@dataclass(frozen=True)
class StockEncoder:
    """The transformer as it is, in the precision of its weights. Only this kind is for training."""

    backbone: PreTrainedModel

    def __call__(self, rows: Sequence[Sequence[int]], places: Places = EVERY_PLACE) -> Tensor:
        ids, mask = pad_rows(rows, self.backbone.config.pad_token_id, self.backbone.device)
        with onednn_linear_layers(ids.device), attention_for_any_shape(ids.device):
            return self.backbone(input_ids=ids, attention_mask=mask).last_hidden_state[mask][places]


class HalfEncoder(StockEncoder):
    """Computes in fp16, which suits a GPU, and returns fp32."""

    def __call__(self, rows: Sequence[Sequence[int]], places: Places = EVERY_PLACE) -> Tensor:
        with torch.autocast(self.backbone.device.type, torch.float16):
            return super().__call__(rows, places).float()


@dataclass(frozen=True)
class Runtime:
    """How the parts of a model are to compute: the size of their batches, and whether in low precision."""

    limits: BatchLimits = field(default_factory=BatchLimits)
    quantize: bool = False

    @classmethod
    def on(cls, device: torch.device, quantize: bool = False, rows: int | None = None) -> Runtime:
        """With batches of the size that suits the device."""
        return cls(BatchLimits(1024 if device.type == "cpu" else 16384, rows), quantize)


DEFAULT_RUNTIME = Runtime()


def low_precision_encoder(backbone: PreTrainedModel, earlier: Encoder | None = None) -> Encoder:
    """fp16 on a GPU, and int8 on a CPU that has it. Quantising is slow, so ``earlier`` is kept if it fits."""
    if backbone.device.type == "cuda" and backbone.dtype == torch.float32:
        return HalfEncoder(backbone)
    if not supports_int8(backbone):
        return StockEncoder(backbone)
    return (
        earlier if isinstance(earlier, Int8Encoder) and earlier.matches(backbone) else Int8Encoder(backbone)
    )
