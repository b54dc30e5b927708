"""Where a part in memory was loaded from, and whether it is still what was loaded."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel

from lmgc_hf.checkpoints.history import CHANGED, read_record, read_report
from lmgc_hf.checkpoints.layout import CONFIG_FILE, Json, listed_parts, read_json

# These say how a model is stored, and cannot change a prediction.
_BOOKKEEPING = {"parts", "use_cache", "lora_scaling", *(item.name for item in fields(PreTrainedConfig))}


class Origin:
    """What the folder said of a part that has just been loaded from it.

    Args:
        deferred: Reads each weight that is still in its file, and that should not be brought into memory now.
    """

    def __init__(
        self, folder: Path, part: PreTrainedModel, deferred: Mapping[str, Callable[[], Tensor]]
    ) -> None:
        self.folder = folder = Path(os.path.abspath(folder))
        self.name, self.record, self.siblings = folder.name, read_record(folder), listed_parts(folder.parent)
        self.report = read_report(folder.parent) if self.name in self.siblings else {}
        self.config, self.parser_config = (read_json(each / CONFIG_FILE) for each in (folder, folder.parent))
        # Loading in lower precision has changed the weights already.
        weights = part.state_dict() if part.dtype == torch.float32 else {}
        self._sums = {name: _row_sums(tensor) for name, tensor in weights.items() if name not in deferred}
        self._deferred = deferred

    @cached_property
    def digest(self) -> str | None:
        """Of the weights as they were loaded."""
        sums = self._sums | {name: _row_sums(compute()) for name, compute in self._deferred.items()}
        return _digest(sums) if sums else None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "digest": self.digest, "_sums": {}, "_deferred": {}}

    def describes(self, part: PreTrainedModel) -> bool:
        """False once a new training run has taken the checkpoint for its backbone, and so starts afresh."""
        return getattr(part.config, "pretrained", None) == self.config.get("pretrained")

    def record_for(self, part: PreTrainedModel) -> Json:
        """The record that is true of ``part`` as it is now."""
        if not self.record or (_has_settings(part.config, self.config) and self.has_weights_of(part)):
            return self.record
        return {**self.record, CHANGED: True}

    def has_weights_of(self, part: PreTrainedModel) -> bool:
        """Whether the part's weights are still those that were loaded."""
        return self.digest == _digest({name: _row_sums(each) for name, each in part.state_dict().items()})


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


def _row_sums(tensor: Tensor) -> bytes:
    """Every load pays for this, so a matrix is cut down to the sum of the bits in each row."""
    bits = tensor.to("cpu", torch.float32).contiguous().numpy()
    is_large = bits.ndim > 1 and bits.shape[-1] % 2 == 0
    return (bits.view("int64").sum(-1) if is_large else bits).tobytes()


def _digest(sums: Mapping[str, bytes]) -> str:
    return hashlib.sha256(b"".join(name.encode() + sums[name] for name in sorted(sums))).hexdigest()
