"""Configs of the paper's own parts. Their names and ``model_type`` strings are permanent."""

from dataclasses import field
from typing import Any

from transformers import GPT2Config, PreTrainedConfig

from lmgc_hf.models.configuration import (
    VersionedConfig,
)


class BiLSTMSegmenterConfig(VersionedConfig, PreTrainedConfig):
    """``encoder`` and ``pretrained`` are as in ``WordEncoderConfig``.

    Attributes:
        lstm_size: The size of each direction of the two BiLSTMs.
        window: How many words on either side a word attends to.
    """

    model_type = "lmgc-bilstm-segmenter"

    encoder: dict[str, Any] = field(default_factory=dict)
    pretrained: dict[str, Any] | None = None
    lstm_size: int = 200
    window: int = 5
    dropout: float = 0.1


class SVMParserConfig(VersionedConfig, PreTrainedConfig):
    """
    Attributes:
        relations: The pairs of nuclearity and label that the parser may produce.
        spacy_model: The spaCy pipeline that its features come from, or None if they come from words alone.
        action_features, relation_features: The digests of the features' names, in the order of the weights.
        structure_beam, relation_beam: The beam of each stage; by default k, or 5 if that is more.
    """

    model_type = "lmgc-svm-parser"

    relations: list[list[str]] = field(default_factory=list)
    spacy_model: str | None = None
    action_features: list[str] = field(default_factory=list)
    relation_features: list[str] = field(default_factory=list)
    structure_beam: int | None = None
    relation_beam: int | None = None


class GPT2RerankerConfig(VersionedConfig, GPT2Config):
    """GPT-2 with label tokens. The fields are as in ``PLLRerankerConfig``."""

    model_type = "lmgc-gpt2-reranker"

    scheme: str = "e"
    scoring: str = "causal"
    label_embedding: str = "plain"
    label_tokens: dict[str, int] = field(default_factory=dict)
    label_descriptions: dict[str, list[int]] = field(default_factory=dict)
    pretrained: dict[str, Any] | None = None
