"""The ``paper`` recipe, shrunk by overrides."""

import lmgc_hf.paper.training  # noqa: F401
from lmgc_hf.training.recipe import load_recipe

RERANKERS = ("segmentation_reranker", "tree_reranker")


def for_rerankers(**settings):
    return {f"{section}.{name}": str(value) for section in RERANKERS for name, value in settings.items()}


def shrunk_overrides(backbone):
    return {
        "threads": "1",
        "max_validation_sentences": "6",
        "num_candidates": "3",
        "candidates.num_candidates": "3",
        "bilstm_segmenter.backbone": str(backbone),
        "bilstm_segmenter.lstm_size": "16",
        "bilstm_segmenter.epochs": "15",
        "bilstm_segmenter.batch_sentences": "10",
        "bilstm_segmenter.learning_rate": "2e-2",
        "svm_parser.spacy_model": "null",
        "svm_parser.c": "10",
        "svm_parser.tolerance": "1e-3",
    } | for_rerankers(backbone=backbone, seeds=1, epochs=2, batch_tokens=512, learning_rate=1e-3)


def shrunk_paper(backbone, overrides=None):
    return load_recipe("paper", shrunk_overrides(backbone) | (overrides or {}))
