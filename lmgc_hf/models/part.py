"""The base of every model, and of every part, which is loaded with its tokenizer, whole or not at all."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from huggingface_hub import CommitInfo
from safetensors import SafetensorError
from transformers import PreTrainedModel

from lmgc_hf.checkpoints.adapters import WORD_EMBEDDINGS, merge_adapters, merge_lazily, read_adapters
from lmgc_hf.checkpoints.backbones import (
    BACKBONE_WEIGHTS,
    HUB_ARGUMENTS,
    backbone_folder,
    checkpoint_folder,
    load_backbone,
    load_tokenizer,
    quiet_transformers,
    refuse_missing_weights,
    stored_config,
)
from lmgc_hf.checkpoints.history import CHANGED
from lmgc_hf.checkpoints.layout import verify_checksums
from lmgc_hf.checkpoints.origins import Origin
from lmgc_hf.checkpoints.saving import save
from lmgc_hf.errors import CheckpointError
from lmgc_hf.files import StrPath
from lmgc_hf.hub.publishing import publish
from lmgc_hf.hub.upload import Repo
from lmgc_hf.runtime.deferred import defer_weight, present_parameters
from lmgc_hf.runtime.devices import chosen_device, use_one_thread_after_fork
from lmgc_hf.runtime.encoders import Encoder, Runtime, StockEncoder, low_precision_encoder
from lmgc_hf.runtime.tokens import RunTokenizer, WordTokenizer


class Checkpoint(PreTrainedModel):
    """Hands the usual two methods to ``save`` and ``publish``. By default a model is its own only part."""

    def parts(self) -> dict[str, Any]:
        """Each part by its subfolder."""
        return {"": self}

    def folders_by_role(self) -> dict[str, list[str]]:
        """The subfolders of each role's parts."""
        return {}

    def save_pretrained(self, save_directory: StrPath, **kwargs: Any) -> None:
        """Write a folder that needs no backbone: whole weights, tokenizers and loading code.

        >>> parser.model.save_pretrained("saved")
        >>> len(lmgc_hf.RSTModel.from_pretrained("saved").tree_rerankers)
        1
        """
        save(self, save_directory, **kwargs)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        create_pr: bool = False,
        commit_message: str | None = None,
        commit_description: str | None = None,
        max_shard_size: int | str = "50GB",
        tags: Sequence[str] | None = None,
        overwrite: bool = False,
    ) -> CommitInfo:
        """Upload whole weights, tokenizers, loading code and a new card, in one commit.

        They replace the repo's earlier model. Its owner's edits to the card and the licence stay, unless
        ``overwrite`` is set. The repo and the branch ``revision`` are created if they are new. A new repo is
        private if the model may have learned from RST-DT or from your own files, unless ``private=False``.
        Any failure on the way to the Hub is an ``OSError`` that names the cause.

        >>> commit = parser.model.push_to_hub("ada/parser", private=True)
        """
        repo = Repo(repo_id, private=private, revision=revision, token=token, create_pr=create_pr)
        return publish(
            self,
            repo,
            commit_message,
            commit_description,
            tags=tags or (),
            overwrite=overwrite,
            max_shard_size=max_shard_size,
        )


