"""Hiding a few subwords from a model while it trains."""

from typing import Any

import torch
from torch import Tensor, nn


def mask_while_training(embeddings: nn.Module, tokenizer: Any, share: float) -> None:
    """Show ``embeddings`` the mask in place of a random share of the subwords, so that no one cue decides."""
    mask_id = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    special_ids = tokenizer.all_special_ids

    def hide(module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        [ids] = inputs
        if not module.training:
            return ids
        drawn = torch.rand(ids.shape, device=ids.device) < share
        return ids.masked_fill(drawn & ~torch.isin(ids, ids.new_tensor(special_ids)), mask_id)

    embeddings.register_forward_pre_hook(hide)
