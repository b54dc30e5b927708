"""Time and memory, for the benchmarks. Memory is read from /proc, so they need Linux."""

from __future__ import annotations

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any


def peak_memory_gb() -> float:
    """This process's own peak. ``getrusage`` would report its parent's, if that was higher."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e9


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cpu_seconds(work: Callable[..., Any], *arguments: Any) -> float:
    """Unlike the clock, this hardly depends on what else the machine is doing."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def in_fresh_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
