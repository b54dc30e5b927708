"""The ``Trainer`` for LMGC's generative-classifier loss (the paper's Eq. 3)."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import TrainingArguments

from lmgc_hf.analyses import Candidate, Sentence
from lmgc_hf.labels import coarse_labels
from lmgc_hf.reranking import Mixing, score_candidates
from lmgc_hf.scoring import parseval_f1, segmentation_f1
from lmgc_hf.training.batches import Examples
from lmgc_hf.training.budget_trainer import TokenBudgetTrainer
from lmgc_hf.training.label_objective import LabelExamples, RerankingExample

logger = logging.getLogger(__name__)


def generative_classifier_loss(logits: Tensor, tokens: Tensor, is_gold: Tensor) -> Tensor:
    """-log P(token) for gold terms and -log(1 - P(token)) for others, from ``[terms, vocabulary]`` logits."""
    log_probabilities = logits.float().log_softmax(-1)
    own = log_probabilities.gather(1, tokens[:, None])[:, 0]
    # Summing the other tokens stays exact where 1 - P would round to zero.
    others = log_probabilities.scatter(1, tokens[:, None], -torch.inf).logsumexp(-1)
    return -torch.where(is_gold, own, others)


def choice_scores(golds: Sequence[Sentence], chosen: Sequence[Sentence], scheme: str) -> dict[str, float]:
    """What a reranker of ``scheme`` is selected by: segmentation F1, or Parseval on coarse labels."""
    if scheme == "e":
        return {"segmentation_f1": segmentation_f1(golds, chosen)}
    classes = coarse_labels({node.label for sentence in (*golds, *chosen) for node in sentence.tree or ()})
    return {f"{name}_f1": score for name, score in parseval_f1(golds, chosen, classes).items()}


class GenerativeClassifierTrainer(TokenBudgetTrainer):
    """Trains an ``MPNetForPLLReranking`` to believe gold analyses and to disbelieve wrong candidates.

    ``train_dataset`` and ``eval_dataset`` are sequences of ``RerankingExample``.

    Args:
        mixing: How validation combines the reranker with the base model; by default, as in the paper.
    """

    def __init__(
        self, model: nn.Module, args: TrainingArguments, mixing: Mixing | None = None, **kwargs: Any
    ) -> None:
        super().__init__(model, args, **kwargs)
        self.mixing = mixing or Mixing()

    def training_examples(self) -> Examples:
        if self.model.config.scoring != "labels":
            raise ValueError("only rerankers with scoring='labels' can be trained")
        examples = LabelExamples(self.model, self.train_dataset)
        if examples.too_long:
            logger.warning(
                "%d training sentences do not fit the reranker and are left out", examples.too_long
            )
        return examples

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        outputs = model(**{name: value for name, value in inputs.items() if not name.startswith("term_")})
        logits = outputs["logits"]
        terms = generative_classifier_loss(
            logits[inputs["term_targets"]], inputs["term_tokens"], inputs["term_is_gold"]
        )
        loss = terms.sum() / len(logits)
        return (loss, outputs) if return_outputs else loss

    def validation_scores(self, dataset: Sequence[RerankingExample]) -> dict[str, float]:
        candidates: list[Sequence[Candidate]] = [example.candidates for example in dataset]
        scored = score_candidates([self.model], candidates, self.mixing)
        chosen = [self.mixing.order(group)[0].sentence for group in scored]
        return choice_scores([example.gold for example in dataset], chosen, self.model.config.scheme)
