"""Writing a model to a folder: weights, configs, tokenizers, history and loading code."""

from pathlib import Path
from typing import Any

from transformers import PreTrainedModel
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME

from lmgc_hf.checkpoints.adapters import without_adapters
from lmgc_hf.checkpoints.backbones import quiet_transformers
from lmgc_hf.checkpoints.history import write_history
from lmgc_hf.checkpoints.layout import CONFIG_FILE, saving, store_checksums
from lmgc_hf.checkpoints.origins import report_for
from lmgc_hf.checkpoints.remote_code import IS_REMOTE_CODE, add_loading_code
from lmgc_hf.files import StrPath


def save(model: PreTrainedModel, folder: StrPath, **options: Any) -> None:
    """Save a whole parser or one part. ``options`` are those of ``PreTrainedModel.save_pretrained``."""
    if options.get("push_to_hub"):
        raise ValueError("save_pretrained does not upload; call push_to_hub(repo_id) instead")
    if (folder := Path(folder).absolute()).is_file():
        raise NotADirectoryError(f"a model is saved to a folder, and {folder} is a file")
    if not options.get("is_main_process", True):
        return
    plain, roles = without_adapters(model), model.folders_by_role()
    if roles or plain is not model:
        options.pop("state_dict", None)  # Its keys are not those of the parts that are written.
    parts = plain.parts()
    origins = {
        name: part.origin for name, part in parts.items() if part.origin and part.origin.describes(part)
    }
    records: dict[str, Any] = {
        name: origins[name].record_for(part) if name in origins else {} for name, part in parts.items()
    }

    for name, part in parts.items():
        _write_part(part, folder / name, options)
    if roles:
        model.config.parts, model.config.architectures = roles, [type(model).__name__]
        with saving(folder / CONFIG_FILE):
            model.config.save_pretrained(folder)
    write_history(folder, records, report_for(model.config, origins, records))
    # A part fresh from training is on its way into a parser's subfolder, where code has no use.
    if roles or origins or IS_REMOTE_CODE:
        add_loading_code(folder, type(model.config))


def _write_part(part: PreTrainedModel, folder: Path, options: dict[str, Any]) -> None:
    index = folder / SAFE_WEIGHTS_INDEX_NAME
    index.unlink(missing_ok=True)
    with quiet_transformers():
        with saving(folder / SAFE_WEIGHTS_NAME):
            PreTrainedModel.save_pretrained(part, folder, **options)
        if part.tokenizer is not None:
            with saving(folder / "tokenizer.json"):
                part.tokenizer.save_pretrained(folder)
    if index.exists():  # An earlier single file would be loaded in place of these shards.
        (folder / SAFE_WEIGHTS_NAME).unlink(missing_ok=True)
    store_checksums(folder)
