"""The base of every model here, whole or part."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any

from huggingface_hub import CommitInfo
from transformers import PreTrainedModel

from lmgc_hf.hub.history import write_history
from lmgc_hf.hub.merging import without_adapters
from lmgc_hf.hub.origins import Origin, report_for
from lmgc_hf.hub.publishing import publish
from lmgc_hf.hub.remote_code import IS_REMOTE_CODE, add_loading_code
from lmgc_hf.hub.upload import Repo

_ROLES = ("parser", "segmentation_rerankers", "segmenter", "tree_rerankers")  # As `listed_parts` orders them.
_is_saving: ContextVar[bool] = ContextVar("is_saving", default=False)


class Checkpoint(PreTrainedModel):
    """A model that is saved and published with all that it needs.

    A subclass's ``save_pretrained`` writes weights and configs. The outermost call then adds what belongs to
    the folder as a whole: how its parts were trained, and the code that loads it.
    """

    _origin: Origin | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "save_pretrained" in vars(cls):
            cls.save_pretrained = _completing_the_folder(cls.save_pretrained)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        create_pr: bool = False,
        commit_message: str | None = None,
        commit_description: str | None = None,
        max_shard_size: int | str = "50GB",
        tags: Sequence[str] | None = None,
    ) -> CommitInfo:
        """Upload whole weights, tokenizers, loading code and a new card, in one commit.

        They replace the repo's earlier model and card. The repo and the branch ``revision`` are created if
        they are new. Any failure on the way to the Hub is an ``OSError`` that names the cause.
        """
        repo = Repo(repo_id, private=private, revision=revision, token=token, create_pr=create_pr)
        return publish(
            self, repo, commit_message, commit_description, tags=tags or (), max_shard_size=max_shard_size
        )


def _completing_the_folder(save: Callable[..., None]) -> Callable[..., None]:
    @wraps(save)
    def save_pretrained(self: Checkpoint, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        if _is_saving.get():
            return save(self, save_directory, **kwargs)
        if kwargs.get("push_to_hub"):
            raise ValueError("save_pretrained does not upload; call push_to_hub(repo_id) instead")
        folder = Path(os.path.abspath(save_directory))
        if folder.is_file():
            raise NotADirectoryError(f"a model is saved to a folder, and {save_directory} is a file")
        if (model := without_adapters(self)) is not self:
            kwargs.pop("state_dict", None)
        # First, since saving may overwrite the very files that the weights are compared with.
        parts = _parts(model)
        origins = [part._origin if part._origin and part._origin.describes(part) else None for part in parts]
        records = [
            origin.record_for(part) if origin else {} for part, origin in zip(parts, origins, strict=True)
        ]
        is_whole = parts != [model]
        report = report_for(model.config, origins, records) if is_whole else {}
        outermost = _is_saving.set(True)
        try:
            save(model, save_directory, **kwargs)
        finally:
            _is_saving.reset(outermost)
        if kwargs.get("is_main_process", True):
            write_history(folder, records, report)
            # A part fresh from training is on its way into a parser's subfolder, where code has no use.
            if is_whole or origins[0] or IS_REMOTE_CODE:
                add_loading_code(folder, model.config_class)

    return save_pretrained


def _parts(model: Checkpoint) -> list[Checkpoint]:
    members = [module for role in _ROLES if hasattr(model, role) for module in _listed(getattr(model, role))]
    return members or [model]


def _listed(member: Any) -> list[Checkpoint]:
    return [member] if isinstance(member, Checkpoint) else list(member)
