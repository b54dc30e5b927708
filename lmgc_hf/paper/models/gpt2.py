"""GPT2LM, the paper's left-to-right baseline, and its loss (appendix D, Eqs. 5 to 7)."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from transformers import GPT2LMHeadModel

from lmgc_hf.checkpoints.backbones import quiet_transformers
from lmgc_hf.document.labels import read_descriptions
from lmgc_hf.models.rerankers.linearization import check_label_settings, label_token_descriptions
from lmgc_hf.models.rerankers.sequences import Ids, SequenceReranker
from lmgc_hf.paper.models.configuration import GPT2RerankerConfig
from lmgc_hf.runtime.batching import BatchLimits, map_batches
from lmgc_hf.runtime.tokens import pad_rows

_BOUNDARY = "====="  # The token of GPT-2's own that the paper uses for [EDU].
_MOST_TOKENS = 4096  # Every token of a batch has logits for the whole vocabulary.


def mean_log_probabilities(logits: Tensor, input_ids: Tensor, mask: Tensor) -> Tensor:
    """``[batch]``: the mean over each row's tokens but the first, which only starts it."""
    losses = nn.functional.cross_entropy(
        logits.float().flatten(0, 1), input_ids.roll(-1, 1).flatten(), reduction="none"
    )
    return -(losses.view_as(input_ids)[:, :-1] * mask[:, 1:]).sum(1) / mask[:, 1:].sum(1)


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


class GPT2ForReranking(SequenceReranker, GPT2LMHeadModel):
    """Scores a candidate by the mean log-probability of its tokens, read from left to right (Eq. 5)."""

    config_class = GPT2RerankerConfig
    foreign_model_types = ("gpt2",)

    @property
    def max_length(self) -> int:
        """The most tokens of a sequence that it can score."""
        return self.config.n_positions

    def add_labels(
        self,
        scheme: str,
        labels: Iterable[str] = (),
        *,
        scoring: str = "causal",
        label_embedding: str = "plain",
        descriptions: Mapping[str, str] | None = None,
    ) -> None:
        """As for ``MPNetForPLLReranking``. GPT-2 has no unused ids, so its embedding matrix grows."""
        check_label_settings(scheme, scoring, label_embedding, ("causal",))
        descriptions = read_descriptions() if descriptions is None else descriptions
        texts = label_token_descriptions(scheme, labels, descriptions)
        self._start_labels(scheme, texts, label_embedding)

    def training_examples(self, groups: Sequence[Sequence[Ids]]) -> GroupedExamples:
        """What the trainer batches, from each sentence's gold sequence and then its wrong ones."""
        return GroupedExamples(groups, self.word_tokenizer.pad_id)

    def training_loss(self, logits: Tensor, batch: Mapping[str, Any]) -> Tensor:
        """Eq. 6, from the logits for a batch of ``training_examples``."""
        scores = mean_log_probabilities(logits, batch["input_ids"], batch["attention_mask"])
        return (infinilog_loss(scores, batch["group_sizes"]) if batch["has_rivals"] else -scores).mean()

    def _free_ids(self, count: int) -> Sequence[int]:
        vocabulary = self.word_tokenizer.tokenizer.get_vocab()
        if self.config.scheme == "e" and _BOUNDARY in vocabulary:
            return [vocabulary[_BOUNDARY]]
        first = len(vocabulary) + len(self.config.label_tokens)
        with quiet_transformers():
            self.resize_token_embeddings(first + count, mean_resizing=False)
        return range(first, first + count)

    def _sequence_scores(self, rows: Sequence[Ids], limits: BatchLimits) -> list[float]:
        def score(batch: list[Ids]) -> list[float]:
            ids, mask = pad_rows(batch, self.word_tokenizer.pad_id, self.device)
            logits = self(ids, attention_mask=mask, use_cache=False).logits
            return mean_log_probabilities(logits, ids, mask).tolist()

        limits = replace(limits, tokens=min(limits.tokens, _MOST_TOKENS))
        return map_batches(score, rows, list(map(len, rows)), limits)
