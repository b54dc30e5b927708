"""Where a part in memory was loaded from, and whether it is still what was loaded."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from lmgc_hf.checkpoints.history import CHANGED, read_record, read_report
from lmgc_hf.checkpoints.layout import CONFIG_FILE, Json, listed_parts, read_json

# These say how a model is stored, and cannot change a prediction.
_BOOKKEEPING = {"parts", "use_cache", "lora_scaling", *(item.name for item in fields(PreTrainedConfig))}
# Reading all of a table this long would bring it from its file into memory.
_MOST_ROWS, _SAMPLED_ROWS = 100_000, 32


class Origin:
    """What the folder said of a part that has just been loaded from it."""

    def __init__(self, folder: Path, part: PreTrainedModel) -> None:
        folder = Path(os.path.abspath(folder))
        self.name, self.record, self.siblings = folder.name, read_record(folder), listed_parts(folder.parent)
        self.report = read_report(folder.parent) if self.name in self.siblings else {}
        self.config, self.parser_config = (read_json(each / CONFIG_FILE) for each in (folder, folder.parent))
        # Loading in lower precision has changed the weights already.
        self.digest = _digest(part) if part.dtype == torch.float32 else None

    def describes(self, part: PreTrainedModel) -> bool:
        """False once a new training run has taken the checkpoint for its backbone, and so starts afresh."""
        return getattr(part.config, "pretrained", None) == self.config.get("pretrained")

    def record_for(self, part: PreTrainedModel) -> Json:
        """The record that is true of ``part`` as it is now."""
        if not self.record or (_has_settings(part.config, self.config) and self.digest == _digest(part)):
            return self.record
        return {**self.record, CHANGED: True}


def report_for(config: Any, origins: Mapping[str, Origin], records: Mapping[str, Json]) -> Json:
    """The report of a whole parser, if its settings and its parts, in their places, are those of that run."""
    first = next(iter(origins.values()), None)
    if first is None or not first.report or any(record.get(CHANGED) for record in records.values()):
        return {}
    in_place = {
        name for name, origin in origins.items() if (origin.name, origin.report) == (name, first.report)
    }
    same_parts = in_place == records.keys() == set(first.siblings)
    return first.report if same_parts and _has_settings(config, first.parser_config) else {}


def _has_settings(config: PreTrainedConfig, stored: Json) -> bool:
    names = sorted({item.name for item in fields(config)} - _BOOKKEEPING)
    now, then = (
        json.dumps([getattr(each, name) for name in names], sort_keys=True, default=str)
        for each in (config, type(config).from_dict(dict(stored)))
    )
    return now == then


def _digest(part: PreTrainedModel) -> str:
    """Every load pays for this, so a matrix is first cut down to the sum of the bits in each row."""
    digest = hashlib.sha256()
    for name, tensor in sorted(part.state_dict().items()):
        if tensor.ndim > 1 and len(tensor) > _MOST_ROWS:
            tensor = tensor[:: len(tensor) // _SAMPLED_ROWS]
        bits = tensor.to("cpu", torch.float32).contiguous().numpy()
        is_large = bits.ndim > 1 and bits.shape[-1] % 2 == 0
        digest.update(name.encode() + (bits.view("int64").sum(-1) if is_large else bits).tobytes())
    return digest.hexdigest()
