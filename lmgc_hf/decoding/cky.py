"""The partition function and the exact k best of all labelled binary trees over a row of units.

A tree's score is the sum of its nodes' scores. Every function takes those as ``[batch, splits, labels]``,
with the splits in the order of ``all_splits``.
"""

import math
from functools import lru_cache

import torch
from torch import Tensor

Split = tuple[int, int, int]  # start, split, end
LabelledSplit = tuple[int, int, int, int]


@lru_cache(maxsize=64)
def all_splits(size: int) -> tuple[Split, ...]:
    """Every way to cut a span of two or more out of ``size`` units, narrow spans first."""
    return tuple(
        (start, start + left, start + width)
        for width in range(2, size + 1)
        for start in range(size - width + 1)
        for left in range(1, width)
    )


def log_partition(scores: Tensor, size: int) -> Tensor:
    """``[batch]``: the log of the summed exponentiated scores of all trees (the inside algorithm)."""
    inside = {1: scores.new_zeros(len(scores), size)}
    for width, block in _by_width(scores.logsumexp(-1), size).items():
        left, right = _halves(inside, width, size)
        inside[width] = (left + right + block).logsumexp(2)
    return inside[size][:, 0]


def k_best_trees(scores: Tensor, size: int, k: int) -> list[list[tuple[float, list[LabelledSplit]]]]:
    """Each row's ``k`` best trees with their scores, best first. A tree lists parents before children."""
    label_scores, label_ids = scores.topk(min(k, scores.shape[-1]))
    num_labels = label_scores.shape[-1]
    best = {1: scores.new_full((len(scores), size, k), -math.inf)}
    best[1][..., 0] = 0
    pointers = {}
    label_blocks = _by_width(label_ids, size)
    for width, block in _by_width(label_scores, size).items():
        left, right = _halves(best, width, size)
        pair_scores, pairs = (left[..., :, None] + right[..., None, :]).flatten(-2).topk(k)
        best[width], choice = (pair_scores[..., :, None] + block[..., None, :]).flatten(2).topk(k)
        cut = choice // (k * num_labels)
        pair = pairs.flatten(2).gather(2, choice // num_labels)
        label = label_blocks[width].flatten(2).gather(2, cut * num_labels + choice % num_labels)
        # Few are followed, and nested lists of them all would set off Python's garbage collector.
        pointers[width] = torch.stack([cut + 1, pair // k, pair % k, label], dim=-1).cpu().numpy()

    def follow(row: int, rank: int) -> list[LabelledSplit]:
        nodes, pending = [], [(0, size, rank)]
        while pending:
            start, width, rank = pending.pop()
            if width > 1:
                left_width, left_rank, right_rank, label = pointers[width][row, start, rank].tolist()
                nodes.append((start, start + left_width, start + width, label))
                pending += [
                    (start + left_width, width - left_width, right_rank),
                    (start, left_width, left_rank),
                ]
        return nodes

    return [
        [(score, follow(row, rank)) for rank, score in enumerate(row_scores) if score > -math.inf]
        for row, row_scores in enumerate(best[size][:, 0].tolist())
    ]


def _by_width(values: Tensor, size: int) -> dict[int, Tensor]:
    """``[batch, splits, ...]`` as one ``[batch, start, cut, ...]`` block for each width."""
    shapes = {width: (size - width + 1, width - 1) for width in range(2, size + 1)}
    blocks = values.split([math.prod(shape) for shape in shapes.values()], dim=1)
    return {width: block.unflatten(1, shapes[width]) for width, block in zip(shapes, blocks, strict=True)}


def _halves(chart: dict[int, Tensor], width: int, size: int) -> tuple[Tensor, Tensor]:
    """The entries for the left and right half of every span of ``width``, ``[batch, start, cut, ...]``."""
    starts = size - width + 1
    return (
        torch.stack([chart[left][:, :starts] for left in range(1, width)], dim=2),
        torch.stack([chart[width - left][:, left : left + starts] for left in range(1, width)], dim=2),
    )
