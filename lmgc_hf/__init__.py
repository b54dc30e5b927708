"""RST discourse parsing with LMGC (Zhang, Kamigaito and Okumura, 2021).

Importing this package registers the ``rst-parsing`` task with transformers, now or whenever that is imported.
"""

import importlib
from typing import Any

from wrapt import register_post_import_hook

from lmgc_hf.bundled import (  # noqa: F401
    BUNDLED_MODELS,
    DEFAULT_MODEL,
    FAST_MODEL,
    LARGE_MODEL,
    MULTILINGUAL_MODEL,
)
from lmgc_hf.document import Document
from lmgc_hf.document.trees import Node
from lmgc_hf.formats import registry

__version__ = "0.1.0"

Document.formats = Node.pictures = registry

# Resolved on first use, so that importing the package does not load torch.
_LAZY_NAMES = {
    "Chunk": "lmgc_hf.document.chunks",
    "EDU": "lmgc_hf.document.edus",
    "Relation": "lmgc_hf.document.trees",
    "Signal": "lmgc_hf.document.signals",
    "SecondaryEdge": "lmgc_hf.document.signals",
    "Sentence": "lmgc_hf.document.sentence",
    "Candidate": "lmgc_hf.document.sentence",
    "compare": "lmgc_hf.scoring.agreement",
    "FormatError": "lmgc_hf.errors",
    "CheckpointError": "lmgc_hf.errors",
    "RSTPipeline": "lmgc_hf.pipelines",
    "RSTModel": "lmgc_hf.models.rst",
    "RSTConfig": "lmgc_hf.models.configuration",
    "CRFSegmenter": "lmgc_hf.models.segmenter",
    "ChartParser": "lmgc_hf.models.parser",
    "MPNetForPLLReranking": "lmgc_hf.models.rerankers.mpnet",
    "BiLSTMCRFSegmenter": "lmgc_hf.paper.models",
    "TwoStageSVMParser": "lmgc_hf.paper.models",
    "GPT2ForReranking": "lmgc_hf.paper.models",
    "GenerativeClassifierTrainer": "lmgc_hf.training.trainer",
    "LMGCTrainingArguments": "lmgc_hf.training.token_budget",
    "RerankingExample": "lmgc_hf.training.examples",
    "make_candidates": "lmgc_hf.training.examples",
    "load_corpus": "lmgc_hf.data.builder",
    "CorpusBuilder": "lmgc_hf.data.builder",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module 'lmgc_hf' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY_NAMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_LAZY_NAMES])


def _register(_: object) -> None:
    for module in ("lmgc_hf.pipelines", "lmgc_hf.paper.models"):
        importlib.import_module(module)


register_post_import_hook(_register, "transformers")
