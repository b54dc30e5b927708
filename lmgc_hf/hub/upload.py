"""Talking to the Hub: one repo, one commit, and errors that say what to do."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.utils import validate_repo_id

from lmgc_hf.checkpoints.layout import files_below, is_model_file

_LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."


class PublishError(OSError):
    """The Hub refused a model, or could not be reached."""


class Repo:
    """A model repo to be written to. Making one checks its name and that there is a token, offline."""

    def __init__(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        create_pr: bool = False,
    ) -> None:
        validate_repo_id(repo_id)
        self.id, self.private, self.revision, self.create_pr = repo_id, private, revision, create_pr
        self._token = (token.strip() if isinstance(token, str) else token is not False and get_token()) or ""
        if not self._token:
            raise PublishError(
                f"publishing {repo_id} needs a Hugging Face token, and there is none. {_LOG_IN}"
            )
        self._api = HfApi(token=self._token, library_name="lmgc-hf")

    def create(self, private_by_default: bool) -> None:
        """Make the repo and its branch if they are new. Afterwards ``id`` includes the owner."""
        private = (private_by_default or None) if self.private is None else self.private
        with self._explained("create"):
            self.id = self._api.create_repo(self.id, private=private, exist_ok=True).repo_id
            # The Hub ignores `private` for a repo that exists.
            if self.private and not self._api.repo_info(self.id).private:
                raise PublishError(
                    f"{self.id} is public already, and a private repo was asked for. Nothing was uploaded. "
                    "Make it private in its settings, or choose another name."
                )
            if self.revision and not self._api.revision_exists(self.id, self.revision):
                self._api.create_branch(self.id, branch=self.revision, exist_ok=True)

    def check_access(self, private_by_default: bool) -> None:
        """Fail now, not after hours of training, if the upload would be refused."""
        self.create(private_by_default)
        with self._explained("write to"):
            self._api.auth_check(self.id, write=True)

    def fetch(self, is_wanted: Callable[[str], bool], folder: Path) -> None:
        """Download some of the repo's present files."""
        with self._explained("upload to"):
            for name in filter(is_wanted, self._api.list_repo_files(self.id, revision=self.revision)):
                self._api.hf_hub_download(self.id, name, revision=self.revision, local_dir=folder)

    def commit(
        self, folder: Path, earlier_parts: Container[str], message: str, description: str | None = None
    ) -> CommitInfo:
        """Replace the repo's model by ``folder``. Its other files, such as pictures, stay."""
        files = files_below(folder)
        with self._explained("upload to"):
            present = self._api.list_repo_files(self.id, revision=self.revision)
            earlier = [name for name in present if is_model_file(name, earlier_parts)]
            # upload_folder may split its work into several commits, and then a failure leaves half a model.
            return self._api.create_commit(
                self.id,
                [
                    *(CommitOperationDelete(name) for name in earlier if name not in files),
                    *(CommitOperationAdd(name, path) for name, path in sorted(files.items())),
                ],
                commit_message=message,
                commit_description=description,
                revision=self.revision,
                create_pr=self.create_pr,
            )

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except PublishError:
            raise
        except Exception as error:  # Network failures come as the HTTP library's own exceptions.
            cause = self._describe(error).replace(self._token, "<token>")
            raise PublishError(
                f"could not {action} {self.id}: {cause} The local model is untouched."
            ) from error

    @staticmethod
    def _describe(error: BaseException) -> str:
        # The client wraps what goes wrong with a large file in a RuntimeError.
        while type(error) is RuntimeError and error.__cause__:
            error = error.__cause__
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status is None:
            return f"{type(error).__name__}: {' '.join(str(error).split()).rstrip('.')}."
        answer = ": ".join(filter(None, [f"HTTP {status}", getattr(error, "server_message", None)]))
        if status == 401:
            return f"the Hub does not accept the token ({answer}). {_LOG_IN}"
        if status == 403:
            return f"the Hub refused ({answer}). Check the repo's owner, and that the token may write there."
        if status >= 500:
            return f"the Hub failed ({answer}). The repo never holds half a model, so just try again."
        return f"the Hub refused ({answer})."
