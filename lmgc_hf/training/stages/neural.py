"""Training the neural segmenter and parser together, on one encoder."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from transformers import set_seed

from lmgc_hf.data.conditions import lowercased, tokenized
from lmgc_hf.data.rows import Row, row_to_sentence
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.configuration import ChartParserConfig, RSTConfig
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.training.augmentation import mask_while_training
from lmgc_hf.training.lora import save_trained
from lmgc_hf.training.objectives.batches import Examples
from lmgc_hf.training.objectives.imitation import Imitation
from lmgc_hf.training.settings import BaseSettings
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.pretrained import on_pretrained
from lmgc_hf.training.trainers.reranker import choice_scores
from lmgc_hf.training.trainers.token_budget import TokenBudgetTrainer, last_whole_checkpoint


class SentenceExamples:
    """Corpus rows, a share of which are shown tokenised or in lower case."""

    def __init__(
        self, model: RSTModel, rows: Sequence[Row], tokenized_share: float, lowercase_share: float
    ) -> None:
        self.rows, self.tokenized_share, self.lowercase_share = rows, tokenized_share, lowercase_share
        self.sentences = [row_to_sentence(row) for row in rows]
        self.lengths = [sum(map(len, words)) + 2 for words in model.segmenter.word_tokenizer(self.sentences)]

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]:
        sentences = []
        for index in indices:
            row = tokenized(self.rows[index]) if rng.random() < self.tokenized_share else self.rows[index]
            row = lowercased(row) if rng.random() < self.lowercase_share else row
            sentences.append(self.sentences[index] if row is self.rows[index] else row_to_sentence(row))
        return {"sentences": sentences, "texts": [self.sentences[index].text for index in indices]}


class BaseModelTrainer(TokenBudgetTrainer):
    """Trains the neural segmenter and parser of an ``RSTModel``. The datasets are rows of a corpus."""

    tokenized_share = lowercase_share = 0.0
    imitation: Imitation | None = None

    def training_examples(self) -> Examples:
        return SentenceExamples(
            self.model, list(self.train_dataset), self.tokenized_share, self.lowercase_share
        )

    def batch_loss(self, model: nn.Module, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        outputs = model(inputs["sentences"])
        loss = outputs["loss"]
        if self.imitation:
            loss = loss + self.imitation.loss(inputs["texts"], outputs["states"])
        # A constant, so that an error weighs the same in a batch of short sentences as in one of long ones.
        loss = loss * 16 / self.setting("batch_tokens")
        return loss, outputs

    def validation_scores(self, dataset: Sequence[Row]) -> dict[str, float]:
        golds = [row_to_sentence(row) for row in dataset]
        states = self.model.segmenter.encode(golds)
        segmented = [best.sentence for [best] in self.model.segmenter.propose(golds, 1, states=states)]
        trees = [index for index, gold in enumerate(golds) if gold.tree]
        gold_trees = [golds[index] for index in trees]
        shared = [states[index] for index in trees] if self.model.parser.shares_encoder else None
        parsed = [best.sentence for [best] in self.model.parser.propose(gold_trees, 1, states=shared)]
        return choice_scores(golds, segmented, "e") | choice_scores(gold_trees, parsed, "r")


def relation_inventory(sentences: Sequence[Sentence]) -> list[list[str]]:
    """The pairs of nuclearity and label that occur."""
    pairs = {(node.nuclearity, node.label) for sentence in sentences for node in sentence.tree or ()}
    if not pairs:
        raise ValueError("no training sentence has a tree of two or more EDUs")
    return [list(pair) for pair in sorted(pairs)]


def new_base_models(settings: BaseSettings, relations: list[list[str]]) -> RSTModel:
    """An untrained segmenter and parser on a pretrained transformer."""
    dropouts = {
        "hidden_dropout_prob": settings.dropout,
        "attention_probs_dropout_prob": settings.attention_dropout,
    }
    sizes = {
        name: getattr(settings, name) for name in ("word_size", "head_size", "head_dropout", "whole_runs")
    }
    segmenter = on_pretrained(CRFSegmenter, settings, sizes, **dropouts)
    return RSTModel(RSTConfig(), segmenter, ChartParser(ChartParserConfig(relations=relations, **sizes)))


def train_base_models(
    settings: BaseSettings,
    train: Sequence[Row],
    validation: Sequence[Row],
    folder: Path,
    seed: int,
    environment: Environment,
    imitation: Imitation | None = None,
) -> None:
    """Train, or go on training, and leave ``segmenter`` and ``parser`` in ``folder``."""
    set_seed(seed)
    model = new_base_models(settings, relation_inventory([row_to_sentence(row) for row in train]))
    if imitation:
        imitation.copy_heads(model)
    backbone = model.segmenter.encoder.backbone
    if environment.state.device.type == "cpu":
        backbone.set_attn_implementation("eager")  # The fused kernel's backward pass is slow in bf16.
    if settings.lora_rank:
        environment.add_adapters(backbone, settings.lora_rank)
    elif settings.freeze_embeddings:
        backbone.get_input_embeddings().requires_grad_(False)
    if settings.masked_share:
        mask_while_training(backbone.get_input_embeddings(), model.segmenter.tokenizer, settings.masked_share)
    arguments = environment.arguments(settings, folder, seed, validate=bool(validation))
    trainer = BaseModelTrainer(model, arguments, train_dataset=train, eval_dataset=validation or None)
    trainer.tokenized_share, trainer.lowercase_share = settings.tokenized_share, settings.lowercase_share
    trainer.imitation = imitation
    trainer.train(last_whole_checkpoint(folder))
    if environment.state.is_main_process:
        save_trained(model.segmenter, folder / "segmenter")
        # Without an encoder the parser is all head, so it is stored like the segmenter's head.
        save_trained(model.parser.half() if settings.lora_rank else model.parser, folder / "parser")
