"""A ``Trainer``'s ways to the Hub. The stock ones upload its output folder, pickles and corpus text too."""

import warnings
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo

from lmgc_hf.checkpoints.history import lineage
from lmgc_hf.checkpoints.layout import CARD_FILE, Json
from lmgc_hf.files import write_atomically
from lmgc_hf.hub.publishing import is_private_by_default, publish, render_card
from lmgc_hf.hub.upload import PublishError, Repo


class TrainerPushes:
    """Goes before ``Trainer`` among a class's bases."""

    args: Any
    model: Any
    state: Any
    control: Any
    callback_handler: Any
    train_dataset: Any
    hub_model_id: str | None

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.args.hub_strategy in ("checkpoint", "all_checkpoints"):
            raise ValueError(
                "hub_strategy must be 'end' or 'every_save': a trainer's checkpoints hold pickles, "
                "and are never uploaded"
            )
        if self.args.process_index == 0:
            repo = self._repo(token, private)
            records = lineage(part.origin.record for part in self.model.parts().values() if part.origin)
            repo.check_access(is_private_by_default(records, {"corpus": self._corpus()}))
            self.hub_model_id = repo.id

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        *,
        tags: Sequence[str] | None = None,
    ) -> CommitInfo | Future[CommitInfo] | None:
        """Publish the model to ``args.hub_model_id``, as ``model.push_to_hub`` does.

        It always waits for the upload; with ``blocking=False`` the result comes in a finished future.
        """
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        if self.args.process_index != 0:
            return None
        repo = self._repo(token, private, revision)
        commit = publish(self.model, repo, commit_message, tags=tags or (), fine_tuning=self._fine_tuning())
        self.hub_model_id = repo.id
        if blocking:
            return commit
        finished: Future[CommitInfo] = Future()
        finished.set_result(commit)
        return finished

    def create_model_card(self, *, tags: Sequence[str] | None = None) -> None:
        """Write the card that ``push_to_hub`` would upload to the output folder."""
        if self.args.process_index == 0:
            details = {"tags": tags or (), "fine_tuning": self._fine_tuning()}
            card = render_card(self.model, self._repo_id(), self.args.hub_revision, **details)
            write_atomically(Path(self.args.output_dir, CARD_FILE), card)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.args.hub_strategy == "end":
            return
        try:
            self.push_to_hub(f"Training in progress, step {self.state.global_step}")
        except PublishError as error:
            warnings.warn(f"{error} Training goes on.", stacklevel=1)

    def _repo_id(self) -> str:
        return self.hub_model_id or self.args.hub_model_id or Path(self.args.output_dir).resolve().name

    def _repo(self, token: str | None, private: bool | None, revision: str | None = None) -> Repo:
        return Repo(
            self._repo_id(),
            private=self.args.hub_private_repo if private is None else private,
            revision=revision or self.args.hub_revision,
            token=self.args.hub_token if token is None else token,
        )

    def _fine_tuning(self) -> Json:
        if not self.state.global_step:
            return {}
        settings = {"steps": self.state.global_step, "epochs": round(self.state.epoch or 0, 2)}
        for name in ("learning_rate", "head_learning_rate", "batch_tokens", "weight_decay", "seed"):
            settings[name] = getattr(self.args, name, None)
        return {"corpus": self._corpus(), "recipe": settings}

    def _corpus(self) -> str | None:
        name = getattr(getattr(self.train_dataset, "info", None), "dataset_name", None)
        return name if str(name).startswith("lmgc_") else None  # Only those of `load_corpus` are known.
