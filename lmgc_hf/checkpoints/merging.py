"""Folding the adapters of a model that is being trained into ordinary weights."""

import copy
from typing import Any

from torch import nn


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
