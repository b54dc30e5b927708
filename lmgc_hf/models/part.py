"""How a segmenter, parser or reranker is saved and loaded: with its tokenizer, whole or not at all."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME

from lmgc_hf.encoding import WordTokenizer
from lmgc_hf.errors import CheckpointError
from lmgc_hf.hub.origins import Origin
from lmgc_hf.models.adapters import ADAPTER_FILE, merge_adapters
from lmgc_hf.models.backbones import (
    HUB_ARGUMENTS,
    backbone_folder,
    checkpoint_folder,
    load_backbone,
    load_tokenizer,
    quiet_transformers,
    refuse_missing_weights,
)
from lmgc_hf.models.checkpoint import Checkpoint


class Part(Checkpoint):
    """A model that reads words. Parts can have different vocabularies, so each keeps its own tokenizer."""

    backbone_prefix: ClassVar[str] = ""  # Where the pretrained transformer sits among the weights.
    foreign_model_types: ClassVar[tuple[str, ...]] = ()  # Stock checkpoints that this class also opens.
    tokenizer: Any = None
    _word_tokenizer: WordTokenizer | None = None

    @property
    def needs_tokenizer(self) -> bool:
        return True

    @property
    def word_tokenizer(self) -> WordTokenizer:
        if self.tokenizer is None:
            raise ValueError(f"this {type(self).__name__} has no tokenizer; assign one to its .tokenizer")
        if self._word_tokenizer is None or self._word_tokenizer.tokenizer is not self.tokenizer:
            self._word_tokenizer = WordTokenizer(self.tokenizer)
        return self._word_tokenizer

    @classmethod
    def backbone_layers(cls, config: Any) -> int:
        return config.encoder["num_hidden_layers"]

    @classmethod
    def check_loaded(cls, folder: Path, missing: list[str], foreign: bool) -> None:
        refuse_missing_weights(folder, missing)

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], **kwargs: Any) -> Self:
        """Load a folder or Hub repo. Adapters are merged into their backbone, giving an ordinary model."""
        hub_arguments = {key: kwargs.pop(key) for key in HUB_ARGUMENTS if key in kwargs}
        folder = checkpoint_folder(name, kwargs.pop("subfolder", None) or "", **hub_arguments)
        if not (folder / "config.json").is_file():
            raise CheckpointError(f"{folder} is not a checkpoint: it has no config.json")
        stored, _ = cls.config_class.get_config_dict(folder)
        model_type = stored.pop("model_type", None)
        if model_type not in (cls.config_class.model_type, *cls.foreign_model_types):
            inside = [path for paths in stored.get("parts", {}).values() for path in paths]
            hint = f" Choose one of its parts with subfolder=: {', '.join(inside)}." if inside else ""
            raise CheckpointError(f"{folder} holds a {model_type!r} model, not a {cls.__name__}.{hint}")
        config = kwargs.pop("config", None)
        if config is None:
            config, kwargs = cls.config_class.from_dict(stored, return_unused_kwargs=True, **kwargs)
        wants_report = kwargs.pop("output_loading_info", False)
        kwargs.update(config=config, use_safetensors=True, output_loading_info=True)

        tokenizer_folder = folder
        try:
            if getattr(config, "lora_scaling", None) is not None:
                # Our own revision names a commit of this checkpoint, not of its backbone.
                tokenizer_folder = backbone_folder(**{**hub_arguments, **config.pretrained})
                kwargs["state_dict"] = cls._merged_weights(folder, tokenizer_folder, config)
                config.lora_scaling = None
            with quiet_transformers():
                model, report = super().from_pretrained(None if "state_dict" in kwargs else folder, **kwargs)
        except SafetensorError as error:
            raise CheckpointError(f"the weights in {folder} are damaged: {error}") from error
        foreign = model_type in cls.foreign_model_types
        cls.check_loaded(folder, list(report["missing_keys"]), foreign)
        if model.needs_tokenizer and (tokenizer_folder / "tokenizer.json").exists():
            model.tokenizer = load_tokenizer(tokenizer_folder)
        if not foreign:
            model._origin = Origin(folder, hub_arguments.get("cache_dir"))
        return (model, report) if wants_report else model  # type: ignore[return-value]

    @classmethod
    def _merged_weights(cls, folder: Path, backbone: Path, config: Any) -> dict[str, torch.Tensor]:
        if not (folder / ADAPTER_FILE).is_file():
            raise CheckpointError(f"{folder} lacks its weights, {ADAPTER_FILE}")
        pretrained = load_backbone(backbone, cls.backbone_layers(config)).state_dict(
            prefix=cls.backbone_prefix
        )
        return merge_adapters(pretrained, load_file(folder / ADAPTER_FILE), config.lora_scaling)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        index, is_main = Path(save_directory, SAFE_WEIGHTS_INDEX_NAME), kwargs.get("is_main_process", True)
        if is_main:
            index.unlink(missing_ok=True)
        with quiet_transformers():
            super().save_pretrained(save_directory, **kwargs)
            if self.tokenizer is not None and is_main:
                self.tokenizer.save_pretrained(save_directory)
        if is_main and index.exists():  # An earlier single file would be loaded in place of these shards.
            index.with_name(SAFE_WEIGHTS_NAME).unlink(missing_ok=True)
