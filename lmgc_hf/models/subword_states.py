"""Run a transformer over rows of ids, as it is or in int8."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lmgc_hf.encoding import pad_rows
from lmgc_hf.models.int8_encoder import Int8Encoder, supports_int8
from lmgc_hf.models.onednn import onednn_linear_layers

# Inside `int8()`, the encoders that have been checked against their backbone's present weights.
_checked: ContextVar[dict[PreTrainedModel, Int8Encoder | None] | None] = ContextVar("checked", default=None)
# Kept outside the models, which therefore copy, train and save as usual.
_encoders: WeakKeyDictionary[PreTrainedModel, tuple[Tensor, Int8Encoder]] = WeakKeyDictionary()


@contextmanager
def int8(enabled: bool = True) -> Iterator[None]:
    """Within this block, transformers that can compute in int8 do."""
    token = _checked.set({} if enabled else None)
    try:
        yield
    finally:
        _checked.reset(token)


def subword_states(backbone: PreTrainedModel, rows: Sequence[Sequence[int]]) -> Tensor:
    """``[all tokens, hidden]``: the last layer's states of one row after another, without padding."""
    checked = _checked.get()
    if checked is not None:
        if backbone not in checked:
            checked[backbone] = _int8_encoder(backbone) if supports_int8(backbone) else None
        if (encoder := checked[backbone]) is not None:
            return encoder(rows)
    input_ids, mask = pad_rows(rows, backbone.config.pad_token_id, backbone.device)
    with onednn_linear_layers(backbone.device):
        return backbone(input_ids=input_ids, attention_mask=mask).last_hidden_state[mask]


def _int8_encoder(backbone: PreTrainedModel) -> Int8Encoder:
    # A few values of every weight show whether the backbone has been trained since it was quantised.
    signature = torch.cat([weight.flatten()[-16:] for weight in backbone.encoder.parameters()])
    if backbone not in _encoders or not torch.equal(_encoders[backbone][0], signature):
        _encoders[backbone] = signature, Int8Encoder(backbone)
    return _encoders[backbone][1]
