"""The base of every model here, whole or part."""

from collections.abc import Sequence
from typing import Any

from huggingface_hub import CommitInfo
from transformers import PreTrainedModel

from lmgc_hf.checkpoints.saving import save
from lmgc_hf.files import StrPath
from lmgc_hf.hub.publishing import publish
from lmgc_hf.hub.upload import Repo


class Checkpoint(PreTrainedModel):
    """Hands the usual two methods to ``save`` and ``publish``. By default a model is its own only part."""

    def parts(self) -> dict[str, Any]:
        """Each part by its subfolder."""
        return {"": self}

    def folders_by_role(self) -> dict[str, list[str]]:
        """The subfolders of each role's parts."""
        return {}

    def save_pretrained(self, save_directory: StrPath, **kwargs: Any) -> None:
        """Write a folder that needs no backbone: whole weights, tokenizers and loading code.

        >>> parser.model.save_pretrained("saved")
        >>> len(lmgc_hf.RSTModel.from_pretrained("saved").tree_rerankers)
        1
        """
        save(self, save_directory, **kwargs)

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
        overwrite: bool = False,
    ) -> CommitInfo:
        """Upload whole weights, tokenizers, loading code and a new card, in one commit.

        They replace the repo's earlier model. Its owner's edits to the card and the licence stay, unless
        ``overwrite`` is set. The repo and the branch ``revision`` are created if they are new. A new repo is
        private if the model may have learned from RST-DT or from your own files, unless ``private=False``.
        Any failure on the way to the Hub is an ``OSError`` that names the cause.

        >>> commit = parser.model.push_to_hub("ada/parser", private=True)
        """
        repo = Repo(repo_id, private=private, revision=revision, token=token, create_pr=create_pr)
        return publish(
            self,
            repo,
            commit_message,
            commit_description,
            tags=tags or (),
            overwrite=overwrite,
            max_shard_size=max_shard_size,
        )
