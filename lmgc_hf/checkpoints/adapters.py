"""Checkpoints that hold only LoRA adapters and heads, over a backbone that stays on the Hub."""

from collections.abc import Mapping

import torch
from torch import Tensor

from lmgc_hf.errors import CheckpointError

ADAPTER_FILE = "adapters.safetensors"
# The suffixes that peft gives the two factors.
LORA_A, LORA_B = ".lora_A.weight", ".lora_B.weight"
# A few trained rows of a frozen embedding matrix, and which rows they are.
ROWS, ROW_IDS = ".rows", ".row_ids"
_PAIRS = {LORA_A: LORA_B, LORA_B: LORA_A, ROWS: ROW_IDS, ROW_IDS: ROWS}


def merge_adapters(
    backbone: Mapping[str, Tensor], stored: Mapping[str, Tensor], lora_scaling: float
) -> dict[str, Tensor]:
    """Whole fp32 weights from a backbone's and from what an adapter checkpoint stores."""
    for key in stored:
        for suffix, other in _PAIRS.items():
            if key.endswith(suffix) and key.removesuffix(suffix) + other not in stored:
                raise CheckpointError(f"{ADAPTER_FILE} lacks the weight {key.removesuffix(suffix) + other}")
    weights = dict(backbone)
    for key, tensor in stored.items():
        if key.endswith(LORA_A):
            layer = key.removesuffix(LORA_A)
            weights[f"{layer}.weight"] = weights[f"{layer}.weight"].addmm(
                stored[layer + LORA_B].float(), tensor.float(), alpha=lora_scaling
            )
        elif key.endswith(ROWS):
            layer = key.removesuffix(ROWS)
            rows = stored[layer + ROW_IDS]
            weights[f"{layer}.weight"] = weights[f"{layer}.weight"].index_copy(0, rows, tensor.float())
        elif not key.endswith((LORA_B, ROW_IDS)):
            weights[key] = tensor.to(torch.float32, copy=True)
    # One tensor that still points into the backbone's file would keep all of that file mapped.
    return {key: tensor.clone() if tensor is backbone.get(key) else tensor for key, tensor in weights.items()}
