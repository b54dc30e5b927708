"""Run a transformer over rows of ids, as it is or in low precision."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lmgc_hf.encoding import pad_rows
from lmgc_hf.models.int8_encoder import EVERY_PLACE, Int8Encoder, Places, supports_int8
from lmgc_hf.models.onednn import onednn_linear_layers

_HALF_PRECISION_DEVICES = ("cuda",)
# Inside `int8()`, the encoders that have been checked against their backbone's present weights.
_checked: ContextVar[dict[PreTrainedModel, Int8Encoder | None] | None] = ContextVar("checked", default=None)
# Kept outside the models, which therefore copy, train and save as usual.
_encoders: WeakKeyDictionary[PreTrainedModel, tuple[Tensor, Int8Encoder]] = WeakKeyDictionary()


@contextmanager
def int8(enabled: bool = True) -> Iterator[None]:
    """Within this block, transformers that can compute in int8 do, and those on a GPU compute in fp16."""
    token = _checked.set({} if enabled else None)
    try:
        yield
    finally:
        _checked.reset(token)


def subword_states(
    backbone: PreTrainedModel, rows: Sequence[Sequence[int]], places: Places = EVERY_PLACE
) -> Tensor:
    """``[places, hidden]``, out of the last layer's states of one row after another, without padding."""
    checked, device = _checked.get(), backbone.device
    halves = (
        checked is not None and device.type in _HALF_PRECISION_DEVICES and backbone.dtype == torch.float32
    )
    if checked is not None and not halves:
        if backbone not in checked:
            checked[backbone] = _int8_encoder(backbone) if supports_int8(backbone) else None
        if (encoder := checked[backbone]) is not None:
            return encoder(rows, places)
    input_ids, mask = pad_rows(rows, backbone.config.pad_token_id, device)
    with (
        torch.autocast(device.type, torch.float16) if halves else nullcontext(),
        onednn_linear_layers(device),
    ):
        states = backbone(input_ids=input_ids, attention_mask=mask).last_hidden_state[mask][places]
    return states.float() if halves else states


def _int8_encoder(backbone: PreTrainedModel) -> Int8Encoder:
    # A few values of every weight show whether the backbone has been trained since it was quantised.
    signature = torch.cat([weight.flatten()[-16:] for weight in backbone.encoder.parameters()])
    if backbone not in _encoders or not torch.equal(_encoders[backbone][0], signature):
        _encoders[backbone] = signature, Int8Encoder(backbone)
    return _encoders[backbone][1]
