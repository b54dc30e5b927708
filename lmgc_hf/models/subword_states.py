"""Run a transformer over rows of ids."""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor
from transformers import PreTrainedModel

from lmgc_hf.encoding import pad_rows


def subword_states(backbone: PreTrainedModel, rows: Sequence[Sequence[int]]) -> Tensor:
    """``[all tokens, hidden]``: the last layer's states of one row after another, without padding."""
    input_ids, mask = pad_rows(rows, backbone.config.pad_token_id, backbone.device)
    return backbone(input_ids=input_ids, attention_mask=mask).last_hidden_state[mask]
