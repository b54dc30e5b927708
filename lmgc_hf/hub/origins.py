"""Where a part in memory was loaded from, and whether it is still what was loaded."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch

from lmgc_hf.hub.history import CHANGED, read_record, read_report
from lmgc_hf.hub.json_files import CONFIG_FILE, Json, listed_parts, read_json


class Origin:
    """Loading reads only a few small files for this. The weights are compared when the part is saved."""

    def __init__(self, folder: Path, cache_dir: Any = None) -> None:
        self.folder, self.cache_dir = Path(os.path.abspath(folder)), cache_dir
        self.record = read_record(self.folder)
        parser_folder = self.folder.parent
        self.siblings = listed_parts(parser_folder)
        self.report = read_report(parser_folder) if self.folder.name in self.siblings else {}
        self.parser_config = read_json(parser_folder / CONFIG_FILE) if self.report else {}
        self._backbone = read_json(self.folder / CONFIG_FILE).get("pretrained")
        self._files = self._list_files()
        self._digest: str | None = None

    def describes(self, part: Any) -> bool:
        """False once a new training run has taken the checkpoint for its backbone, and so starts afresh."""
        return getattr(part.config, "pretrained", None) == self._backbone

    def record_for(self, part: Any) -> Json:
        """The record that is true of ``part`` as it is now."""
        if not self.record or self.record.get(CHANGED) or self._loaded_digest(part) == _digest(part):
            return self.record
        return {**self.record, CHANGED: True}

    def _loaded_digest(self, part: Any) -> str | None:
        if self._digest is None and self._files and self._files == self._list_files():
            # A save in the middle of training must not disturb its random numbers.
            with torch.random.fork_rng(devices=[]):
                try:
                    loaded = type(part).from_pretrained(
                        self.folder, dtype=torch.float32, cache_dir=self.cache_dir, local_files_only=True
                    )
                except OSError:  # Its backbone has left the cache.
                    return None
            self._digest = _digest(loaded)
        return self._digest

    def _list_files(self) -> list[tuple[str, int, int]]:
        paths = sorted([*self.folder.glob("*.safetensors"), *self.folder.glob(CONFIG_FILE)])
        return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]


def report_for(config: Any, origins: Sequence[Origin | None], records: Sequence[Json]) -> Json:
    """The report of a whole parser, if its settings and its parts, in their order, are those of that run."""
    first = origins[0]
    if first is None or not first.report or any(record.get(CHANGED) for record in records):
        return {}
    names = [origin.folder.name if origin and origin.report == first.report else None for origin in origins]
    same_settings = _settings(type(config).from_dict(first.parser_config)) == _settings(config)
    return first.report if names == first.siblings and same_settings else {}


def _settings(config: Any) -> str:
    """What can change a prediction, which leaves out the bookkeeping that all configs share."""
    [base] = [cls for cls in type(config).__mro__ if cls.__name__ == "PreTrainedConfig"]
    names = {item.name for item in fields(config)} - {item.name for item in fields(base)}
    values = {name: getattr(config, name) for name in names - {"parts", "use_cache"}}
    return json.dumps(values, sort_keys=True, default=str)


def _digest(part: Any) -> str:
    digest = hashlib.sha256(_settings(part.config).encode())
    for name, tensor in sorted(part.state_dict().items()):
        digest.update(name.encode())
        digest.update(tensor.to("cpu", torch.float32).contiguous().numpy())
    return digest.hexdigest()
