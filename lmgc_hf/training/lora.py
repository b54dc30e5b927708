"""Training only adapters and heads over a frozen transformer, perhaps in int8, and saving only those."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import PreTrainedModel

from lmgc_hf.checkpoints.adapters import ADAPTER_FILE, LORA_A, LORA_B, read_adapters
from lmgc_hf.checkpoints.layout import saving, store_checksums
from lmgc_hf.models.part import Part
from lmgc_hf.runtime.int8 import INT8_BACKBONES, Int8Linear, sample_tokens

LORA_SCALING = 2.0
# These read no layer norm's output, so their inputs have no large channels to smooth.
_UNSMOOTHED = ("output.dense", "attn.o")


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


class Int8Frozen(nn.Module):
    """Takes the place of a frozen linear layer, whose exact weights it keeps.

    It multiplies in int8, forwards and backwards, which is most of a step. All that trains stays in fp32.
    """

    def __init__(self, exact: nn.Linear, sample: Tensor | None) -> None:
        super().__init__()
        self.exact = exact
        self.forwards = Int8Linear(exact.weight, exact.bias, sample)
        self.backwards = Int8Linear(exact.weight.T.contiguous(), torch.zeros(exact.in_features))

    def forward(self, inputs: Tensor) -> Tensor:
        return _Product.apply(inputs, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: Int8Frozen) -> Tensor:
        context.layer = layer
        return _multiply(layer.forwards, inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _multiply(context.layer.backwards, gradient), None


def _multiply(matrix: Int8Linear, inputs: Tensor) -> Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1])
    # Without smoothing it would overwrite the rows, which the adapter reads too.
    return matrix(rows.clone() if matrix.shift is None else rows).view(*inputs.shape[:-1], -1)


def freeze_in_int8(backbone: PreTrainedModel) -> None:
    """Replace the frozen layer under each adapter. A backbone of another kind is left as it is."""
    if type(backbone).__name__ not in INT8_BACKBONES:
        return
    samples = _adapter_inputs(backbone)
    for name, module in list(backbone.named_modules()):
        if module in samples:
            sample = None if name.endswith(_UNSMOOTHED) else samples[module].flatten(0, -2)
            module.base_layer = Int8Frozen(module.base_layer, sample)


def restore_exact_layers(backbone: nn.Module) -> None:
    """Undo ``freeze_in_int8``, so that the adapters can be merged."""
    for name, module in list(backbone.named_modules()):
        if isinstance(module, Int8Frozen):
            backbone.set_submodule(name, module.exact)


@torch.no_grad()
def _adapter_inputs(backbone: PreTrainedModel) -> dict[nn.Module, Tensor]:
    """What each adapted layer reads from fixed tokens, without dropout, so that a resumed run agrees."""
    samples: dict[nn.Module, Tensor] = {}
    hooks = [
        module.register_forward_pre_hook(lambda module, inputs: samples.update({module: inputs[0]}))
        for module in backbone.modules()
        if isinstance(module, LoraLayer)
    ]
    was_training = backbone.training
    backbone.eval()(sample_tokens(backbone))
    backbone.train(was_training)
    for hook in hooks:
        hook.remove()
    return samples
