"""Skipping goes by the machine, never by the product's own probe, or a broken kernel would pass."""

import platform

import pytest
import torch

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
needs_x86 = pytest.mark.skipif(not IS_X86, reason="oneDNN's kernels are used on x86-64 only")
trains_in_int8 = pytest.mark.skipif(
    not IS_X86 or torch.accelerator.is_available(), reason="int8 training is for an x86-64 CPU"
)
