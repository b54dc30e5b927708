import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.decoding.top_down import best_tree, node_probabilities


def all_trees(start, end):
    if end - start == 1:
        return [()]
    return [
        ((start, split, end), *left, *right)
        for split in range(start + 1, end)
        for left in all_trees(start, split)
        for right in all_trees(split, end)
    ]


class RandomSplits:
    def __init__(self, size, seed, sharpness=2.0):
        self.scores = np.exp(sharpness * np.random.default_rng(seed).normal(size=(size + 1,) * 3))
        self.asked = Counter()

    def probability(self, start, split, end):
        return self.scores[start, split, end] / self.scores[start, start + 1 : end, end].sum()

    def __call__(self, starts, ends):
        table = np.zeros((len(starts), max(ends - starts) - 1))
        for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
            self.asked[start, end] += 1
            table[row, : end - start - 1] = [self.probability(start, k, end) for k in range(start + 1, end)]
        return table


@given(st.integers(1, 8), st.integers(0, 999))
def test_a_nodes_probability_is_that_of_all_trees_with_it(size, seed):
    model, expected = RandomSplits(size, seed), Counter()
    for tree in all_trees(0, size):
        expected.update(dict.fromkeys(tree, math.prod(model.probability(*node) for node in tree)))
    nodes, probabilities = node_probabilities(size, model)
    assert dict(zip(map(tuple, nodes.T.tolist()), probabilities, strict=True)) == pytest.approx(
        dict(expected)
    )


def test_the_floor_drops_unlikely_spans_and_hardly_changes_the_rest():
    exact, pruned = RandomSplits(30, 0, sharpness=4), RandomSplits(30, 0, sharpness=4)
    everything, kept = (
        dict(zip(map(tuple, nodes.T.tolist()), probabilities, strict=True))
        for nodes, probabilities in (node_probabilities(30, exact), node_probabilities(30, pruned, 0.001))
    )
    assert set(pruned.asked.values()) == {1} and len(pruned.asked) < 0.8 * len(exact.asked)
    assert all(abs(kept.get(node, 0) - probability) < 0.02 for node, probability in everything.items())


@given(st.integers(1, 8), st.integers(0, 999))
def test_the_best_tree_is_the_best_of_all(size, seed):
    rng = np.random.default_rng(seed)
    gains = rng.random((size + 1, size + 1))
    bonuses = {node: rng.random() for node in combinations(range(size + 1), 3) if rng.random() < 0.5}
    best = max(
        all_trees(0, size), key=lambda tree: sum(gains[node[::2]] + bonuses.get(node, 0) for node in tree)
    )
    found = best_tree(gains, np.array([*bonuses], int).reshape(-1, 3).T, np.array([*bonuses.values()]))
    assert tuple(map(tuple, found.T.tolist())) == best
