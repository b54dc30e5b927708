"""Exact pseudo-log-likelihood (the paper's Eq. 2), without the work that cannot change it.

A row of n tokens needs n copies, each with one token masked. The copies share the first layer's projections,
only the masked slot goes through the last layer and the LM head, and no batch has padding. So MPNet's layers
are run here with queries and keys of our choosing: the stock pass computes every slot.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lmgc_hf.runtime.batching import BatchLimits
from lmgc_hf.runtime.devices import onednn_linear_layers

FIRST_POSITION = 2  # MPNet's absolute positions start after its padding id.


def input_states(mpnet: Any, vectors: Tensor, positions: Tensor) -> Tensor:
    """What the first layer reads, from word vectors and their positions in the sentence, counted from 0."""
    return mpnet.embeddings(inputs_embeds=vectors, position_ids=positions + FIRST_POSITION)


def position_bias(mpnet: Any, query_positions: Tensor, key_positions: Tensor) -> Tensor:
    """``[batch, heads, queries, keys]``, from ``[batch, queries]`` and ``[batch, keys]``."""
    buckets = mpnet.encoder.relative_position_bucket(key_positions[:, None, :] - query_positions[:, :, None])
    return mpnet.encoder.relative_attention_bias(buckets).permute(0, 3, 1, 2).contiguous()


def project(layer: Any, queries: Tensor, keys: Tensor) -> list[Tensor]:
    """A layer's queries, keys and values."""
    attention = layer.attention.attn
    return [attention.q(queries), attention.k(keys), attention.v(keys)]


def run_layer(layer: Any, queries: Tensor, projections: list[Tensor], bias: Tensor) -> Tensor:
    """The next states of ``queries``, ``[batch, queries, hidden]``. A ``bias`` of -inf hides a key."""
    attention = layer.attention.attn
    q, k, v = (
        each.unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2) for each in projections
    )
    dropout = attention.dropout.p if layer.training else 0.0
    mixed = nn.functional.scaled_dot_product_attention(q, k, v, bias.to(q.dtype), dropout)
    attended = attention.o(mixed.transpose(1, 2).flatten(2))
    states = layer.attention.LayerNorm(layer.attention.dropout(attended) + queries)
    return layer.output(layer.intermediate(states), states)


def mean_plls(model: Any, rows: Sequence[tuple[int, ...]], limits: BatchLimits) -> list[float]:
    """Each row's PLL by an ``MPNetForPLLReranking``, divided by its length."""
    by_length = defaultdict(list)
    for row in dict.fromkeys(rows):
        by_length[len(row)].append(row)
    scores: dict[tuple[int, ...], float] = {}
    for length, group in by_length.items():
        suffix = model.config.label_suffix
        copies = max(1, min(limits.tokens // (length + len(suffix)), limits.rows or limits.tokens))
        step = max(1, copies // length)
        for start in range(0, len(group), step):
            batch = group[start : start + step]
            ids = torch.tensor([[*row, *suffix] for row in batch], device=model.device)
            with onednn_linear_layers(model.device):
                terms = torch.cat(list(_log_probabilities(model, ids, length, copies)))
            scores.update(zip(batch, terms.view(len(batch), length).mean(1).tolist(), strict=True))
    return [scores[row] for row in rows]


def _log_probabilities(model: Any, ids: Tensor, scored: int, copies: int) -> Iterator[Tensor]:
    """The terms of the first ``scored`` tokens of each row of ``ids``, at most ``copies`` at a time."""
    mpnet, layers = model.mpnet, model.mpnet.encoder.layer
    positions = torch.arange(ids.shape[1], device=ids.device)[None]
    bias = position_bias(mpnet, positions, positions)
    # One more row, all masks, supplies the masked slot of every copy.
    masks = torch.full_like(positions, model.mask_id)
    inputs = input_states(mpnet, model.embed(torch.cat([ids, masks])), positions)
    shared = [inputs, *project(layers[0], inputs, inputs)]

    everything = torch.arange(len(ids) * scored, device=ids.device)
    for batch in everything.tensor_split(-(-len(everything) // copies)):
        row, place = batch // scored, batch % scored
        sources = torch.where(positions == place[:, None], len(ids), row[:, None])
        states, *projections = (each[sources, positions] for each in shared)
        for depth, layer in enumerate(layers[:-1]):
            states = run_layer(layer, states, project(layer, states, states) if depth else projections, bias)
        masked = states[torch.arange(len(batch), device=ids.device), place][:, None]
        masked_bias = bias[0, :, place].transpose(0, 1)[:, :, None].contiguous()
        masked = run_layer(layers[-1], masked, project(layers[-1], masked, states), masked_bias)
        logits = model.vocabulary_logits(masked[:, 0])
        precise = logits.to(torch.promote_types(logits.dtype, torch.float32))
        yield precise.log_softmax(-1).gather(1, ids[row, place][:, None])[:, 0]
