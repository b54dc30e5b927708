"""The ``Trainer`` for LMGC's generative-classifier loss (the paper's Eq. 3)."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

import torch
from accelerate.utils import gather_object
from torch import Tensor, nn
from transformers import TrainingArguments

from lmgc_hf.analyses import Sentence
from lmgc_hf.batching import DEFAULT_LIMITS, BatchLimits
from lmgc_hf.labels import coarse_labels
from lmgc_hf.models.gpt2_reranker import mean_log_probabilities
from lmgc_hf.reranking import Mixing, score_candidates
from lmgc_hf.scoring import parseval_f1, segmentation_f1
from lmgc_hf.training.batches import Examples
from lmgc_hf.training.budget_trainer import TokenBudgetTrainer
from lmgc_hf.training.infinilog_objective import GroupedExamples, infinilog_loss
from lmgc_hf.training.label_objective import BoundaryExamples, BracketExamples, RerankingExample
from lmgc_hf.training.permuted_objective import PermutedExamples, gold_and_negatives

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
    """Trains a reranker to believe gold analyses and to disbelieve wrong candidates.

    ``train_dataset`` and ``eval_dataset`` are sequences of ``RerankingExample``. The objective follows the
    reranker's ``scoring``: Eq. 3 for ``pll``, the same on label slots alone for ``labels``, and Eq. 6 for
    GPT-2's ``causal``.

    Args:
        mixing: How validation combines the reranker with the base model; by default, as in the paper.
        predicted_share: For ``pll``, the share of each sequence that is predicted.
        random_share: For ``pll``, the share of targets that show a random token. The authors' code has 0.
        filter_negatives: For ``pll``, whether to drop candidates that are written like gold or like each
            other. The authors' code keeps them.
    """

    def __init__(
        self,
        model: nn.Module,
        args: TrainingArguments,
        mixing: Mixing | None = None,
        *,
        predicted_share: float = 0.15,
        random_share: float = 0.1,
        filter_negatives: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(model, args, **kwargs)
        self.mixing = mixing or Mixing()
        self.predicted_share, self.random_share = predicted_share, random_share
        self.filter_negatives = filter_negatives

    def training_examples(self) -> Examples:
        model, dataset = self.model, self.train_dataset
        if dataset is None:
            raise ValueError("training needs a train_dataset of RerankingExample")
        examples: Examples
        if model.config.scoring == "labels":
            slots = (BoundaryExamples if model.config.scheme == "e" else BracketExamples)(model, dataset)
            examples, too_long = slots, slots.too_long
        elif model.config.scoring == "pll":
            groups = gold_and_negatives(model, dataset, self.filter_negatives)
            examples = PermutedExamples(model, groups, self.predicted_share, self.random_share)
            too_long = len(dataset) - len(groups)
        else:
            groups = gold_and_negatives(model, dataset)
            examples = GroupedExamples(groups, model.word_tokenizer.pad_id)
            too_long = len(dataset) - len(groups)
        if too_long:
            logger.warning("%d training sentences do not fit the reranker and are left out", too_long)
        return examples

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        if self.model.config.scoring == "causal":
            ids, mask = inputs["input_ids"], inputs["attention_mask"]
            outputs = model(ids, attention_mask=mask, use_cache=False)
            scores = mean_log_probabilities(outputs["logits"], ids, mask)
            loss = (infinilog_loss(scores, inputs["group_sizes"]) if inputs["has_rivals"] else -scores).mean()
        else:
            outputs = model(**{name: value for name, value in inputs.items() if not name.startswith("term_")})
            logits = outputs["logits"]
            terms = generative_classifier_loss(
                logits[inputs["term_targets"]], inputs["term_tokens"], inputs["term_is_gold"]
            )
            loss = terms.sum() / len(logits)
        return (loss, outputs) if return_outputs else loss

    def validation_scores(self, dataset: Sequence[RerankingExample]) -> dict[str, float]:
        # Exact PLL can take as long as an epoch, so each rank scores a share.
        share = list(dataset)[self.args.process_index :: self.args.world_size]
        limits = (
            DEFAULT_LIMITS if self.args.device.type == "cpu" else BatchLimits(self.setting("batch_tokens"))
        )
        scored = score_candidates(
            [self.model], [example.candidates for example in share], self.mixing, limits
        )
        pairs = gather_object(
            [
                (each.gold, self.mixing.order(group)[0].sentence)
                for each, group in zip(share, scored, strict=True)
            ]
        )
        return choice_scores(
            [gold for gold, _ in pairs], [best for _, best in pairs], self.model.config.scheme
        )
