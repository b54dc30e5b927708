"""Sentence-level RST discourse parsing with LMGC (Zhang, Kamigaito and Okumura, 2021)."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

DEFAULT_MODEL = str(Path(__file__).parent / "bundled" / "default")

# Resolved on first use, so that importing the package does not load torch.
_LAZY_NAMES = {
    "Document": "lmgc_hf.documents",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module 'lmgc_hf' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY_NAMES[name]), name)
