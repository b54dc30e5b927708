"""Fitting an LM head for an MPNet that comes without one, before exact PLL relies on it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import set_seed

from lmgc_hf.checkpoints.backbones import backbone_folder
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.training.job import Job, digest_sentences
from lmgc_hf.training.pll_objective import PermutedExamples
from lmgc_hf.training.pretrained import load_language_model
from lmgc_hf.training.settings import RerankerSettings, TrainingSettings
from lmgc_hf.training.token_budget import Examples
from lmgc_hf.training.trainer import GenerativeClassifierTrainer

_FILE = "lm_head.safetensors"


@dataclass(frozen=True)
class HeadSettings(TrainingSettings):
    """Only the head trains, so there is no dropout."""

    dropout: float = 0.0
    attention_dropout: float = 0.0
    learning_rate: float = 1e-3


class _HeadTrainer(GenerativeClassifierTrainer):
    """Its dataset is rows of ids, all of which are to be believed."""

    def _prepared(self, dataset: Any, training: bool = False) -> Any:
        return dataset

    def training_examples(self) -> Examples:
        return PermutedExamples(self.model, [[ids] for ids in self.train_dataset])


def lacks_head(settings: RerankerSettings) -> bool:
    """Whether the reranker relies on an LM head that its backbone's files do not have."""
    if settings.scoring != "pll":
        return False
    for path in backbone_folder(settings.backbone, settings.revision).glob("*.safetensors"):
        with safe_open(path, "pt") as weights:
            if "lm_head.dense.weight" in weights.keys():  # noqa: SIM118
                return False
    return True


def fit_head(job: Job, reranker: RerankerSettings) -> Path:
    """A stage that trains only the head, on the words of the training sentences."""
    settings = HeadSettings(
        reranker.backbone,
        reranker.revision,
        reranker.layers,
        max_steps=reranker.head_steps,
        batch_tokens=reranker.batch_tokens,
    )
    inputs = [settings, job.recipe.seed, digest_sentences(job.data.train)]
    return job.stage("lm_head", inputs, partial(_fit, job, settings))


def _fit(job: Job, settings: HeadSettings, folder: Path) -> None:
    set_seed(job.recipe.seed)
    model = load_language_model(settings, "pll")
    written = (model.write(words, [])[0] for words in model.word_tokenizer(job.data.train))
    rows = [ids for ids in written if len(ids) <= model.max_length]
    model.mpnet.requires_grad_(False)
    with torch.no_grad():
        # The head starts as a unigram model, so that its few steps go into using the context.
        counts = torch.bincount(
            torch.tensor([i for ids in rows for i in ids]), minlength=model.config.vocab_size
        )
        model.lm_head.bias.copy_((counts + 1).log())
        nn.init.constant_(model.lm_head.layer_norm.weight, 0.2)
    arguments = job.environment.arguments(settings, folder, job.recipe.seed, validate=False)
    _HeadTrainer(model, arguments, train_dataset=rows).train_or_resume()
    if job.is_main:
        save_file({name: weight.detach().cpu() for name, weight in _head(model).items()}, folder / _FILE)


def load_head(model: MPNetForPLLReranking, folder: Path) -> None:
    """Put in the head that ``fit_head`` left."""
    stored = load_file(folder / _FILE)
    with torch.no_grad():
        for name, weight in _head(model).items():
            weight.copy_(stored[name])


def _head(model: MPNetForPLLReranking) -> dict[str, nn.Parameter]:
    """Without the decoder, which is tied to the word embeddings and to ``bias``."""
    return {name: w for name, w in model.lm_head.named_parameters() if not name.startswith("decoder.")}
