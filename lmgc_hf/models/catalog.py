"""The kinds of part that a checkpoint can hold."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig

from lmgc_hf.errors import CheckpointError
from lmgc_hf.models.bilstm_segmenter import BiLSTMCRFSegmenter
from lmgc_hf.models.gpt2_reranker import GPT2ForReranking
from lmgc_hf.models.parser import ChartParser
from lmgc_hf.models.part import Part
from lmgc_hf.models.reranker import MPNetForPLLReranking
from lmgc_hf.models.segmenter import CRFSegmenter
from lmgc_hf.models.svm_parser import TwoStageSVMParser

PART_CLASSES: tuple[type[Part], ...] = (
    CRFSegmenter,
    BiLSTMCRFSegmenter,
    ChartParser,
    TwoStageSVMParser,
    MPNetForPLLReranking,
    GPT2ForReranking,
)


def load_part(folder: Path, **kwargs: Any) -> Part:
    """The segmenter, parser or reranker in ``folder``, ready to predict."""
    if not (folder / "config.json").is_file():
        raise CheckpointError(f"the checkpoint lacks a part: {folder / 'config.json'} is missing")
    model_type = PreTrainedConfig.get_config_dict(folder)[0].get("model_type")
    classes = {part_class.config_class.model_type: part_class for part_class in PART_CLASSES}
    if model_type not in classes:
        raise CheckpointError(
            f"{folder} holds a {model_type!r} model, which this release of lmgc-hf cannot use"
        )
    part = classes[model_type].from_pretrained(folder, **kwargs)
    if part.needs_tokenizer and part.tokenizer is None:
        raise CheckpointError(f"the checkpoint lacks a tokenizer: {folder / 'tokenizer.json'} is missing")
    return part
