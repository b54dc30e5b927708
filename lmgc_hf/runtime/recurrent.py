"""An LSTM over sequences that are laid end to end."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence


def read_each(lstm: nn.LSTM, vectors: Tensor, lengths: Sequence[int]) -> Tensor:
    """A row for each of ``vectors``. Only their indices are packed, so no step is taken for each sequence."""
    indices = pack_sequence(torch.arange(len(vectors)).split(list(lengths)), enforce_sorted=False)
    order = indices.data.to(vectors.device)
    read, _ = lstm(nn.utils.rnn.PackedSequence(vectors.index_select(0, order), indices.batch_sizes))
    return read.data.index_select(0, order.argsort())
