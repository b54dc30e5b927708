"""Skipping goes by the machine, never by the product's own probe, or a broken kernel would pass."""

import platform

import pytest

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
needs_x86 = pytest.mark.skipif(not IS_X86, reason="oneDNN's kernels are used on x86-64 only")
