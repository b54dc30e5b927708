"""The options that several commands share."""

import argparse
from typing import Any


def count(text: str) -> int:
    """An argument that is a whole number from 1."""
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")


def add_runtime_arguments(group: Any) -> None:
    """Which revision of a model to load, and where and how it computes."""
    group.add_argument("--revision", help="the branch, tag or commit of a model on the Hub")
    group.add_argument(
        "--quantize", action=argparse.BooleanOptionalAction, help="int8 on a CPU, fp16 on a GPU"
    )
    group.add_argument("--device", help="such as cpu, cuda:1 or mps")
