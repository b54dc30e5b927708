"""``lmgc train``, which is also ``train.py``."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

HELP = "train a parser by a recipe"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipe", default="default", help="smoke, default, paper, or a YAML file")
    parser.add_argument(
        "--data_dir", type=Path, required=True, help="GUM, RST-DT, or a folder of rs3, rs4 or dis files"
    )
    parser.add_argument(
        "--output_dir", type=Path, required=True, help="where the model goes; a stopped run resumes from here"
    )
    parser.add_argument(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="override settings of the recipe, such as base.epochs=2 tree_reranker=null",
    )


def run(args: argparse.Namespace) -> int:
    from lmgc_hf.training.recipe import load_recipe

    recipe = load_recipe(args.recipe, dict(args.set))

    from lmgc_hf.training.run import Run

    progress = logging.getLogger("lmgc_hf.training")
    progress.setLevel(logging.INFO)
    if not progress.handlers:
        progress.addHandler(logging.StreamHandler())
    Run(recipe, args.data_dir, args.output_dir).train()
    return 0


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, such as base.epochs=2, not {text!r}")
    return name, value
