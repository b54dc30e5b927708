"""The pipeline for a model's name, as the command line and the evaluation load it."""

from __future__ import annotations

import os
from typing import Any

import lmgc_hf
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.pipelines import TASK, RSTPipeline


def load_pipeline(
    model: str | os.PathLike[str] | None = None, device: Any = None, **options: Any
) -> RSTPipeline:
    """Like ``transformers.pipeline``, but a checkpoint's error arrives as it is, not inside a traceback.

    Args:
        model: A folder, a Hub id, or the name of a bundled model, such as ``default``.
    """
    name = os.fspath(model or "default")
    if not os.path.isdir(name):
        name = lmgc_hf.BUNDLED_MODELS.get(name, name)
    if isinstance(device, str) and device.lstrip("-").isdigit():
        device = int(device)
    loaded = RSTModel.from_pretrained(name, dtype=options.pop("dtype", None))
    return RSTPipeline(loaded, task=TASK, device=device, **options)
