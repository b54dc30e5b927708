"""A ``Trainer`` with token-budget batches, small checkpoints, and selection by validation F1."""

import json
import os
import random
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from transformers import Trainer, TrainerCallback, TrainingArguments

from lmgc_hf.runtime.batching import BatchLimits, length_sorted_batches
from lmgc_hf.training.pushes import TrainerPushes

_CHECKPOINT_WEIGHTS = "trainable.safetensors"
_BEST_WEIGHTS = "_best.safetensors"
_MOST_EPOCHS = 40


class Examples(Protocol):
    """Training examples that know their lengths and how to become a batch."""

    @property
    def lengths(self) -> Sequence[int]: ...

    def collate(self, indices: Sequence[int], rng: random.Random) -> dict[str, Any]: ...


class EpochBatches(Dataset[dict[str, Any]]):
    """One rank's batches for one epoch. A resumed run therefore sees what an unbroken one would."""

    def __init__(
        self, examples: Examples, tokens: int, seed: int, rank: int = 0, world_size: int = 1
    ) -> None:
        if not examples.lengths:
            raise ValueError("there is nothing to train on")
        self.examples, self.limits, self.seed = examples, BatchLimits(tokens), seed
        self.rank, self.world_size = rank, world_size
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        rng, lengths = random.Random(f"{self.seed} {epoch}"), self.examples.lengths
        # Shuffling changes only how ties are broken, so every epoch has the same number of batches.
        order = rng.sample(range(len(lengths)), len(lengths))
        batches = length_sorted_batches([lengths[index] for index in order], self.limits)
        self.batches = [
            [order[position] for position in batch] for batch in rng.sample(batches, len(batches))
        ]

    def __len__(self) -> int:
        return -(-len(self.batches) // self.world_size)

    def __getitem__(self, step: int) -> dict[str, Any]:
        if step >= len(self):
            raise IndexError(step)
        position = step * self.world_size + self.rank
        rng = random.Random(f"{self.seed} {self.epoch} {position}")
        return self.examples.collate(self.batches[position % len(self.batches)], rng)


@dataclass
class LMGCTrainingArguments(TrainingArguments):
    """``TrainingArguments`` for batches that are counted in tokens, not in examples.

    >>> lmgc_hf.LMGCTrainingArguments("reranker", batch_tokens=2048, learning_rate=9e-5).batch_tokens
    2048
    """

    batch_tokens: int = field(default=8192, metadata={"help": "Rows times longest row, on each device."})
    head_learning_rate: float | None = field(
        default=None, metadata={"help": "For the weights outside the transformer; by default, learning_rate."}
    )
    keep_best: bool = field(default=True, metadata={"help": "End with the weights that validated best."})


class TokenBudgetTrainer(TrainerPushes, Trainer):
    """Subclasses supply ``training_examples``, ``batch_loss`` and ``validation_scores``."""

    loss_is_scaled_for_ga = False

    def __init__(self, model: nn.Module, args: TrainingArguments, **kwargs: Any) -> None:
        # With several GPUs and no launcher, Trainer would use DataParallel, which cannot split these batches.
        if args.n_gpu > 1:
            args._n_gpu = 1
            warnings.warn(
                "training on one GPU; for all of them, start with `accelerate launch`", stacklevel=3
            )
        super().__init__(model=model, args=args, **kwargs)
        self.model_accepts_loss_kwargs = False
        self.batches: EpochBatches | None = None
        self.add_callback(_EpochSetter(self))
        self.add_callback(_SaveAfterValidation)

    def training_examples(self) -> Examples:
        """What ``train_dataset`` becomes."""
        raise NotImplementedError

    def batch_loss(self, model: nn.Module, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        """The loss of one batch, and the model's outputs."""
        raise NotImplementedError

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        """``batch_loss``, in the form that ``Trainer`` asks for."""
        loss, outputs = self.batch_loss(model, inputs)
        return (loss, outputs) if return_outputs else loss

    def validation_scores(self, dataset: Any) -> dict[str, float]:
        """F1 scores on ``dataset``. The checkpoint with the highest sum is the best."""
        raise NotImplementedError

    def setting(self, name: str) -> Any:
        """A field of ``LMGCTrainingArguments``, or its default if the arguments are the stock ones."""
        return getattr(self.args, name, getattr(LMGCTrainingArguments, name))

    def get_train_dataloader(self) -> DataLoader[dict[str, Any]]:
        """Batches of about ``batch_tokens`` tokens."""
        args = self.args
        self.batches = EpochBatches(
            self.training_examples(),
            self.setting("batch_tokens"),
            args.seed,
            args.process_index,
            args.world_size,
        )
        # With a generator of its own, starting an epoch does not disturb dropout's random numbers.
        return DataLoader(self.batches, collate_fn=lambda batch: batch[0], generator=torch.Generator())

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        """Weights outside the transformer get ``head_learning_rate``."""
        if self.optimizer is None:  # type: ignore[has-type]
            trainable = self._trainable_weights()
            inside = {name for name in trainable if "backbone." in name or "mpnet.encoder." in name}
            head_rate = self.setting("head_learning_rate") or self.args.learning_rate
            groups = [
                {"params": [trainable[name] for name in trainable if name in inside]},
                {"params": [trainable[name] for name in trainable if name not in inside], "lr": head_rate},
            ]
            optimizer_class, settings = self.get_optimizer_cls_and_kwargs(self.args, self.model)
            groups = [
                {**group, "weight_decay": self.args.weight_decay} for group in groups if group["params"]
            ]
            self.optimizer = optimizer_class(groups, **settings)
        return self.optimizer

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> Any:
        """Train, and with ``keep_best`` end on the weights that validated best."""
        best = Path(self.args.output_dir, _BEST_WEIGHTS)
        if not resume_from_checkpoint and self.args.should_save:
            best.unlink(missing_ok=True)
        result = super().train(resume_from_checkpoint, **kwargs)
        self.accelerator.wait_for_everyone()
        if self.setting("keep_best") and best.exists():
            self._load_trainable(best)
        return result

    def train_or_resume(self, fewest_steps: int = 0) -> None:
        """Go on from the output folder's last checkpoint, if it has one.

        An epoch of a small corpus is only a few steps, so it gets more epochs to reach ``fewest_steps``.
        """
        if fewest_steps:
            enough = min(-(-fewest_steps // len(self.get_train_dataloader())), _MOST_EPOCHS)
            self.args.num_train_epochs = max(self.args.num_train_epochs, enough)
        self.train(_last_whole_checkpoint(Path(self.args.output_dir)))

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """``validation_scores``, logged as metrics."""
        self.model.eval()
        with torch.no_grad(), self.accelerator.autocast():
            scores = self.validation_scores(self.eval_dataset if eval_dataset is None else eval_dataset)
        if self.is_in_train and self.setting("keep_best") and self.args.should_save:
            self._keep_if_best(sum(scores.values()))
        metrics = {f"{metric_key_prefix}_{name}": score for name, score in scores.items()}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save a whole model. The checkpoints made on the way hold only the weights that train."""
        folder = Path(output_dir or self.args.output_dir)
        if not self.args.should_save:
            return
        if _internal_call and folder.name.startswith("checkpoint-"):
            self._save_trainable(folder / _CHECKPOINT_WEIGHTS)
        else:
            self.model.save_pretrained(folder)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub("Model save")

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: nn.Module | None = None) -> None:
        self._load_trainable(Path(resume_from_checkpoint, _CHECKPOINT_WEIGHTS))

    def _load_best_model(self) -> None:
        if self.state.best_model_checkpoint:
            self._load_from_checkpoint(self.state.best_model_checkpoint)

    def _keep_if_best(self, score: float) -> None:
        path = Path(self.args.output_dir, _BEST_WEIGHTS)
        if path.exists():
            with safe_open(path, "pt") as best:
                # A tie goes to the later one, as in the paper's code.
                if score < float(best.metadata()["score"]):
                    return
        self._save_trainable(path, {"score": repr(score)})

    def _trainable_weights(self) -> dict[str, Tensor]:
        return {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}

    def _save_trainable(self, path: Path, metadata: dict[str, str] | None = None) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        weights = {name: weight.detach().cpu().clone() for name, weight in self._trainable_weights().items()}
        save_file(weights, path.with_suffix(".partial"), metadata)
        os.replace(path.with_suffix(".partial"), path)

    def _load_trainable(self, path: Path) -> None:
        stored, weights = load_file(path), self._trainable_weights()
        if stored.keys() != weights.keys():
            raise ValueError(f"{path} was saved from a model with other trainable weights")
        with torch.no_grad():
            for name, weight in weights.items():
                weight.copy_(stored[name])


class _EpochSetter(TrainerCallback):
    def __init__(self, trainer: TokenBudgetTrainer) -> None:
        self.trainer = trainer

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self.trainer.batches is not None:
            self.trainer.batches.set_epoch(int(state.epoch or 0))


def _last_whole_checkpoint(folder: Path) -> str | None:
    """The newest checkpoint that was written to its end. Its state file is written last."""
    for checkpoint in sorted(
        folder.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])
    ):
        try:
            json.loads((checkpoint / "trainer_state.json").read_bytes())
        except (OSError, ValueError):
            continue
        return str(checkpoint)
    return None


class _SaveAfterValidation(TrainerCallback):
    """A run that resumes from an epoch's last step never validates that epoch, and so could lose its best."""

    def __init__(self) -> None:
        self.postponed = False

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        ends_epoch = state.epoch == int(state.epoch) or state.global_step >= state.max_steps
        if control.should_save and ends_epoch and args.eval_strategy == "epoch":
            control.should_save, self.postponed = False, True

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        control.should_save |= self.postponed
        self.postponed = False
