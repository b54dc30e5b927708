"""RST discourse parsing with LMGC (Zhang, Kamigaito and Okumura, 2021).

Importing this package registers the ``rst-parsing`` task with transformers, now or whenever that is imported.
"""

import importlib
from typing import Any

from wrapt import register_post_import_hook

from lmgc_hf.bundled import BUNDLED_MODELS, DEFAULT_MODEL, FAST_MODEL, MULTILINGUAL_MODEL  # noqa: F401

__version__ = "0.1.0"

# Resolved on first use, so that importing the package does not load torch.
_LAZY_NAMES = {
    "Document": "lmgc_hf.documents",
    "Chunk": "lmgc_hf.documents.chunks",
    "EDU": "lmgc_hf.core.document",
    "Node": "lmgc_hf.core.trees",
    "Sentence": "lmgc_hf.core.analyses",
    "Candidate": "lmgc_hf.core.analyses",
    "Relation": "lmgc_hf.core.trees",
    "compare": "lmgc_hf.comparison.agreement",
    "FormatError": "lmgc_hf.errors",
    "CheckpointError": "lmgc_hf.errors",
    "RSTPipeline": "lmgc_hf.pipelines",
    "RSTModel": "lmgc_hf.models.rst",
    "RSTConfig": "lmgc_hf.models.configuration",
    "CRFSegmenter": "lmgc_hf.models.segmenter",
    "ChartParser": "lmgc_hf.models.parser",
    "MPNetForPLLReranking": "lmgc_hf.models.rerankers.mpnet",
    "BiLSTMCRFSegmenter": "lmgc_hf.models.baselines.bilstm_segmenter",
    "TwoStageSVMParser": "lmgc_hf.models.baselines.svm_parser",
    "GPT2ForReranking": "lmgc_hf.models.rerankers.gpt2",
    "GenerativeClassifierTrainer": "lmgc_hf.training.trainers.reranker",
    "LMGCTrainingArguments": "lmgc_hf.training.trainers.token_budget",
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


register_post_import_hook(lambda _: importlib.import_module("lmgc_hf.pipelines"), "transformers")
