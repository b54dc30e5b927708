"""Finding checkpoints, and loading pretrained transformers without noise."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from lmgc_hf.checkpoints.layout import CONFIG_FILE, Json, read_json
from lmgc_hf.errors import CheckpointError
from lmgc_hf.files import StrPath

HUB_ARGUMENTS = ("revision", "token", "cache_dir", "local_files_only", "force_download")
BACKBONE_WEIGHTS = "model.safetensors"
_BACKBONE_FILES = [
    "config.json",
    BACKBONE_WEIGHTS,
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.*",
    "merges.txt",
]


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide load reports and progress bars. Callers check for missing weights themselves."""
    verbosity, bars, hub_bars_off = (
        logging.get_verbosity(),
        logging.is_progress_bar_enabled(),
        are_progress_bars_disabled(),
    )
    logging.set_verbosity_error()
    if bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
            (disable_progress_bars if hub_bars_off else enable_progress_bars)()


def checkpoint_folder(name: StrPath, subfolder: str = "", **hub_arguments: Any) -> Path:
    """A local folder as it is, or the JSON, text and safetensors files of a Hub repo."""
    if Path(name).is_dir():
        return Path(name, subfolder)
    patterns = [f"{subfolder}*.{suffix}" for suffix in ("json", "txt", "safetensors")]
    try:
        return Path(snapshot_download(os.fspath(name), allow_patterns=patterns, **hub_arguments), subfolder)
    except (OSError, ValueError) as error:
        raise CheckpointError(f"{name} is neither a folder nor a Hub repo within reach: {error}") from error


def stored_config(folder: Path) -> Json:
    """The content of a checkpoint's config."""
    if not (config := read_json(folder / CONFIG_FILE)):
        raise CheckpointError(
            f"{folder} is not a checkpoint: {folder / CONFIG_FILE} is missing or unreadable"
        )
    return config


def backbone_folder(repo: str, revision: str | None = None, **hub_arguments: Any) -> Path:
    """A pretrained transformer's files. One that is cached needs no network."""
    if Path(repo).is_dir():
        return Path(repo)
    arguments = {**hub_arguments, "revision": revision, "allow_patterns": _BACKBONE_FILES}
    if not hub_arguments.get("force_download"):
        with suppress(OSError):
            folder = Path(snapshot_download(repo, **{**arguments, "local_files_only": True}))
            if all((folder / name).exists() for name in ("config.json", "tokenizer.json", BACKBONE_WEIGHTS)):
                return folder
    try:
        folder = Path(snapshot_download(repo, **arguments))
        if not (folder / BACKBONE_WEIGHTS).exists():
            raise FileNotFoundError(f"it has no {BACKBONE_WEIGHTS}")
    except Exception as error:  # Network failures come as the HTTP library's own exceptions.
        pin = f" --revision {revision}" if revision else ""
        raise CheckpointError(
            f"this model is built on {repo}, which is not in the Hugging Face cache and could not be "
            f"downloaded ({type(error).__name__}). With a network, run\n"
            f"    hf download {repo}{pin} --include '{BACKBONE_WEIGHTS}' --include '*.json' "
            "--include '*.txt'\n"
            "and, if that was on another machine, copy its cache (HF_HOME) to this one."
        ) from error
    return folder


def load_backbone(folder: Path, layers: int | None = None, **config_changes: Any) -> PreTrainedModel:
    """The first ``layers`` layers of a pretrained transformer, in fp32 and without a pooler."""
    with quiet_transformers():
        config = AutoConfig.from_pretrained(folder, **config_changes)
        if layers is not None and layers > config.num_hidden_layers:
            raise ValueError(f"{layers} layers were asked of {folder}, which has {config.num_hidden_layers}")
        config.num_hidden_layers = layers or config.num_hidden_layers
        backbone, report = AutoModel.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            use_kernels=False,
            output_loading_info=True,
        )
    refuse_missing_weights(folder, [key for key in report["missing_keys"] if not key.startswith("pooler.")])
    return without_pooler(backbone)


def without_pooler(backbone: PreTrainedModel) -> PreTrainedModel:
    """The backbone, less a layer that nothing here reads."""
    if hasattr(backbone, "pooler"):
        backbone.pooler = None
    return backbone


def load_tokenizer(folder: Path) -> Any:
    """The tokenizer in a folder, without running any code of the folder's."""
    with quiet_transformers():
        # The tokenizer's class is named in its own files; our model types would only mislead the lookup.
        try:
            return AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except ImportError:
            raise
        except Exception as error:  # tokenizers raises a bare Exception, and nothing names the file.
            files = sorted(folder.glob("tokenizer*.json"))
            path = next((file for file in files if not read_json(file)), folder / "tokenizer.json")
            raise CheckpointError(f"{path} is damaged: {type(error).__name__}: {error}") from error


def refuse_missing_weights(folder: Path, missing: list[str]) -> None:
    """Raise unless ``missing`` is empty."""
    if missing:
        raise CheckpointError(
            f"{folder} lacks {len(missing)} of the model's weights, such as {min(missing)}. "
            "They would be random, so it is refused."
        )
