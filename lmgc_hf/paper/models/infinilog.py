"""GPT2LM's objective: the add-1 infinilog loss over one sentence's candidates (the paper's Eqs. 6 and 7)."""

import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lmgc_hf.models.rerankers.sequences import Ids
from lmgc_hf.runtime.tokens import pad_rows


class GroupedExamples:
    """Each sentence's gold sequence and its wrong ones stay together. Only gold counts towards a batch."""

    def __init__(self, groups: Sequence[Sequence[Ids]], padding: int) -> None:
        self.groups, self.padding = groups, padding
        self.lengths = [len(group[0]) for group in groups]
        # With gold alone Eq. 6 is always 0, so the trainer then fits a plain language model.
        self.has_rivals = any(len(group) > 1 for group in groups)

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        groups = [self.groups[index] for index in indices]
        input_ids, mask = pad_rows([ids for group in groups for ids in group], self.padding)
        return {
            "input_ids": input_ids,
            "attention_mask": mask,
            "group_sizes": list(map(len, groups)),
            "has_rivals": self.has_rivals,
        }


def infinilog_loss(scores: Tensor, group_sizes: Sequence[int]) -> Tensor:
    """``[groups]``, from the mean log-probability of every sequence. Each group begins with its gold one.

    Gold is always in Eq. 7's denominator. Without it the loss would have no lower bound.
    """
    shares = [group.log_softmax(0) for group in scores.split(list(group_sizes))]
    return torch.stack([group[1:].exp().sum().log1p() - group[0] for group in shares])
