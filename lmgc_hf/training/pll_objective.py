"""The examples of the paper's own objective (Eq. 3): whole sequences, masked and permuted."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import torch

from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.rerankers.sequences import Ids, SequenceReranker
from lmgc_hf.models.rerankers.two_stream import NO_TARGET
from lmgc_hf.runtime.tokens import pad_rows
from lmgc_hf.training.examples import RerankingExample

MASKED_SHARE = 0.8
_FIRST_ORDINARY_ID = 4  # After <s>, <pad>, </s> and <unk>.


def gold_and_negatives(
    reranker: SequenceReranker, examples: Iterable[RerankingExample], filter_negatives: bool = True
) -> list[list[Ids]]:
    """Each example's gold sequence, and then its candidates'. An example that is too long is left out.

    Args:
        filter_negatives: Drop candidates that are written like gold or like an earlier candidate.
    """
    written = (
        reranker.sequences([example.gold, *(candidate.sentence for candidate in example.candidates)])
        for example in examples
    )
    return [
        list(dict.fromkeys(group)) if filter_negatives else group
        for group in written
        if max(map(len, group)) <= reranker.max_length
    ]


class PermutedExamples:
    """One pool of gold and wrong sequences. Each gets new targets whenever it is batched.

    Args:
        groups: For each sentence, its gold sequence and then its wrong ones.
        predicted_share: How many of a sequence's tokens are targets.
        random_share: How many targets show a random token. Of all, 80% show ``<mask>``; the rest, their own.
        focus: How many times as likely a target is to be disputed: a label, or the token on either side,
            where gold and a wrong sequence differ. Above 1, only those count in a wrong sequence.
        negative_weight: How many times a wrong sequence's terms count.
    """

    def __init__(
        self,
        reranker: MPNetForPLLReranking,
        groups: Iterable[Sequence[Ids]],
        predicted_share: float = 0.15,
        random_share: float = 0.1,
        focus: float = 1.0,
        negative_weight: float = 1.0,
    ) -> None:
        if not (0 < predicted_share <= 1 and 0 <= random_share <= 0.2):
            raise ValueError("predicted_share must be above 0 and at most 1, and random_share from 0 to 0.2")
        if not (focus >= 1 and negative_weight > 0):
            raise ValueError("focus must be at least 1, and negative_weight above 0")
        self.config, self.mask_id = reranker.config, reranker.mask_id
        self.predicted_share, self.random_share = predicted_share, random_share
        self.focus, self.negative_weight = focus, negative_weight
        groups, labels = list(groups), set(self.config.label_tokens.values())
        self.rows = [(ids, rank == 0) for group in groups for rank, ids in enumerate(group)]
        self._disputed = (
            [] if focus == 1 else [row for group in groups for row in _disputed_tokens(group, labels)]
        )
        self.lengths = [len(ids) + len(self.config.label_suffix) for ids, _ in self.rows]

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        rows = [self.rows[index] for index in indices]
        orders = [self._targets(index, rng) for index in indices]
        tokens = [[ids[place] for place in order] for (ids, _), order in zip(rows, orders, strict=True)]
        is_gold = [gold for (_, gold), order in zip(rows, orders, strict=True) for _ in order]
        weights = [
            self._weight(i, place) for i, order in zip(indices, orders, strict=True) for place in order
        ]
        padding = self.config.pad_token_id
        input_ids, mask = pad_rows([[*ids, *self.config.label_suffix] for ids, _ in rows], padding)
        corrupted = [[self._corrupt(token, rng) for token in row] for row in tokens]
        return {
            "input_ids": input_ids,
            "attention_mask": mask,
            "order": pad_rows(orders, NO_TARGET)[0],
            "corrupted": pad_rows(corrupted, padding)[0],
            "term_targets": torch.arange(len(is_gold)),
            "term_tokens": torch.tensor([token for row in tokens for token in row]),
            "term_is_gold": torch.tensor(is_gold),
            "term_weights": torch.tensor(weights),
        }

    def _weight(self, index: int, place: int) -> float:
        if self.rows[index][1]:
            return 1.0
        return self.negative_weight if not self._disputed or self._disputed[index][place] else 0.0

    def _targets(self, index: int, rng: random.Random) -> list[int]:
        """The order of the context is irrelevant, so only the permutation's last part is drawn."""
        places = range(len(self.rows[index][0]))
        count = max(1, round(self.predicted_share * len(places)))
        if not self._disputed:
            return rng.sample(places, count)
        # The first of several exponential clocks to ring are a weighted sample without replacement.
        times = [rng.expovariate(self.focus if disputed else 1) for disputed in self._disputed[index]]
        return rng.sample(sorted(places, key=times.__getitem__)[:count], count)

    def _corrupt(self, token: int, rng: random.Random) -> int:
        draw = rng.random()
        if draw < MASKED_SHARE:
            return self.mask_id
        if draw < MASKED_SHARE + self.random_share:
            return rng.randrange(_FIRST_ORDINARY_ID, self.config.vocab_size)
        return token


def _disputed_tokens(group: Sequence[Ids], labels: set[int]) -> list[list[bool]]:
    """Gold has the disputes of all its wrong sequences, so that the targets do not tell the two apart."""
    # A token's place is the number of subwords up to it, which is the same in every sequence.
    rows = [list(zip(ids, accumulate(token not in labels for token in ids), strict=True)) for ids in group]
    gold, *wrong = (Counter(pair for pair in row if pair[0] in labels) for row in rows)
    disputes = [{place for _, place in (gold - other) + (other - gold)} for other in wrong]
    return [
        [place in places or (token not in labels and place - 1 in places) for token, place in row]
        for row, places in zip(rows, [set().union(*disputes), *disputes], strict=True)
    ]
