"""Where a model computes: on which device, on which kernels of a CPU, and in a forked process.

PyTorch sends fp32 linear layers to MKL, which leaves the widest instructions of AMD's processors unused. So
for inference they go to oneDNN.
"""

import os
import platform
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode


def chosen_device(device: int | str | torch.device | None) -> torch.device:
    """As transformers reads it, except that Apple's MPS, which is untested, is used only when it is named."""
    if isinstance(device, str | torch.device):
        return torch.device(device)
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None or (accelerator.type == "mps" if device is None else device < 0):
        return torch.device("cpu")
    return torch.device(accelerator.type, device or 0)


def attention_for_any_shape(device: torch.device) -> AbstractContextManager[Any]:
    """Within this block a GPU does without cuDNN's attention, which makes a slow plan for every new shape."""
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(others) if device.type == "cuda" else nullcontext()


@cache
def use_one_thread_after_fork() -> None:
    """A fork copies no threads, so a worker would wait for ever on the pool that a model has used."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))


# oneDNN rearranges the weights at every call, which only pays with enough rows.
_FEWEST_ROWS = 128


def has_onednn() -> bool:
    """Whether this is x86-64, with oneDNN built in."""
    return platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()


def onednn_linear_layers(device: torch.device) -> AbstractContextManager[Any]:
    """Within this block, large fp32 products go to oneDNN, unless they need gradients or autocast is on."""
    suits = device.type == "cpu" and not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
    return _OneDNNLinear() if suits and has_onednn() else nullcontext()


class _OneDNNLinear(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is linear and not kwargs and _is_large_fp32(args[0]):
            return linear(args[0].to_mkldnn(), *args[1:]).to_dense()
        return func(*args, **(kwargs or {}))


def _is_large_fp32(inputs: Tensor) -> bool:
    return inputs.dtype == torch.float32 and inputs.shape[:-1].numel() >= _FEWEST_ROWS
