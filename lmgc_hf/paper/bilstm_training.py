"""Training the BiLSTM-CRF segmenter, with the optimiser and weight averaging of Wang et al. (2018)."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm
from transformers import TrainingArguments, set_seed

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.paper.models.bilstm_segmenter import BiLSTMCRFSegmenter
from lmgc_hf.training.examples import choice_scores
from lmgc_hf.training.job import Job
from lmgc_hf.training.pretrained import on_pretrained
from lmgc_hf.training.settings import BiLSTMSettings, TrainingSettings
from lmgc_hf.training.token_budget import Examples, TokenBudgetTrainer

_SENTENCES_AT_ONCE = 500


@dataclass(frozen=True)
class EncodedSentences:
    """Sentences with the frozen transformer's states, which are computed once for all epochs."""

    sentences: Sequence[Sentence]
    states: Sequence[Tensor]

    @classmethod
    def of(cls, segmenter: BiLSTMCRFSegmenter, sentences: Sequence[Sentence]) -> EncodedSentences:
        starts = tqdm(range(0, len(sentences), _SENTENCES_AT_ONCE), "states", unit_scale=_SENTENCES_AT_ONCE)
        groups = (segmenter.encode(sentences[start : start + _SENTENCES_AT_ONCE]) for start in starts)
        return cls(sentences, [states.cpu() for group in groups for states in group])

    def __len__(self) -> int:
        return len(self.sentences)

    @property
    def lengths(self) -> list[int]:
        return [1] * len(self)  # Which turns a budget of tokens into one of sentences.

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        return {
            "sentences": [self.sentences[i] for i in indices],
            "states": [self.states[i] for i in indices],
        }


class BiLSTMTrainer(TokenBudgetTrainer):
    """Validates, and ends with, a moving average of the weights. The datasets are ``EncodedSentences``."""

    def __init__(
        self, model: nn.Module, args: TrainingArguments, settings: BiLSTMSettings, **kwargs: Any
    ) -> None:
        super().__init__(model, args, **kwargs)
        self.settings = settings

    def training_examples(self) -> Examples:
        return self.train_dataset

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        optimizer = super().create_optimizer(model)
        getattr(optimizer, "optimizer", optimizer).register_step_post_hook(self._update_averages)
        return optimizer

    def batch_loss(self, model: nn.Module, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        outputs = model(**inputs)
        weights = [w for name, w in model.named_parameters() if w.requires_grad and "bias" not in name]
        penalty = self.settings.l2 / 2 * sum(weight.square().sum() for weight in weights)
        loss = outputs["loss"] / len(inputs["sentences"]) + penalty
        return loss, outputs

    def validation_scores(self, dataset: EncodedSentences) -> dict[str, float]:
        chosen = [best.sentence for [best] in self.model.propose(dataset.sentences, 1, states=dataset.states)]
        return choice_scores(dataset.sentences, chosen, "segmentation")

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        self.swap_in_averages()
        try:
            return super().evaluate(*args, **kwargs)
        finally:
            self.swap_in_averages()

    @torch.no_grad()
    def swap_in_averages(self) -> None:
        """Exchange each weight with its average. A second call undoes it."""
        for weight, state in self.optimizer.state.items():
            current = weight.clone()
            weight.copy_(state["average"])
            state["average"] = current

    @torch.no_grad()
    def _update_averages(self, optimizer: torch.optim.Optimizer, *_: Any) -> None:
        # As part of the optimiser's state, the averages are saved and resumed with it.
        for weight, state in optimizer.state.items():
            step = float(state["step"])
            # TensorFlow's rule. A constant 0.9999 would leave the average mostly the untrained weights.
            decay = min(self.settings.average_decay, (1 + step) / (10 + step))
            state["average"] = state.get("average", weight).lerp(weight, 1 - decay)


def new_bilstm_segmenter(settings: BiLSTMSettings) -> BiLSTMCRFSegmenter:
    """An untrained segmenter on a frozen pretrained transformer."""
    sizes = {name: getattr(settings, name) for name in ("lstm_size", "window", "dropout")}
    segmenter = on_pretrained(BiLSTMCRFSegmenter, settings, sizes)
    segmenter.backbone.requires_grad_(False)
    for scores in (segmenter.crf.start_transitions, segmenter.crf.end_transitions):
        nn.init.zeros_(scores).requires_grad_(False)  # Eq. 1 has none.
    return segmenter.eval()


def train_bilstm_segmenter(
    job: Job,
    settings: BiLSTMSettings,
    train: Sequence[Sentence],
    validation: Sequence[Sentence],
    folder: Path,
) -> None:
    """Train, or go on training, and leave ``segmenter`` in ``folder``."""
    seed, environment = job.recipe.seed, job.environment
    set_seed(seed)
    segmenter = new_bilstm_segmenter(settings).to(environment.state.device)
    plain_adam = TrainingSettings(
        settings.backbone,
        epochs=settings.epochs,
        max_steps=settings.max_steps,
        batch_tokens=settings.batch_sentences,
        learning_rate=settings.learning_rate,
        warmup=0,
        weight_decay=0,
        adam_beta2=0.999,
        adam_epsilon=1e-8,
        max_grad_norm=settings.max_grad_norm,
    )
    trainer = BiLSTMTrainer(
        segmenter,
        environment.arguments(plain_adam, folder, seed, validate=bool(validation), schedule="constant"),
        settings,
        train_dataset=EncodedSentences.of(segmenter, train),
        eval_dataset=EncodedSentences.of(segmenter, validation) if validation else None,
    )
    trainer.train_or_resume()
    if not validation:  # Otherwise the trainer has loaded the average that validated best.
        trainer.swap_in_averages()
    job.save(segmenter, folder / "segmenter")
