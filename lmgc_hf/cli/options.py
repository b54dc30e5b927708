"""The options that several commands share."""

import argparse
from collections.abc import Callable
from typing import Any

MODEL_HELP = "default, fast, large, multilingual, a folder or a Hub id (without it: by each text's language)"


def count(text: str) -> int:
    """An argument that is a whole number from 1."""
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")


def checked_by(check: Callable[[str], str]) -> Callable[[str], str]:
    """An argument's type, which shows the check's own message where argparse would hide it."""

    def convert(text: str) -> str:
        try:
            return check(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def add_visibility_arguments(parser: Any, *private_flags: str) -> None:
    """Set ``private`` to True or False. Without either flag it is None, and the training data decides."""
    group = parser.add_mutually_exclusive_group()
    settings = {"dest": "private", "default": None}
    private_help = "make a new repo private (the default after training on RST-DT or your own files)"
    group.add_argument(*private_flags, action="store_true", help=private_help, **settings)
    group.add_argument("--public", action="store_false", help="make a new repo public", **settings)


def add_runtime_arguments(group: Any) -> None:
    """Which revision of a model to load, and where and how it computes."""
    group.add_argument("--revision", help="the branch, tag or commit of a model on the Hub")
    group.add_argument(
        "--quantize", action=argparse.BooleanOptionalAction, help="int8 on a CPU, fp16 on a GPU"
    )
    group.add_argument("--device", help="such as cpu, cuda:1 or mps")
