"""Fitting an LM head for an MPNet that comes without one, before exact PLL relies on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import set_seed

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.training.objectives.batches import Examples
from lmgc_hf.training.objectives.permuted import PermutedExamples
from lmgc_hf.training.settings import TrainingSettings
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.pretrained import load_language_model
from lmgc_hf.training.trainers.reranker import GenerativeClassifierTrainer
from lmgc_hf.training.trainers.token_budget import last_whole_checkpoint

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


def has_lm_head(backbone: Path) -> bool:
    """Whether the backbone's files have one."""
    files = sorted(backbone.glob("*.safetensors"))
    for path in files:
        with safe_open(path, "pt") as weights:
            if "lm_head.dense.weight" in weights.keys():  # noqa: SIM118
                return True
    return False


def fit_head(
    settings: HeadSettings, sentences: Sequence[Sentence], folder: Path, seed: int, environment: Environment
) -> None:
    """Train only the head, on the sentences' words, and leave it in ``folder``."""
    set_seed(seed)
    model = load_language_model(MPNetForPLLReranking, settings)
    written = (model.write(words, [])[0] for words in model.word_tokenizer(sentences))
    rows = [ids for ids in written if len(ids) <= model.max_length]
    model.mpnet.requires_grad_(False)
    with torch.no_grad():
        # The head starts as a unigram model, so that its few steps go into using the context.
        counts = torch.bincount(
            torch.tensor([i for ids in rows for i in ids]), minlength=model.config.vocab_size
        )
        model.lm_head.bias.copy_((counts + 1).log())
        nn.init.constant_(model.lm_head.layer_norm.weight, 0.2)
    arguments = environment.arguments(settings, folder, seed, validate=False)
    _HeadTrainer(model, arguments, train_dataset=rows).train(last_whole_checkpoint(folder))
    if environment.state.is_main_process:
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
