"""MPNet's layers, run with queries and keys of our choosing.

The stock forward pass computes every slot, and takes relative positions from the order of the slots.
"""

from typing import Any

from torch import Tensor, nn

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
