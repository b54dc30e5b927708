"""Checkpoints that hold only LoRA adapters and heads, over a backbone that stays on the Hub."""

from __future__ import annotations

from collections.abc import Mapping

from torch import Tensor

ADAPTER_FILE = "adapters.safetensors"
# The suffixes that peft gives the two factors.
LORA_A, LORA_B = ".lora_A.weight", ".lora_B.weight"
# A few trained rows of a frozen embedding matrix, and which rows they are.
ROWS, ROW_IDS = ".rows", ".row_ids"


def merge_adapters(
    backbone: Mapping[str, Tensor], stored: Mapping[str, Tensor], lora_scaling: float
) -> dict[str, Tensor]:
    """Whole fp32 weights from a backbone's and from what an adapter checkpoint stores."""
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
            weights[key] = tensor.float()
    return weights
