"""Masked and permuted language modelling with two-stream attention (Song et al., 2020), in one pass.

A row of n tokens with p targets becomes n + 2p slots:

- the sentence, in its own order, with each target corrupted;
- the content stream: each target's real token, in the order of prediction;
- the query stream: each target's corrupted token again, from which it is predicted. No slot sees these.

Every slot sees each position of the sentence once: in the content stream if the slot may know that target,
and otherwise in the corrupted sentence.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from lmgc_hf.models.rerankers.pll import input_states, position_bias, project, run_layer

NO_TARGET = -1


def query_states(
    mpnet: Any,
    embed: Callable[[Tensor], Tensor],
    input_ids: Tensor,
    attention_mask: Tensor,
    order: Tensor,
    corrupted: Tensor,
) -> Tensor:
    """``[batch, p, hidden]``: the last layer's query stream.

    Args:
        embed: Gives the word vectors of ids.
        input_ids, attention_mask: ``[batch, n]``, the real tokens.
        order: ``[batch, p]``, the targets' positions in the order of prediction, padded with ``NO_TARGET``.
        corrupted: ``[batch, p]``, what stands in for each target, usually ``<mask>``.
    """
    positions = torch.arange(input_ids.shape[1], device=input_ids.device).expand_as(input_ids)
    matches = positions[:, :, None] == order[:, None, :]
    is_target, turn = matches.any(-1), matches.int().argmax(-1)
    places = order.clamp(min=0)
    sentence = torch.where(is_target, corrupted.gather(1, turn), input_ids)
    ids = torch.cat([sentence, input_ids.gather(1, places), corrupted], dim=1)
    slots = torch.cat([positions, places, places], dim=1)
    keys = input_ids.shape[1] + order.shape[1]

    turns = torch.arange(order.shape[1], device=order.device)
    known = torch.cat([torch.zeros_like(positions[0]), turns + 1, turns])[:, None]  # Targets, for each slot.
    sees_sentence = attention_mask.bool()[:, None] & (~is_target[:, None] | (turn[:, None] >= known))
    sees_content = (order != NO_TARGET)[:, None] & (turns < known)
    visible = torch.cat([sees_sentence, sees_content], dim=-1)
    bias = position_bias(mpnet, slots, slots[:, :keys]).masked_fill(~visible[:, None], -torch.inf)

    states = input_states(mpnet, embed(ids), slots)
    *layers, last = mpnet.encoder.layer
    for layer in layers:
        states = run_layer(layer, states, project(layer, states, states[:, :keys]), bias)
    queries = states[:, keys:]
    return run_layer(last, queries, project(last, queries, states[:, :keys]), bias[:, :, keys:].contiguous())
