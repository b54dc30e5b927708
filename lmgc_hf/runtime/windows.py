"""Reading sentences of any length with a transformer that has a longest input."""

from collections.abc import Callable, Sequence
from itertools import chain

import torch
from torch import Tensor
from transformers import PreTrainedConfig

from lmgc_hf.runtime.batching import BatchLimits, map_batches
from lmgc_hf.runtime.tokens import WordTokenizer


def read_subwords(
    encode: Callable[[list[list[int]]], Tensor],
    pieces: Sequence[list[list[int]]],
    tokenizer: WordTokenizer,
    config: PreTrainedConfig,
    limits: BatchLimits,
) -> Tensor:
    """``[all subwords, size]``, from the ids of each word of each sentence. ``config`` is the backbone's."""
    # Two positions go to the sentence's ends, and RoBERTa and MPNet never use their first two.
    size = min(config.max_position_embeddings - 2, 512) - 2
    windows = [
        ([tokenizer.first_id, *row[start : start + size], tokenizer.last_id], kept)
        for row in (list(chain.from_iterable(sentence)) for sentence in pieces)
        for start, kept in overlapping_windows(len(row), size)
    ]

    def read(batch: list[tuple[list[int], slice]]) -> list[Tensor]:
        rows = encode([ids for ids, _ in batch]).split([len(ids) for ids, _ in batch])
        return [row[1:][kept] for row, (_, kept) in zip(rows, batch, strict=True)]

    return torch.cat(map_batches(read, windows, [len(ids) for ids, _ in windows], limits))


def overlapping_windows(length: int, size: int) -> list[tuple[int, slice]]:
    """Each window's start, and the part of it to keep: every position once, with context on both sides."""
    margin, windows, done = size // 8, [], 0
    while done < length:
        start = max(0, min(done - margin, length - size))
        end = length if start + size >= length else start + size - margin
        windows.append((start, slice(done - start, end - start)))
        done = end
    return windows
