"""Decoding for a model that splits spans from the root down (Kobayashi et al., 2020).

The model gives each span a distribution over its splits. Pushing those down from the root gives the
probability of every node, and CKY then finds the tree with the most expected right nodes (Goodman, 1996).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Floats = NDArray[np.floating]
# From the starts and ends of spans to ``[spans, most splits]`` probabilities, padded on the right.
SplitModel = Callable[[Indices, Indices], Floats]

# A call to the model costs more than a few spans do, so those this narrow all go into the first.
_NARROW = 8
# A span this many times as likely as the floor gets a call made for it. Others can only ride along.
_URGENT = 7


def node_probabilities(size: int, model: SplitModel, floor: float = 0.0) -> tuple[Indices, Floats]:
    """``[3, nodes]`` starts, splits and ends over ``size`` units, and the probability of each node.

    Spans and nodes no likelier than ``floor`` are dropped. A tree has ``size - 1`` nodes, so at most
    ``size / floor`` remain.
    """
    mass = np.zeros((size + 1, size + 1))
    mass[0, size] = 1.0
    widths = np.arange(size + 1) - np.arange(size + 1)[:, None]
    unasked = widths > 1
    splits: dict[tuple[int, int], Floats] = {}
    nodes = [np.zeros((3, 0), np.int64)]
    probabilities: list[Floats] = [np.zeros(0)]
    for width in range(size, 1, -1):
        if (unasked.diagonal(width) & (mass.diagonal(width) > _URGENT * floor)).any():
            # Mass only grows, so narrower spans that are above the floor by now will be needed too.
            asked = np.nonzero(unasked & ((mass > floor) | (widths <= _NARROW)) & (widths <= width))
            spans = zip(*(each.tolist() for each in asked), strict=True)
            splits.update(zip(spans, model(*asked), strict=True))
            unasked[asked] = False
        [starts] = np.nonzero(~unasked.diagonal(width) & (mass.diagonal(width) > floor))
        if not len(starts):
            continue
        shares = np.array([splits[start, start + width][: width - 1] for start in starts.tolist()])
        first = starts[:, None]
        middles, shares = first + np.arange(1, width), shares * mass[first, first + width]
        mass[first, middles] += shares
        mass[middles, first + width] += shares
        rows, columns = np.nonzero(shares > floor)
        nodes.append(starts[rows] + np.array([0 * columns, columns + 1, 0 * columns + width]))
        probabilities.append(shares[rows, columns])
    return np.concatenate(nodes, axis=1), np.concatenate(probabilities)


def best_tree(gains: Floats, nodes: Indices, bonuses: Floats) -> Indices:
    """``[3, nodes]``, parents first: the tree with the highest total.

    A node earns ``gains[start, end]`` wherever it splits, and its bonus too if it is among ``nodes``.
    """
    size = len(gains) - 1
    # By start and width, and by end and width, so that the two halves of all splits are two slices.
    by_start, by_end = np.zeros((2, size + 1, size + 1))
    choices, widths, offsets = {}, nodes[2] - nodes[0], nodes[1] - nodes[0] - 1
    for width in range(2, size + 1):
        totals = by_start[: size - width + 1, 1:width] + by_end[width:, width - 1 : 0 : -1]
        own = widths == width
        totals[nodes[0, own], offsets[own]] += bonuses[own]
        choices[width] = totals.argmax(1)
        by_start[: size - width + 1, width] = by_end[width:, width] = totals.max(1) + gains.diagonal(width)
    tree, pending = [], [(0, size)]
    while pending:
        start, end = pending.pop()
        if end - start > 1:
            split = start + 1 + choices[end - start][start]
            tree.append((start, split, end))
            pending += [(split, end), (start, split)]
    return np.array(tree, np.int64).reshape(-1, 3).T
