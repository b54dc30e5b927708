"""The examples of the paper's own objective (Eq. 3): whole sequences, masked and permuted."""

import random
from collections.abc import Iterable, Sequence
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
    """

    def __init__(
        self,
        reranker: MPNetForPLLReranking,
        groups: Iterable[Sequence[Ids]],
        predicted_share: float = 0.15,
        random_share: float = 0.1,
    ) -> None:
        if not (0 < predicted_share <= 1 and 0 <= random_share <= 0.2):
            raise ValueError("predicted_share must be above 0 and at most 1, and random_share from 0 to 0.2")
        self.config, self.mask_id = reranker.config, reranker.mask_id
        self.predicted_share, self.random_share = predicted_share, random_share
        self.rows = [(ids, rank == 0) for group in groups for rank, ids in enumerate(group)]
        self.lengths = [len(ids) + len(self.config.label_suffix) for ids, _ in self.rows]

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        rows = [self.rows[index] for index in indices]
        # The order of the context is irrelevant, so only the permutation's last part is drawn.
        orders = [
            rng.sample(range(len(ids)), max(1, round(self.predicted_share * len(ids)))) for ids, _ in rows
        ]
        tokens = [[ids[place] for place in order] for (ids, _), order in zip(rows, orders, strict=True)]
        is_gold = [gold for (_, gold), order in zip(rows, orders, strict=True) for _ in order]
        padding = self.config.pad_token_id
        input_ids, mask = pad_rows([[*ids, *self.config.label_suffix] for ids, _ in rows], padding)
        return {
            "input_ids": input_ids,
            "attention_mask": mask,
            "order": pad_rows(orders, NO_TARGET)[0],
            "corrupted": pad_rows([[self._corrupt(token, rng) for token in row] for row in tokens], padding)[
                0
            ],
            "term_targets": torch.arange(len(is_gold)),
            "term_tokens": torch.tensor([token for row in tokens for token in row]),
            "term_is_gold": torch.tensor(is_gold),
        }

    def _corrupt(self, token: int, rng: random.Random) -> int:
        draw = rng.random()
        if draw < MASKED_SHARE:
            return self.mask_id
        if draw < MASKED_SHARE + self.random_share:
            return rng.randrange(_FIRST_ORDINARY_ID, self.config.vocab_size)
        return token
