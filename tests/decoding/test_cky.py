import pytest
import torch

from lmgc_hf.decoding.cky import all_splits, k_best_trees, log_partition

LABELS = 3


def every_tree(start, end):
    if end - start == 1:
        yield []
    for split in range(start + 1, end):
        for left in every_tree(start, split):
            for right in every_tree(split, end):
                for label in range(LABELS):
                    yield [(start, split, end, label), *left, *right]


def brute_force(row, size):
    score = dict(zip(all_splits(size), row.tolist(), strict=True))
    scored = [(sum(score[node[:3]][node[3]] for node in tree), tree) for tree in every_tree(0, size)]
    return sorted(scored, reverse=True)


def random_scores(size):
    generator = torch.Generator().manual_seed(size)
    return torch.randn(3, len(all_splits(size)), LABELS, dtype=torch.double, generator=generator)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
@pytest.mark.parametrize("k", [1, 2, 5, 30])
def test_k_best_trees_equal_brute_force(size, k):
    scores = random_scores(size)
    for row, found in zip(scores, k_best_trees(scores, size, k), strict=True):
        expected = brute_force(row, size)[:k]
        assert [tree for _, tree in found] == [tree for _, tree in expected]
        assert [score for score, _ in found] == pytest.approx([score for score, _ in expected])


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_the_partition_function_sums_over_every_tree(size):
    scores = random_scores(size)
    for row, total in zip(scores, log_partition(scores, size), strict=True):
        everything = torch.tensor([score for score, _ in brute_force(row, size)], dtype=torch.double)
        assert total.item() == pytest.approx(everything.logsumexp(0).item())
