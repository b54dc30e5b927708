"""The JSON files that describe a checkpoint."""

import json
from pathlib import Path
from typing import Any

from lmgc_hf.files import write_atomically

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


def listed_parts(folder: Path) -> list[str]:
    """The subfolders of the whole parser in ``folder``; none if it holds a single part, or anything else."""
    config = read_json(folder / CONFIG_FILE)
    parts = config.get("parts", {}) if config.get("model_type") == "lmgc-rst" else {}
    return [name for names in parts.values() for name in names]
