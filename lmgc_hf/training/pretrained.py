"""The pretrained transformers that parts start from."""

import warnings
from typing import Any, TypeVar

from lmgc_hf.checkpoints.backbones import backbone_folder, load_backbone, load_tokenizer
from lmgc_hf.checkpoints.layout import CONFIG_FILE, read_json
from lmgc_hf.models.part import Part
from lmgc_hf.models.roles import MODEL_CLASSES
from lmgc_hf.training.settings import BiLSTMSettings, RerankerSettings, TrainingSettings

Model = TypeVar("Model", bound=Part)


def check_backbone(name: str, settings: TrainingSettings | BiLSTMSettings) -> None:
    """Fetch the backbone of the recipe's section ``name``, and refuse one that does not suit it."""
    config = read_json(backbone_folder(settings.backbone, settings.revision) / CONFIG_FILE)
    if not config:
        raise ValueError(f"{name}.backbone: {settings.backbone} is not a model: it has no config.json")
    layers = config.get("num_hidden_layers", config.get("n_layer"))
    if settings.layers and layers and settings.layers > layers:
        raise ValueError(f"{name}.layers is {settings.layers}, but {settings.backbone} has only {layers}")
    if isinstance(settings, RerankerSettings):
        model_class = _language_model_class(settings.scoring)
        kinds = (*model_class.foreign_model_types, model_class.config_class.model_type)
        if config.get("model_type") not in kinds:
            raise ValueError(
                f"{name}.backbone: scoring {settings.scoring} needs a model of type {kinds[0]}, and "
                f"{settings.backbone} is of type {config.get('model_type')}"
            )


def on_pretrained(
    model_class: type[Model],
    settings: TrainingSettings | BiLSTMSettings,
    sizes: dict[str, Any],
    **changes: Any,
) -> Model:
    """A base model with new heads. ``sizes`` go into its config, and ``changes`` into the transformer's."""
    folder = backbone_folder(settings.backbone, settings.revision)
    backbone = load_backbone(folder, settings.layers, **changes)
    encoder = {key: value for key, value in backbone.config.to_dict().items() if not key.startswith("_")}
    pretrained = {"repo": settings.backbone, "revision": settings.revision}
    model = model_class(model_class.config_class(encoder=encoder, pretrained=pretrained, **sizes))
    model.get_submodule(model.backbone_prefix.removesuffix(".")).load_state_dict(backbone.state_dict())
    model.tokenizer = load_tokenizer(folder)
    return model


def load_language_model(settings: TrainingSettings, scoring: str) -> Any:
    """A reranker, still without labels."""
    if scoring == "causal":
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
        model = _language_model_class(scoring).from_pretrained(
            backbone_folder(settings.backbone, settings.revision),
            dtype="float32",
            **{name: value for name, value in changes.items() if value is not None},
        )
    model.config.pretrained = {"repo": settings.backbone, "revision": settings.revision}
    return model


def _language_model_class(scoring: str) -> Any:
    model_type = "lmgc-gpt2-reranker" if scoring == "causal" else "lmgc-pll-reranker"
    return next(each for each in MODEL_CLASSES if each.config_class.model_type == model_type)
