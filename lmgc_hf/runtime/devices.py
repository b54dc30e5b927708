"""Which device a model computes on, and what a forked process may still use."""

import os
from functools import cache, partial

import torch


def chosen_device(device: int | str | torch.device | None) -> torch.device:
    """As transformers reads it, except that Apple's MPS, which is untested, is used only when it is named."""
    if isinstance(device, str | torch.device):
        return torch.device(device)
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None or (accelerator.type == "mps" if device is None else device < 0):
        return torch.device("cpu")
    return torch.device(accelerator.type, device or 0)


@cache
def use_one_thread_after_fork() -> None:
    """A fork copies no threads, so a worker would wait for ever on the pool that a model has used."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))
