"""The pretrained language model that a reranker starts from."""

from __future__ import annotations

import json
import warnings
from typing import TypeVar

from lmgc_hf.models.backbones import backbone_folder
from lmgc_hf.models.gpt2_reranker import GPT2ForReranking
from lmgc_hf.models.sequence_reranker import SequenceReranker
from lmgc_hf.training.settings import BiLSTMSettings, RerankerSettings, TrainingSettings

Model = TypeVar("Model", bound=SequenceReranker)


def check_backbone(name: str, settings: TrainingSettings | BiLSTMSettings) -> None:
    """Fetch the backbone of the recipe's section ``name``, and refuse one that does not suit it."""
    path = backbone_folder(settings.backbone, settings.revision) / "config.json"
    if not path.is_file():
        raise ValueError(f"{name}.backbone: {settings.backbone} is not a model: it has no config.json")
    config = json.loads(path.read_bytes())
    layers = config.get("num_hidden_layers", config.get("n_layer"))
    if settings.layers and layers and settings.layers > layers:
        raise ValueError(f"{name}.layers is {settings.layers}, but {settings.backbone} has only {layers}")
    if isinstance(settings, RerankerSettings):
        kinds = (
            ("gpt2", "lmgc-gpt2-reranker") if settings.scoring == "causal" else ("mpnet", "lmgc-pll-reranker")
        )
        if config.get("model_type") not in kinds:
            raise ValueError(
                f"{name}.backbone: scoring {settings.scoring} needs a model of type {kinds[0]}, and "
                f"{settings.backbone} is of type {config.get('model_type')}"
            )


def load_language_model(model_class: type[Model], settings: TrainingSettings) -> Model:
    if issubclass(model_class, GPT2ForReranking):
        changes = {"n_layer": settings.layers, "attn_pdrop": settings.attention_dropout}
        changes |= dict.fromkeys(("resid_pdrop", "embd_pdrop"), settings.dropout)
    else:
        changes = {
            "num_hidden_layers": settings.layers,
            "hidden_dropout_prob": settings.dropout,
            "attention_probs_dropout_prob": settings.attention_dropout,
        }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*has no LM head")  # It is about to be trained.
        model = model_class.from_pretrained(
            backbone_folder(settings.backbone, settings.revision),
            dtype="float32",
            **{name: value for name, value in changes.items() if value is not None},
        )
    model.config.pretrained = {"repo": settings.backbone, "revision": settings.revision}
    return model
