"""The files of a checkpoint: their names, the JSON that describes them, and the weights' checksums."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lmgc_hf.errors import CheckpointError
from lmgc_hf.files import naming, write_atomically

CARD_FILE = "README.md"
CONFIG_FILE = "config.json"
REPORT_FILE = "training.json"
LOADER_FILE = "load_lmgc.py"
# All that saving a part writes, and all that would be loaded with one.
_MODEL_FILE = re.compile(
    r"(model(-\d+-of-\d+)?|adapters|adapter_model)\.safetensors(\.index\.json)?"
    r"|(training|tokenizer|vocab|added_tokens|special_tokens_map|((tokenizer|adapter|generation)_)?config)\.json"
    r"|(vocab|merges)\.txt|load_lmgc\.py"
)

Json = dict[str, Any]


def read_json(path: Path) -> Json:
    """The object in a file, or an empty one if there is none to be read."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def write_json(path: Path, content: Json) -> None:
    """Indented, for people to read."""
    write_atomically(path, json.dumps(content, indent=2) + "\n")


@contextmanager
def saving(path: Path) -> Iterator[None]:
    """Make a failure to write, such as a full disk, an OSError that names the path."""
    try:
        with naming(path):
            yield
    except Exception as error:
        # safetensors and tokenizers are written in Rust, and pass on only the text of the system's error.
        if not (code := re.search(r"\(os error (\d+)\)", str(error))):
            raise
        number = int(code[1])
        if sys.platform == "win32":  # Its numbers are not errno's: 32 is a file in use, not a broken pipe.
            raise OSError(0, str(error), os.fspath(path), number) from error
        raise OSError(number, os.strerror(number), os.fspath(path)) from error


def listed_parts(folder: Path) -> list[str]:
    """The subfolders of the whole parser in ``folder``; none if it holds a single part, or anything else."""
    config = read_json(folder / CONFIG_FILE)
    parts = config.get("parts", {}) if config.get("model_type") == "lmgc-rst" else {}
    return list(dict.fromkeys(name for names in parts.values() for name in names))


def is_model_file(name: str, parts: Container[str]) -> bool:
    """Whether this path, below a model with these subfolders, belongs to the model and not to its owner."""
    folder, _, file = name.rpartition("/")
    return (not folder or folder in parts) and _MODEL_FILE.fullmatch(file) is not None


def files_below(folder: Path) -> dict[str, Path]:
    """Each file by its relative path."""
    return {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}


def stored_model_files(folder: Path) -> list[Path]:
    """The files of the model of ours that is in a folder, if one is."""
    if not str(read_json(folder / CONFIG_FILE).get("model_type")).startswith("lmgc-"):
        return []
    # A link, or a path in the config, may lead to another model.
    parts = [part for part in listed_parts(folder) if (folder / part).resolve().parent == folder.resolve()]
    paths = (path for place in [*parts, ""] for path in sorted((folder / place).glob("*")))
    return [path for path in paths if is_model_file(path.relative_to(folder).as_posix(), parts)]


def replace_model(draft: Path, folder: Path) -> None:
    """Move a draft's files into a folder. Of what is there, only an earlier model's files are removed."""
    parts = listed_parts(folder)
    for path in stored_model_files(folder):
        path.unlink()
    for part in parts:
        with suppress(OSError):  # It holds something else too.
            (folder / part).rmdir()
    # The config comes first, so that the rest is known to be ours even if this is interrupted.
    for name, path in sorted(files_below(draft).items(), key=lambda entry: entry[0] != CONFIG_FILE):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(path, folder / name)


CHECKSUMS = "sha256"


def store_checksums(folder: Path) -> None:
    """Record the weight files that have just been saved in ``folder``."""
    checksums = {path.name: _checksum(path) for path in sorted(folder.glob("*.safetensors"))}
    write_json(folder / CONFIG_FILE, {**read_json(folder / CONFIG_FILE), CHECKSUMS: checksums})


def verify_checksums(folder: Path) -> None:
    """Refuse a weight file that is not as it was saved. One without a checksum passes."""
    checksums = read_json(folder / CONFIG_FILE).get(CHECKSUMS)
    if not isinstance(checksums, dict):
        return
    for path in sorted(folder.glob("*.safetensors")):
        if path.name in checksums and checksums[path.name] != _checksum(path):
            raise CheckpointError(
                f"{path} is damaged: its checksum is not the one that was stored when it was saved. Copy or "
                f'download it again. If you changed it on purpose, remove "{CHECKSUMS}" from {CONFIG_FILE}.'
            )


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
