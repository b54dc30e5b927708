"""Fine-tuning the transformers: adapters train, and are then merged into whole weights."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel, set_seed

from lmgc_hf.data.rows import Row
from lmgc_hf.models.part import Part
from lmgc_hf.models.rerankers.linearization import NO_LABEL, label_token_descriptions
from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.reranking import Mixing
from lmgc_hf.training.augmentation import mask_while_training
from lmgc_hf.training.examples import RerankingExample
from lmgc_hf.training.int8_training import restore_exact_layers
from lmgc_hf.training.lora import TrainableRows
from lmgc_hf.training.settings import FineTuningSettings, TrainingSettings
from lmgc_hf.training.stages.environment import Environment
from lmgc_hf.training.stages.neural import BaseModelTrainer
from lmgc_hf.training.trainers.reranker import GenerativeClassifierTrainer
from lmgc_hf.training.trainers.token_budget import TokenBudgetTrainer, last_whole_checkpoint

_MOST_EPOCHS = 40
_FEWEST_TO_CHOOSE_BY = 100  # On fewer validation sentences the best epoch is noise, and the last is kept.


@dataclass(frozen=True)
class PartTuner:
    """Each method trains, or goes on training, and leaves the parts in subfolders of ``folder``."""

    settings: FineTuningSettings
    seed: int
    environment: Environment

    def base_models(
        self, model: RSTModel, train: Sequence[Row], validation: Sequence[Row], folder: Path
    ) -> None:
        """``model`` has only a segmenter, and a parser with the corpus's relations."""
        set_seed(self.seed)
        validation = validation if len(validation) >= _FEWEST_TO_CHOOSE_BY else []
        owners = [part for part in (model.segmenter, model.parser) if part.encoder is not None]
        for part in owners:
            backbone = part.encoder.backbone
            if self.environment.state.device.type == "cpu":
                backbone.set_attn_implementation("eager")  # The fused kernel's backward pass is slow in bf16.
            mask_while_training(backbone.get_input_embeddings(), part.tokenizer, self.settings.masked_share)
        with self._adapted([part.encoder.backbone for part in owners]):
            arguments = self._arguments(self.settings.epochs, folder, bool(validation))
            trainer = BaseModelTrainer(model, arguments, train_dataset=train, eval_dataset=validation or None)
            self._train(trainer, self.settings.min_steps, folder)
        self._save(model.segmenter, folder / "segmenter")
        self._save(model.parser, folder / "parser")

    def reranker(
        self,
        reranker: MPNetForPLLReranking,
        labels: Sequence[str],
        descriptions: Mapping[str, str],
        mixing: Mixing,
        train: Sequence[RerankingExample],
        validation: Sequence[RerankingExample],
        folder: Path,
    ) -> None:
        """It keeps the label tokens that the corpus shares with it, and gets new ones for the rest."""
        set_seed(self.seed)
        config = reranker.config
        reranker.cover_labels(labels, descriptions)
        wanted = {NO_LABEL, *label_token_descriptions(config.scheme, labels, descriptions)}
        for name in ("label_tokens", "label_descriptions"):
            setattr(
                config,
                name,
                {token: each for token, each in getattr(config, name).items() if token in wanted},
            )
        with self._adapted([reranker.mpnet]):
            rows = TrainableRows(reranker.get_input_embeddings(), list(config.label_tokens.values()))
            reranker.mpnet.embeddings.word_embeddings = rows
            arguments = self._arguments(self.settings.reranker_epochs, folder, validate=True)
            trainer = GenerativeClassifierTrainer(
                reranker, arguments, mixing, train_dataset=train, eval_dataset=validation
            )
            self._train(trainer, self.settings.min_steps // 2, folder)
        self._save(reranker, folder / "reranker")

    def _arguments(self, epochs: float, folder: Path, validate: bool) -> Any:
        shared = ("batch_tokens", "learning_rate", "head_learning_rate")
        settings = TrainingSettings(
            "", epochs=epochs, **{name: getattr(self.settings, name) for name in shared}
        )
        return self.environment.arguments(settings, folder, self.seed, validate)

    @staticmethod
    def _train(trainer: TokenBudgetTrainer, fewest_steps: int, folder: Path) -> None:
        # An epoch of a small corpus is only a few steps.
        enough = min(-(-fewest_steps // len(trainer.get_train_dataloader())), _MOST_EPOCHS)
        trainer.args.num_train_epochs = max(trainer.args.num_train_epochs, enough)
        trainer.train(last_whole_checkpoint(folder))

    @contextmanager
    def _adapted(self, backbones: Sequence[PreTrainedModel]) -> Iterator[None]:
        """Training may round the frozen weights to half precision, so the exact ones come back afterwards."""
        exact = [(weight, weight.data) for backbone in backbones for weight in backbone.parameters()]
        for backbone in backbones:
            self.environment.add_adapters(backbone, self.settings.lora_rank)
        yield
        for backbone in backbones:
            restore_exact_layers(backbone)
        for weight, data in exact:
            weight.data = data.to(weight.device)

    def _save(self, part: Part, folder: Path) -> None:
        if self.environment.state.is_main_process:
            part.origin = None  # The run's own record takes the place of the source's.
            part.save_pretrained(folder)
