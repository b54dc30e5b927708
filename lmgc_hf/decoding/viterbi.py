"""Exact k-best Viterbi over a pytorch-crf layer, which itself finds only the best path."""

import math

import torch
from torch import Tensor
from torchcrf import CRF

from lmgc_hf.decoding.chain import log_likelihood


def k_best_paths(crf: CRF, emissions: Tensor, mask: Tensor, k: int) -> list[list[tuple[float, list[int]]]]:
    """Each row's ``k`` most probable tag sequences with their log-probabilities, best first.

    Args:
        crf: A layer with ``batch_first=True``.
        emissions: ``[batch, length, tags]``.
        mask: ``[batch, length]``, boolean, true on a prefix of each row.
    """
    batch, length, tags = emissions.shape
    # A state is (last tag, rank among the paths that end in it), flattened to tag * k + rank.
    scores = emissions.new_full((batch, tags, k), -math.inf)
    scores[:, :, 0] = crf.start_transitions + emissions[:, 0]
    transitions = crf.transitions.T.repeat_interleave(k, dim=1)
    stay = torch.arange(tags * k, device=emissions.device)
    pointers = []
    for step in range(1, length):
        best, previous = (scores.view(batch, 1, -1) + transitions).topk(k)
        active = mask[:, step, None]
        scores = torch.where(active[..., None], best + emissions[:, step, :, None], scores)
        pointers.append(torch.where(active, previous.view(batch, -1), stay))

    totals, state = (scores + crf.end_transitions[:, None]).view(batch, -1).topk(k)
    states = [state]
    for pointer in reversed(pointers):
        states.append(pointer.gather(1, states[-1]))
    paths = torch.stack(states[::-1], dim=-1) // k
    log_probabilities = totals - totals[:, :1] + log_likelihood(crf, emissions, paths[:, 0], mask)[:, None]
    return [
        [(score, path[:size]) for score, path in zip(row_scores, row_paths, strict=True) if score > -math.inf]
        for row_scores, row_paths, size in zip(
            log_probabilities.tolist(), paths.tolist(), mask.sum(1).tolist(), strict=True
        )
    ]
