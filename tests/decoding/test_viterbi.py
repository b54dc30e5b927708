from itertools import product

import pytest
import torch
from torchcrf import CRF

from lmgc_hf.decoding.viterbi import k_best_paths


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("tags", "k"), [(2, 1), (2, 5), (2, 40), (3, 7)])
def test_k_best_paths_equal_brute_force(seed, tags, k):
    torch.manual_seed(seed)
    crf = CRF(tags, batch_first=True).double().requires_grad_(False)
    for weight in crf.parameters():
        weight.normal_()
    lengths = [5, 1, 3, 2]
    emissions = torch.randn(len(lengths), 5, tags, dtype=torch.double)
    mask = torch.arange(5) < torch.tensor(lengths)[:, None]

    for row, length, found in zip(emissions, lengths, k_best_paths(crf, emissions, mask, k), strict=True):
        paths = torch.tensor(list(product(range(tags), repeat=length)))
        whole = torch.ones_like(paths, dtype=torch.bool)
        scores = crf(row[:length].expand(len(paths), -1, -1), paths, whole, reduction="none")
        expected = sorted(zip(scores.tolist(), paths.tolist(), strict=True), reverse=True)[:k]
        assert [path for _, path in found] == [path for _, path in expected]
        assert [score for score, _ in found] == pytest.approx([score for score, _ in expected])
