"""Checkpoints that hold only LoRA adapters and heads, over a backbone that stays on the Hub."""

import copy
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from lmgc_hf.errors import CheckpointError

ADAPTER_FILE = "adapters.safetensors"
# The suffixes that peft gives the two factors.
LORA_A, LORA_B = ".lora_A.weight", ".lora_B.weight"
# A few trained rows of a frozen embedding matrix, and which rows they are.
ROWS, ROW_IDS = ".rows", ".row_ids"
_PAIRS = {LORA_A: LORA_B, LORA_B: LORA_A, ROWS: ROW_IDS, ROW_IDS: ROWS}
WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"


def read_adapters(folder: Path) -> dict[str, Tensor]:
    """What an adapter checkpoint stores, in memory."""
    if not (folder / ADAPTER_FILE).is_file():
        raise CheckpointError(f"{folder} lacks its weights, {ADAPTER_FILE}")
    stored = load_file(folder / ADAPTER_FILE, backend="pread")
    for key in stored:
        for suffix, other in _PAIRS.items():
            if key.endswith(suffix) and key.removesuffix(suffix) + other not in stored:
                raise CheckpointError(f"{ADAPTER_FILE} lacks the weight {key.removesuffix(suffix) + other}")
    return stored


def merge_adapters(
    backbone: Mapping[str, Tensor], stored: Mapping[str, Tensor], lora_scaling: float
) -> dict[str, Tensor]:
    """Whole fp32 weights from a backbone's and from what an adapter checkpoint stores."""
    # One tensor that still points into the backbone's file would keep all of that file mapped.
    weights = {name: _adapt(tensor.clone(), name, stored, lora_scaling) for name, tensor in backbone.items()}
    return weights | {
        key: tensor.float() for key, tensor in stored.items() if not key.endswith(tuple(_PAIRS))
    }


def merge_lazily(
    backbone: Mapping[str, Tensor], stored: Mapping[str, Tensor], lora_scaling: float, path: Path, prefix: str
) -> tuple[dict[str, Tensor], dict[str, Callable[[], Tensor]]]:
    """The same, with the large matrices left in ``path``, the backbone's file, which must never change.

    The second result reads and merges each of those. In the first, the word embeddings are mapped, so that
    only the rows in use take memory, and the others are only placeholders.
    """
    file = safe_open(path, "pt", backend="pread")  # It stays open, and so outlives a cleared cache.
    keys = file.keys()

    def read(source: Any, name: str) -> Tensor:
        return _adapt(source.get_tensor(key_of[name]).float(), name, stored, lora_scaling)

    table = prefix + WORD_EMBEDDINGS
    # The lowest layers may have stayed frozen, and their matrices are as large.
    adapted = {_in_any_layer(key.removesuffix(LORA_A) + ".weight") for key in stored if key.endswith(LORA_A)}
    large = [name for name in backbone if name == table or _in_any_layer(name) in adapted]
    key_of = {name: key for name in large for key in keys if key.endswith(name.removeprefix(prefix))}
    left = {name: backbone[name] for name in key_of if name not in stored}
    if table in left:
        with safe_open(path, "pt") as mapped:  # What is written to this mapping stays in this process.
            left[table] = read(mapped, table)
    rest = {name: tensor for name, tensor in backbone.items() if name not in left}
    return left | merge_adapters(rest, stored, lora_scaling), {
        name: partial(read, file, name) for name in left
    }


def _in_any_layer(name: str) -> str:
    return re.sub(r"\.\d+\.", ".", name)


def _adapt(weight: Tensor, name: str, stored: Mapping[str, Tensor], lora_scaling: float) -> Tensor:
    """In place, which also keeps it out of a caller's autocast."""
    layer = name.removesuffix(".weight")
    if layer + LORA_A in stored:
        weight.addmm_(stored[layer + LORA_B].float(), stored[layer + LORA_A].float(), alpha=lora_scaling)
    if layer + ROWS in stored:
        weight.index_copy_(0, stored[layer + ROW_IDS], stored[layer + ROWS].float())
    return weight


def without_adapters(model: Any) -> Any:
    """The model itself if it has no adapters, or else a merged copy in fp32, so that training can go on."""
    if not any(_is_adapted(module) or _has_trainable_rows(module) for module in model.modules()):
        return model
    plain = copy.deepcopy(model).float()
    for name, module in list(plain.named_modules()):
        if _is_adapted(module):
            if not module.merged:
                module.merge()
            plain.set_submodule(name, module.get_base_layer())
        elif _has_trainable_rows(module):
            # In place, so that an LM head that is tied to the matrix stays tied.
            module.frozen.weight.data = module.weight.detach()
            plain.set_submodule(name, module.frozen)
    for module in plain.modules():
        if getattr(module, "_hf_peft_config_loaded", False):  # It would make transformers save no weights.
            module._hf_peft_config_loaded = False
    return plain


# Both are known by their shape, because inference does without peft and the training code.
def _is_adapted(module: nn.Module) -> bool:
    return hasattr(module, "get_base_layer") and hasattr(module, "merge")


def _has_trainable_rows(module: nn.Module) -> bool:
    return hasattr(module, "frozen") and hasattr(module, "row_ids")
