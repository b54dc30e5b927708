"""What is published: a model saved afresh into an empty folder, with its loading code and its card.

Nothing is copied from a run's folder, so its corpus text, candidates and pickles cannot come along.
"""

import tempfile
import warnings
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import CommitInfo
from huggingface_hub.repocard import REGEX_YAML_BLOCK, RepoCard
from huggingface_hub.utils import yaml_dump

from lmgc_hf.checkpoints.history import CHANGED, RECORD_KEYS, SCORED_SPLITS, read_lineage
from lmgc_hf.checkpoints.layout import (
    CARD_FILE,
    CONFIG_FILE,
    REPORT_FILE,
    Json,
    listed_parts,
    read_json,
    replace_model,
    stored_model_files,
    write_json,
)
from lmgc_hf.checkpoints.remote_code import add_loading_code
from lmgc_hf.checkpoints.saving import save
from lmgc_hf.files import read_text, write_atomically
from lmgc_hf.hub.cards import LICENSE_FILE, corpus_names, license_text, repo_card
from lmgc_hf.hub.local_paths import LOCAL, without_paths
from lmgc_hf.hub.upload import Repo

# A repo keeps the card and the licence as they were generated, which shows what its owner has changed.
_GENERATED = ".lmgc"
_EDITABLE = (CARD_FILE, LICENSE_FILE)
_SCORES = (*SCORED_SPLITS, "document_trees", "before")


def publish(
    model: Any,
    repo: Repo,
    commit_message: str | None = None,
    commit_description: str | None = None,
    *,
    tags: Sequence[str] = (),
    fine_tuning: Json | None = None,
    overwrite: bool = False,
    **save_options: Any,
) -> CommitInfo:
    """Upload a whole parser or one part, in one commit.

    Args:
        fine_tuning: As in ``repo_card``.
        overwrite: Drop the owner's edits to the card and the licence.
    """
    with tempfile.TemporaryDirectory(prefix="lmgc-publish-") as name:
        folder, present = Path(name, "new"), Path(name, "present")
        _save_whole(model, folder, **save_options)
        repo.create(is_private_by_default(read_lineage(folder), fine_tuning))
        _write_card(model, folder, repo.id, repo.revision, tags, fine_tuning)
        repo.fetch(lambda path: Path(path).name in (*_EDITABLE, CONFIG_FILE, REPORT_FILE), present)
        if not overwrite:
            _keep_owners_edits(present, folder, repo)
        message = commit_message or f"Upload {type(model).__name__}"
        return repo.commit(folder, listed_parts(present), message, commit_description)


def write_repo(model: Any, folder: Path, repo_id: str, revision: str | None = None) -> None:
    """Write to ``folder`` what ``publish`` would upload to a new repo."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".lmgc-", dir=folder) as name:
        draft = Path(name)
        _save_whole(model, draft)
        _write_card(model, draft, repo_id, revision)
        replace_model(draft, folder)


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
        known = {key: report[key] for key in (*RECORD_KEYS, *_SCORES) if key in report}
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
    texts = repo_card(folder, repo_id, revision, tags, fine_tuning), license_text(folder, fine_tuning)
    for name, text in zip(_EDITABLE, texts, strict=True):
        write_atomically(folder / name, text)
        write_atomically(folder / _GENERATED / name, text)


def _keep_owners_edits(present: Path, folder: Path, repo: Repo) -> None:
    """Carry the edits in the repo's ``present`` files over to those in ``folder``."""
    if stored_model_files(present) and not (present / _GENERATED).exists():
        texts = repo_card(present, repo.id, repo.revision), license_text(present)
        for name, text in zip(_EDITABLE, texts, strict=True):
            write_atomically(present / _GENERATED / name, text)
    for name in (name for name in _EDITABLE if (present / name).exists()):
        earlier = read_text(path) if (path := present / _GENERATED / name).exists() else ""
        merged = with_owners_edits(earlier, read_text(present / name), new := read_text(folder / name))
        write_atomically(folder / name, merged)
        if merged != new:
            warnings.warn(
                f"kept the edits to {name} in {repo.id}; check that they hold for this model. "
                f"{_GENERATED}/{name} is without them.",
                stacklevel=4,
            )


_OPEN_CORPORA, _OPEN_TEXT = {"GUM", "RRG", "GCDT"}, "masc"


def is_private_by_default(records: Iterable[Json], fine_tuning: Json | None = None) -> bool:
    """Whether any of a model's training may have read licensed data, or the user's own.

    Args:
        fine_tuning: The record of a ``Trainer``, which accounts for weights that are new or have changed.
    """
    if fine_tuning:
        records = [fine_tuning, *({**record, CHANGED: False} for record in records if record)]
    return not all(map(_is_open, records))


def _is_open(record: Json) -> bool:
    names = corpus_names(record)
    distillation = without_paths((record.get("recipe") or {}).get("distillation"))
    if distillation and (
        distillation.get("teacher") or distillation["text_dir"].removeprefix(LOCAL).lower() != _OPEN_TEXT
    ):
        return False
    return bool(names) and _OPEN_CORPORA.issuperset(names) and not record.get(CHANGED)


Change = tuple[int, int, list[str]]  # These lines in place of a range of the earlier ones.


def with_owners_edits(earlier: str, edited: str, new: str) -> str:
    """``new``, with the changes that made ``edited`` from ``earlier``. Where both changed, the owner wins."""
    (old_head, old_body), (own_head, own_body), (new_head, new_body) = map(
        _head_and_body, (earlier, edited, new)
    )
    return _merged_head(old_head, own_head, new_head) + _merged_body(old_body, own_body, new_body)


def _head_and_body(text: str) -> tuple[str, list[str]]:
    text = text.replace("\r\n", "\n").rstrip("\n") + "\n"  # As editors may have changed them.
    end = found.end() if (found := REGEX_YAML_BLOCK.match(text)) else 0
    return text[:end], text[end:].splitlines(keepends=True) if text[end:].strip() else []


def _merged_head(earlier: str, edited: str, new: str) -> str:
    """Key by key, since a mix of lines need not be YAML."""
    if earlier in (edited, new):
        return new if edited == earlier else edited
    old, own, ours = map(_metadata, (earlier, edited, new))
    merged = {key: (ours if own.get(key) == old.get(key) else own).get(key) for key in ours | own}
    kept = {key: value for key, value in merged.items() if value is not None}
    return f"---\n{yaml_dump(kept, sort_keys=False)}---\n"


def _metadata(head: str) -> dict[str, Any]:
    return RepoCard(head).data.to_dict() if head else {}


def _merged_body(earlier: list[str], edited: list[str], new: list[str]) -> str:
    own = _changes(earlier, edited)
    ours = [change for change in _changes(earlier, new) if not any(_clash(change, each) for each in own)]
    lines = list(earlier)
    for start, end, replacement in sorted(own + ours, reverse=True):
        lines[start:end] = replacement
    return "".join(lines)


def _changes(before: list[str], after: list[str]) -> list[Change]:
    changes: list[Change] = []
    for kind, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if (
            kind != "equal" and end - start == last - first
        ):  # Line by line, so one edit does not hold a table.
            changes += [(at, at + 1, [line]) for at, line in enumerate(after[first:last], start)]
        elif kind != "equal":
            changes.append((start, end, after[first:last]))
    return changes


def _clash(one: Change, other: Change) -> bool:
    return one[:2] == other[:2] or (one[0] < other[1] and other[0] < one[1])
