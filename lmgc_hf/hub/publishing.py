"""What is published: a model saved afresh into an empty folder, with its loading code and its card.

Nothing is copied from a run's folder, so its corpus text, candidates and pickles cannot come along.
"""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import CommitInfo
from huggingface_hub.utils import validate_repo_id

from lmgc_hf.checkpoints.history import RECORD_KEYS, SCORED_SPLITS
from lmgc_hf.checkpoints.layout import CARD_FILE, CONFIG_FILE, REPORT_FILE, Json, read_json, write_json
from lmgc_hf.checkpoints.remote_code import add_loading_code
from lmgc_hf.checkpoints.saving import save
from lmgc_hf.files import write_atomically
from lmgc_hf.hub.cards.render import LICENSE_FILE, license_text, repo_card
from lmgc_hf.hub.local_paths import without_paths
from lmgc_hf.hub.upload import Repo


def publish(
    model: Any,
    repo: Repo,
    commit_message: str | None = None,
    commit_description: str | None = None,
    *,
    tags: Sequence[str] = (),
    fine_tuning: Json | None = None,
    **save_options: Any,
) -> CommitInfo:
    """Upload a whole parser or one part, in one commit. ``fine_tuning`` is as in ``repo_card``."""
    with tempfile.TemporaryDirectory(prefix="lmgc-publish-") as name:
        folder = Path(name)
        _save_whole(model, folder, **save_options)
        repo.create()
        _write_card(model, folder, repo.id, repo.revision, tags, fine_tuning)
        return repo.commit(folder, commit_message or f"Upload {type(model).__name__}", commit_description)


def write_repo(model: Any, folder: Path, repo_id: str, revision: str | None = None) -> None:
    """Write to ``folder``, which ``check_dry_run`` has accepted, what ``publish`` would upload."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".lmgc-", dir=folder) as name:
        draft = Path(name)
        _save_whole(model, draft)
        _write_card(model, draft, repo_id, revision)
        for path in list(draft.iterdir()):
            shutil.move(path, folder)


def check_dry_run(folder: Path, repo_id: str) -> None:
    """Refuse a bad name or a folder in use, before any model is loaded."""
    validate_repo_id(repo_id)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} must be a new or empty folder, since it is to hold only what is uploaded")


def render_card(model: Any, repo_id: str, revision: str | None = None, **details: Any) -> str:
    """The card that ``publish`` would upload."""
    with tempfile.TemporaryDirectory(prefix="lmgc-card-") as name:
        save(model, name)
        _write_card(model, Path(name), repo_id, revision, **details)
        return Path(name, CARD_FILE).read_text(encoding="utf-8")


def _save_whole(model: Any, folder: Path, **save_options: Any) -> None:
    for part in model.parts().values():
        if part.needs_tokenizer and part.tokenizer is None:
            raise ValueError(f"this {type(part).__name__} has no tokenizer; assign one to its .tokenizer")
    save(model, folder, **save_options)
    add_loading_code(folder, model.config_class)
    for path in folder.rglob(CONFIG_FILE):
        if (config := read_json(path)).get("pretrained"):
            write_json(path, {**config, "pretrained": without_paths(config["pretrained"])})
    for path in folder.rglob(REPORT_FILE):
        report = read_json(path)
        known = {key: report[key] for key in (*RECORD_KEYS, *SCORED_SPLITS) if key in report}
        write_json(path, without_paths(known))
    # A model that would not load is better refused here than found on the Hub.
    with torch.random.fork_rng(devices=[]):
        type(model).from_pretrained(folder)


def _write_card(
    model: Any,
    folder: Path,
    repo_id: str,
    revision: str | None,
    tags: Sequence[str] = (),
    fine_tuning: Json | None = None,
) -> None:
    tags = [*([tags] if isinstance(tags, str) else tags), *(model.model_tags or ())]
    card = repo_card(folder, repo_id, revision, tags, fine_tuning)
    write_atomically(folder / CARD_FILE, card)
    write_atomically(folder / LICENSE_FILE, license_text(folder, fine_tuning))
