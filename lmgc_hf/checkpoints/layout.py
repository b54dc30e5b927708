"""The JSON files that describe a checkpoint."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lmgc_hf.files import naming, write_atomically

CARD_FILE = "README.md"
CONFIG_FILE = "config.json"
REPORT_FILE = "training.json"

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
        raise OSError(int(code[1]), os.strerror(int(code[1])), os.fspath(path)) from error


def listed_parts(folder: Path) -> list[str]:
    """The subfolders of the whole parser in ``folder``; none if it holds a single part, or anything else."""
    config = read_json(folder / CONFIG_FILE)
    parts = config.get("parts", {}) if config.get("model_type") == "lmgc-rst" else {}
    return [name for names in parts.values() for name in names]
