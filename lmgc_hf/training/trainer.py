"""The ``Trainer`` for LMGC's generative-classifier loss (the paper's Eq. 3)."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy
import torch
from accelerate.utils import gather_object
from torch import Tensor, nn
from transformers import TrainingArguments
from transformers.trainer_utils import PredictionOutput

from lmgc_hf.data.corpus import labels_of
from lmgc_hf.reranking import Mixing, score_candidates
from lmgc_hf.runtime.batching import BatchLimits
from lmgc_hf.runtime.encoders import Runtime
from lmgc_hf.training.examples import RerankingExample, choice_scores, gold_sentences, make_candidates
from lmgc_hf.training.label_objective import BoundaryExamples, BracketExamples, MixedExamples, SlotExamples
from lmgc_hf.training.pll_objective import PermutedExamples, gold_and_negatives
from lmgc_hf.training.token_budget import Examples, TokenBudgetTrainer

logger = logging.getLogger(__name__)

_TRAINING_CANDIDATES, _PREDICTION_CANDIDATES = 20, 5  # The paper's.
_HOW_TO_GET_CANDIDATES = "For candidates, pass base_model=, or make the dataset with lmgc_hf.make_candidates."


def generative_classifier_loss(logits: Tensor, tokens: Tensor, is_gold: Tensor) -> Tensor:
    """-log P(token) for gold terms and -log(1 - P(token)) for others, from ``[terms, vocabulary]`` logits."""
    log_probabilities = logits.float().log_softmax(-1)
    own = log_probabilities.gather(1, tokens[:, None])[:, 0]
    # Summing the other tokens stays exact where 1 - P would round to zero.
    others = log_probabilities.scatter(1, tokens[:, None], -torch.inf).logsumexp(-1)
    return -torch.where(is_gold, own, others)


class GenerativeClassifierTrainer(TokenBudgetTrainer):
    """Trains a reranker to believe gold analyses and to disbelieve wrong candidates.

    A dataset is what ``make_candidates`` returns, or a split of ``load_corpus``. The objective follows the
    reranker's ``scoring``: Eq. 3 for ``pll``, the same on label slots alone for ``labels``, and Eq. 6 for
    GPT-2's ``causal``. A relation that the reranker has no token for is given one.

    Args:
        mixing: How validation combines the reranker with the base model; by default, as in the paper.
        predicted_share: For ``pll``, the share of each sequence that is predicted.
        random_share: For ``pll``, the share of targets that show a random token. The authors' code has 0.
        filter_negatives: For ``pll``, whether to drop candidates that are written like gold or like each
            other. The authors' code keeps them.
        focus: For ``pll``, how many times as likely a target is where gold and a wrong candidate differ.
            Above 1, a wrong candidate counts only there.
        negative_weight: For ``pll``, how many times a wrong candidate counts.
        base_model: Makes the candidates for a corpus's split, as in ``make_candidates``. Without it, a
            training split teaches only gold, and no split can be evaluated.

    >>> corpus = lmgc_hf.load_corpus("GUM", verbose=False)
    >>> reranker = lmgc_hf.MPNetForPLLReranking.from_pretrained("microsoft/mpnet-base")
    >>> reranker.add_labels("e", scoring="labels")
    >>> arguments = lmgc_hf.LMGCTrainingArguments("reranker", max_steps=2)
    >>> trainer = lmgc_hf.GenerativeClassifierTrainer(
    ...     reranker, arguments, train_dataset=corpus["train"], base_model="out"
    ... )
    >>> trainer.train().global_step
    {...}
    2
    >>> list(trainer.predict(corpus["test"]).metrics)
    ['test_segmentation_f1']
    """

    other_tasks: Sequence[SlotExamples] = ()  # For a reranker that has several roles.
    _prepared_from: Any = None
    _train_examples: Any = None
    eval_dataset: Any

    def __init__(
        self,
        model: nn.Module,
        args: TrainingArguments,
        mixing: Mixing | None = None,
        *,
        predicted_share: float = 0.15,
        random_share: float = 0.1,
        filter_negatives: bool = True,
        focus: float = 1.0,
        negative_weight: float = 1.0,
        base_model: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(model, args, **kwargs)
        self.mixing = mixing or Mixing()
        self.predicted_share, self.random_share = predicted_share, random_share
        self.focus, self.negative_weight = focus, negative_weight
        self.filter_negatives, self.base_model = filter_negatives, base_model
        # Now, since an optimiser would not follow an embedding matrix that grows later.
        self._prepare_training()
        if self.eval_dataset is not None:
            self.eval_dataset = self._prepared(self.eval_dataset)

    @property
    def _kind(self) -> str:
        return "segmentation" if self.model.config.scheme == "e" else "tree"

    def _prepare_training(self) -> Any:
        if self._prepared_from is not self.train_dataset:
            self._prepared_from = self.train_dataset
            self._train_examples = self._prepared(self.train_dataset, training=True)
        return self._train_examples

    def _prepared(self, dataset: Any, training: bool = False) -> Any:
        """The dataset as ``RerankingExample``s, all of whose labels the reranker has tokens for."""
        if dataset is None:
            return None
        examples, kind = list(dataset), self._kind
        if not all(isinstance(example, RerankingExample) for example in examples):
            if self.base_model is not None:
                k = _TRAINING_CANDIDATES if training else _PREDICTION_CANDIDATES
                examples = make_candidates(self.base_model, examples, kind, k)
            elif training:
                examples = [RerankingExample(gold, ()) for gold in gold_sentences(examples, kind)]
                warnings.warn(
                    f"The reranker will see gold analyses only. {_HOW_TO_GET_CANDIDATES}", stacklevel=3
                )
            else:
                raise ValueError(
                    f"a reranker is scored by its choice among candidates. {_HOW_TO_GET_CANDIDATES}"
                )
        if self.model.config.label_tokens:
            shown = [each.sentence for example in examples for each in example.candidates]
            shown += [example.gold for example in examples if training]
            self.model.cover_labels(labels_of(shown))
        return examples

    def training_examples(self) -> Examples:
        """The examples of the objective that the reranker's ``scoring`` calls for."""
        model, dataset = self.model, self._prepare_training()
        if dataset is None:
            raise ValueError("training needs a train_dataset")
        examples: Examples
        if model.config.scoring == "labels":
            slots = (BoundaryExamples if model.config.scheme == "e" else BracketExamples)(model, dataset)
            examples, too_long = MixedExamples([slots, *self.other_tasks]), slots.too_long
        elif model.config.scoring == "pll":
            groups = gold_and_negatives(model, dataset, self.filter_negatives)
            examples = PermutedExamples(
                model,
                groups,
                self.predicted_share,
                self.random_share,
                self.focus,
                self.negative_weight,
            )
            too_long = len(dataset) - len(groups)
        else:
            groups = gold_and_negatives(model, dataset)
            examples = model.training_examples(groups)
            too_long = len(dataset) - len(groups)
        if too_long:
            logger.warning("%d training sentences do not fit the reranker and are left out", too_long)
        return examples

    def batch_loss(self, model: nn.Module, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        """The loss of one batch, and the model's outputs."""
        if self.model.config.scoring == "causal":
            outputs = model(inputs["input_ids"], attention_mask=inputs["attention_mask"], use_cache=False)
            loss = self.model.training_loss(outputs["logits"], inputs)
        else:
            outputs = model(**{name: value for name, value in inputs.items() if not name.startswith("term_")})
            logits = outputs["logits"]
            terms = generative_classifier_loss(
                logits[inputs["term_targets"]], inputs["term_tokens"], inputs["term_is_gold"]
            )
            loss = (terms * inputs.get("term_weights", 1)).sum() / len(logits)
        return loss, outputs

    def validation_scores(self, dataset: Any) -> dict[str, float]:
        """The F1 of the reranker's choices."""
        return self.predict(dataset, metric_key_prefix="").metrics

    def predict(
        self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test"
    ) -> PredictionOutput:
        """Score each example's candidates.

        ``predictions`` is ``[examples, candidates]``, so its ``argmax(-1)`` is each winner's index. A
        candidate that was not reranked has minus infinity. ``label_ids`` has gold's index, or -1.
        """
        examples, args = self._prepared(test_dataset), self.args
        runtime = (
            Runtime() if args.device.type == "cpu" else Runtime(BatchLimits(self.setting("batch_tokens")))
        )
        # Exact PLL can take as long as an epoch, so each rank scores a share.
        own = range(args.process_index, len(examples), args.world_size)
        self.model.eval()
        with self.accelerator.autocast():
            scored = score_candidates(
                [self.model], [examples[i].candidates for i in own], self.mixing, runtime
            )
        totals = [list(map(self.mixing.total, group)) for group in scored]
        rows = dict(gather_object(list(zip(own, totals, strict=True))))

        scores = numpy.full((len(rows), max(map(len, rows.values()), default=1)), -numpy.inf)
        chosen, gold_places = [], []
        for index, example in enumerate(examples):
            scores[index, : len(rows[index])] = rows[index]
            analyses = [candidate.sentence for candidate in example.candidates]
            gold = example.gold if self._kind == "tree" else replace(example.gold, tree=None)
            chosen.append(analyses[scores[index].argmax()])
            gold_places.append(analyses.index(gold) if gold in analyses else -1)
        metrics = choice_scores([example.gold for example in examples], chosen, self._kind)
        metrics = {f"{metric_key_prefix}_{name}".removeprefix("_"): score for name, score in metrics.items()}
        return PredictionOutput(scores, numpy.array(gold_places), metrics)
