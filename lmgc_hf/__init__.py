"""Sentence-level RST discourse parsing with LMGC (Zhang, Kamigaito and Okumura, 2021).

Importing this package registers the ``rst-parsing`` task with transformers, now or whenever that is imported.
"""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any

from wrapt import register_post_import_hook

__version__ = "0.1.0"

DEFAULT_MODEL = str(Path(__file__).parent / "bundled" / "default")
FAST_MODEL = str(Path(__file__).parent / "bundled" / "fast")
BUNDLED_MODELS = {"default": DEFAULT_MODEL, "fast": FAST_MODEL}

# Resolved on first use, so that importing the package does not load torch.
_LAZY_NAMES = {
    "Document": "lmgc_hf.documents",
    "Chunk": "lmgc_hf.excerpts",
    "EDU": "lmgc_hf.document_data",
    "Node": "lmgc_hf.trees",
    "FormatError": "lmgc_hf.errors",
    "CheckpointError": "lmgc_hf.errors",
    "RSTPipeline": "lmgc_hf.pipelines",
    "RSTModel": "lmgc_hf.models.rst",
    "RSTConfig": "lmgc_hf.models.configuration",
    "CRFSegmenter": "lmgc_hf.models.segmenter",
    "ChartParser": "lmgc_hf.models.parser",
    "MPNetForPLLReranking": "lmgc_hf.models.reranker",
    "BiLSTMCRFSegmenter": "lmgc_hf.models.bilstm_segmenter",
    "TwoStageSVMParser": "lmgc_hf.models.svm_parser",
    "GPT2ForReranking": "lmgc_hf.models.gpt2_reranker",
    "GenerativeClassifierTrainer": "lmgc_hf.training.trainer",
    "LMGCTrainingArguments": "lmgc_hf.training.budget_trainer",
    "RerankingExample": "lmgc_hf.training.label_objective",
    "load_corpus": "lmgc_hf.data.corpus",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module 'lmgc_hf' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY_NAMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_LAZY_NAMES])


register_post_import_hook(lambda _: importlib.import_module("lmgc_hf.pipelines"), "transformers")