class Part(Checkpoint):
    """A model that reads words. Parts can have different vocabularies, so each keeps its own tokenizer."""

    backbone_prefix: ClassVar[str] = ""  # Where the pretrained transformer sits among the weights.
    foreign_model_types: ClassVar[tuple[str, ...]] = ()  # Stock checkpoints that this class also opens.
    tokenizer: Any = None
    origin: Origin | None = None
    _word_tokenizer: WordTokenizer | None = None
    training_encoder: Encoder | None = None  # What a training run puts in place of the stock one.
    _low_precision: Encoder | None = None
    _last_check: tuple[list[tuple[int, int]], bool] = ([], False)

    @property
    def owner(self) -> Self:
        """The part whose weights these are: itself, unless it is another's view."""
        return vars(self).get("_owner", self)

    @property
    def needs_tokenizer(self) -> bool:
        """Whether it reads subwords itself."""
        return True

    @property
    def word_tokenizer(self) -> WordTokenizer:
        """``tokenizer``, applied word by word."""
        if self.tokenizer is None:
            raise ValueError(f"this {type(self).__name__} has no tokenizer; assign one to its .tokenizer")
        if self._word_tokenizer is None or self._word_tokenizer.tokenizer is not self.tokenizer:
            kind = RunTokenizer if getattr(self.config, "whole_runs", False) else WordTokenizer
            self._word_tokenizer = kind(self.tokenizer)
        return self._word_tokenizer

    def subword_encoder(self, runtime: Runtime) -> Encoder:
        """This part's transformer, in the precision that ``runtime`` asks for."""
        backbone = self.get_submodule(self.backbone_prefix.removesuffix("."))
        if not runtime.quantize:
            return self.training_encoder or StockEncoder(backbone)
        self.owner._low_precision = encoder = low_precision_encoder(backbone, self.owner._low_precision)
        return encoder

    def is_as_trained(self) -> bool:
        """Whether it has the weights that its run left, apart from rounding to a lower precision."""
        if self.origin is None or (
            self.origin.record.get(CHANGED) and self.origin.config.get("dtype") == "float32"
        ):
            return False
        if self._last_check[0] != self._versions():  # Comparing the weights themselves is slow.
            is_same = self.dtype != torch.float32 or self.origin.has_weights_of(self)
            self._last_check = self._versions(), is_same
        return self._last_check[1]

    def train(self, mode: bool = True) -> Self:
        """As in torch. A fused optimiser leaves no trace in a weight's version, so this has to tell."""
        if mode:
            self._last_check = [], False
        return super().train(mode)

    def _versions(self) -> list[tuple[int, int]]:
        return [(id(each), 0 if each.is_inference() else each._version) for each in present_parameters(self)]

    def __getstate__(self) -> dict[str, Any]:
        # Caches stay behind, so that using a part does not change the hash that `Dataset.map` takes of it.
        if self.tokenizer is not None:
            self.word_tokenizer.encode_texts([""])  # A tokenizer keeps the settings of its last call.
        caches = ("_word_tokenizer", "_low_precision", "_last_check")
        return {name: value for name, value in super().__getstate__().items() if name not in caches}

    @classmethod
    def backbone_layers(cls, config: Any) -> int:
        """How many layers of the pretrained transformer are kept."""
        return config.encoder["num_hidden_layers"]

    @classmethod
    def check_loaded(cls, folder: Path, missing: list[str], foreign: bool) -> None:
        """Refuse a checkpoint with ``missing`` weights. A ``foreign`` one is a stock transformer's."""
        refuse_missing_weights(folder, missing)

    @classmethod
    def from_pretrained(cls, name: StrPath, **kwargs: Any) -> Self:
        """Load a folder or Hub repo. Adapters are merged into their backbone, giving an ordinary model."""
        hub_arguments = {key: kwargs.pop(key) for key in HUB_ARGUMENTS if key in kwargs}
        device = kwargs.pop("device", None)
        if dtype := kwargs.pop("torch_dtype", None):
            kwargs.setdefault("dtype", dtype)
        folder = checkpoint_folder(name, kwargs.pop("subfolder", None) or "", **hub_arguments)
        stored = stored_config(folder)
        model_type = stored.pop("model_type", None)
        if model_type not in (cls.config_class.model_type, *cls.foreign_model_types):
            inside = [path for paths in stored.get("parts", {}).values() for path in paths]
            hint = f" Choose one of its parts with subfolder=: {', '.join(inside)}." if inside else ""
            raise CheckpointError(f"{folder} holds a {model_type!r} model, not a {cls.__name__}.{hint}")
        config = kwargs.pop("config", None)
        if config is None:
            config, kwargs = cls.config_class.from_dict(stored, return_unused_kwargs=True, **kwargs)
        wants_report = kwargs.pop("output_loading_info", False)
        kwargs.setdefault("disable_mmap", True)  # Windows cannot replace a file while it is mapped.
        kwargs.setdefault("use_kernels", False)  # On a GPU, transformers would run code from the Hub.
        kwargs.update(config=config, use_safetensors=True, output_loading_info=True)

        tokenizer_folder = folder
        deferred: dict[str, Callable[[], torch.Tensor]] = {}
        try:
            if getattr(config, "lora_scaling", None) is not None:
                # Our own revision names a commit of this checkpoint, not of its backbone.
                tokenizer_folder = backbone_folder(**{**hub_arguments, **config.pretrained})
                dtype = kwargs.get("dtype") or config.dtype
                as_stored = dtype in (torch.float32, "float32") and not kwargs.get("device_map")
                kwargs["state_dict"], deferred = cls._merged_weights(
                    folder, tokenizer_folder, config, as_stored
                )
                config.lora_scaling = None
            with quiet_transformers():
                model, report = super().from_pretrained(None if "state_dict" in kwargs else folder, **kwargs)
        except SafetensorError as error:
            raise CheckpointError(f"the weights in {folder} are damaged: {error}") from error
        foreign = model_type in cls.foreign_model_types
        cls.check_loaded(folder, list(report["missing_keys"]), foreign)
        verify_checksums(folder)
        if model.needs_tokenizer and (tokenizer_folder / "tokenizer.json").exists():
            model.tokenizer = load_tokenizer(tokenizer_folder)
        if not foreign:
            model.origin = Origin(folder, model, deferred)
        for weight, compute in deferred.items():
            if not weight.endswith(WORD_EMBEDDINGS):
                defer_weight(model.get_submodule(weight.rpartition(".")[0]), compute)
        model._last_check = model._versions(), True
        if device is not None:
            model.to(chosen_device(device))
        use_one_thread_after_fork()
        return (model, report) if wants_report else model  # type: ignore[return-value]

    @classmethod
    def _merged_weights(
        cls, folder: Path, backbone: Path, config: Any, lazily: bool
    ) -> tuple[dict[str, torch.Tensor], dict[str, Callable[[], torch.Tensor]]]:
        stored, prefix = read_adapters(folder), cls.backbone_prefix
        pretrained = load_backbone(backbone, cls.backbone_layers(config)).state_dict(prefix=prefix)
        # Nothing writes over a file in the Hub's cache, as a user might over a folder.
        if lazily and not Path(config.pretrained["repo"]).is_dir():
            return merge_lazily(pretrained, stored, config.lora_scaling, backbone / BACKBONE_WEIGHTS, prefix)
        return merge_adapters(pretrained, stored, config.lora_scaling), {}


class RelationInventory:
    """For a part whose config lists the ``relations`` that it can produce."""

    config: Any

    @property
    def relations(self) -> list[list[str]]:
        """The pairs of nuclearity and label."""
        return self.config.relations

    @property
    def labels(self) -> list[str]:
        """The distinct labels, sorted."""
        return sorted({label for _, label in self.relations})
