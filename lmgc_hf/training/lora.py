"""Training only adapters and heads over a frozen transformer, and saving only those."""

import copy
from collections.abc import Sequence
from pathlib import Path

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from lmgc_hf.checkpoints.adapters import ADAPTER_FILE, LORA_A, LORA_B, read_adapters
from lmgc_hf.checkpoints.layout import saving, store_checksums
from lmgc_hf.models.part import Part

LORA_SCALING = 2.0


class TrainableRows(nn.Module):
    """A frozen embedding matrix with a few rows that train.

    peft's trainable tokens copy the whole matrix at every step, which on a CPU costs as much as a layer.
    """

    row_ids: Tensor

    def __init__(self, frozen: nn.Embedding, ids: Sequence[int]) -> None:
        super().__init__()
        self.frozen = frozen.requires_grad_(False)
        self.register_buffer("row_ids", torch.tensor(sorted(ids)))
        self.rows = nn.Parameter(frozen.weight[self.row_ids].clone())
        self._converted = frozen.weight.detach()

    @property
    def weight(self) -> Tensor:
        return self.frozen.weight.index_copy(0, self.row_ids, self.rows)

    def logits(self, features: Tensor, bias: Tensor) -> Tensor:
        """``features`` times ``weight``, without a gradient for the frozen rows."""
        trained = nn.functional.linear(features, self.rows, bias[self.row_ids])
        # Autocast would convert the frozen matrix at every call.
        if (self._converted.dtype, self._converted.device) != (trained.dtype, trained.device):
            self._converted = self.frozen.weight.detach().to(trained)
        return nn.functional.linear(features, self._converted, bias).index_copy(-1, self.row_ids, trained)

    def forward(self, ids: Tensor) -> Tensor:
        nearest = torch.searchsorted(self.row_ids, ids.contiguous()).clamp(max=len(self.rows) - 1)
        trained = nn.functional.embedding(nearest, self.rows)
        return torch.where((self.row_ids[nearest] == ids)[..., None], trained, self.frozen(ids))


def add_lora(backbone: nn.Module, rank: int, frozen_dtype: torch.dtype, frozen_layers: int = 0) -> None:
    """Freeze a transformer, and give every linear layer above the ``frozen_layers`` an adapter.

    Args:
        frozen_dtype: The precision that training computes in. Keeping the frozen matrices in it saves
            casting them at every step; what is saved is unaffected.
    """
    linear = {name: module for name, module in backbone.named_modules() if isinstance(module, nn.Linear)}
    lowest = {module for layer in lowest_layers(backbone, frozen_layers) for module in layer.modules()}
    adapted = [name for name, module in linear.items() if module not in lowest]
    config = LoraConfig(r=rank, lora_alpha=int(LORA_SCALING * rank), target_modules=adapted)
    inject_adapter_in_model(config, backbone)
    for layer in linear.values():
        layer.to(frozen_dtype)
    for module in backbone.modules():
        if isinstance(module, LoraLayer):
            module.cast_input_dtype_enabled = False


def lowest_layers(backbone: nn.Module, count: int) -> Sequence[nn.Module]:
    """The first layers of a transformer."""
    return list(next(each for each in backbone.modules() if isinstance(each, nn.ModuleList)))[:count]


def save_trained(part: Part, folder: Path, over: Path | None = None) -> None:
    """Save a part as it was trained: as adapters and heads in fp16 if it has adapters, or else whole.

    Args:
        over: The adapter checkpoint that the part started from. The new factors go beside its own.
    """
    if not any(isinstance(module, LoraLayer) for module in part.modules()):
        part.save_pretrained(folder)
        return
    stored = {name: weight.detach().half().cpu() for name, weight in _trained_weights(part).items()}
    stored |= {name: ids.cpu() for name, ids in part.named_buffers() if name.endswith("row_ids")}
    for name, earlier in read_adapters(over).items() if over else ():
        if name in stored and name.endswith((LORA_A, LORA_B)):
            stored[name] = torch.cat([earlier, stored[name]], int(name.endswith(LORA_B)))
        stored.setdefault(name, earlier)
    config = copy.deepcopy(part.config)
    config.lora_scaling, config.architectures = LORA_SCALING, [type(part).__name__]
    with saving(folder / ADAPTER_FILE):
        config.save_pretrained(folder)
        save_file({name: tensor.contiguous() for name, tensor in stored.items()}, folder / ADAPTER_FILE)
    store_checksums(folder)


def load_trained(part: Part, folder: Path, prefix: str) -> None:
    """Take the weights that train, and whose names start with ``prefix``, from what ``save_trained`` left."""
    stored = {name: each for path in folder.glob("*.safetensors") for name, each in load_file(path).items()}
    with torch.no_grad():
        for name, weight in _trained_weights(part).items():
            if name.startswith(prefix):
                weight.copy_(stored[name])


def _trained_weights(part: Part) -> dict[str, Tensor]:
    return {
        name.replace(".default.", "."): each for name, each in part.named_parameters() if each.requires_grad
    }
