"""``lmgc train``, which is also ``train.py``."""

from __future__ import annotations

import argparse
import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmgc_hf.cli.options import add_visibility_arguments
from lmgc_hf.cli.protection import add_overwrite_argument

if TYPE_CHECKING:
    from lmgc_hf.hub.upload import Repo

HELP = "Train a parser by a recipe, or fine-tune one."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    recipes = "smoke, default, fast, large, teacher, multilingual, paper, replication, enhance_e, enhance_r"
    parser.add_argument("--recipe", help=f"{recipes}, linker, signals, fine_tune or a YAML file")
    parser.add_argument("--model", help="fine-tune this: a bundled model's name, a folder or a Hub id")
    skip_help = "leave out the files that cannot be read"
    parser.add_argument("--skip_bad_files", "--skip-bad-files", action="store_true", help=skip_help)
    detokenize_help = "close up the spaces that a tokeniser put around the files' punctuation"
    parser.add_argument("--detokenize", action="store_true", help=detokenize_help)
    checked_help = "of corrected results in JSON, learn only the relations that are checked"
    parser.add_argument("--checked_only", "--checked-only", action="store_true", help=checked_help)
    parser.add_argument(
        "--data_dir",
        type=Path,
        required=True,
        help="GUM, GCDT, RST-DT, or a folder of rs3, rs4, dis or JSON files",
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
        help="override settings of the recipe, such as base.epochs=2 linker=null",
    )
    add_overwrite_argument(parser, "the model that an earlier run left in --output_dir")
    # The names are those of TrainingArguments, and then those of `lmgc publish`.
    hub = parser.add_argument_group("publishing")
    push_help = "upload the finished model (default: to the output folder's name in your account)"
    hub.add_argument("--push_to_hub", nargs="?", const="", metavar="REPO_ID", help=push_help)
    hub.add_argument("--hub_model_id", metavar="REPO_ID", help="another way to name the repo")
    add_visibility_arguments(hub, "--hub_private_repo", "--private")
    hub.add_argument("--hub_revision", "--revision", metavar="BRANCH", help="default: main")
    hub.add_argument("--hub_token", "--token", metavar="TOKEN", help="default: that of `hf auth login`")


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    # Threads that spin while they wait stall each other on busy cores. Torch reads this once.
    if "torch" not in sys.modules:
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from lmgc_hf.training.recipe import load_recipe

    overrides = {"fine_tuning.model": json.dumps(args.model)} if args.model else {}
    overrides |= {
        name: "true" for name in ("skip_bad_files", "detokenize", "checked_only") if getattr(args, name)
    }
    recipe = load_recipe(
        args.recipe or ("fine_tune" if args.model else "default"), overrides | dict(args.set)
    )
    _check_hub_options(args)

    import lmgc_hf.paper.training  # noqa: F401  (It supplies the trainers of the paper's base models.)
    from lmgc_hf.training.run import Run

    with _progress_on_stderr():
        training = Run(recipe, args.data_dir, args.output_dir, args.overwrite)
        pushes = args.push_to_hub is not None and training.job.is_main
        repo = _writable_repo(args, training.lineage()) if pushes else None
        training.train()
    if repo:
        _publish(args.output_dir, repo)
    return 0


@contextmanager
def _progress_on_stderr() -> Iterator[None]:
    """The handler goes again afterwards, since a caller may close or replace stderr between runs."""
    progress, handler = logging.getLogger("lmgc_hf.training"), logging.StreamHandler()
    progress.setLevel(logging.INFO)
    if not progress.handlers:
        progress.addHandler(handler)
    try:
        yield
    finally:
        progress.removeHandler(handler)


def _check_hub_options(args: argparse.Namespace) -> None:
    for name in ("hub_model_id", "private", "hub_revision", "hub_token"):
        if getattr(args, name) is not None and args.push_to_hub is None:
            raise ValueError(
                f"--{'public' if getattr(args, name) is False else name} has no effect without --push_to_hub"
            )
    if args.push_to_hub and args.hub_model_id:
        raise ValueError("name the repo after --push_to_hub or after --hub_model_id, not both")


def _writable_repo(args: argparse.Namespace, records: list[dict[str, Any]]) -> Repo:
    from lmgc_hf.hub.publishing import is_private_by_default
    from lmgc_hf.hub.upload import Repo

    repo_id = args.push_to_hub or args.hub_model_id or args.output_dir.resolve().name
    repo = Repo(repo_id, private=args.private, revision=args.hub_revision, token=args.hub_token)
    repo.check_access(is_private_by_default(records))
    return repo


def _publish(folder: Path, repo: Repo) -> None:
    from lmgc_hf.hub.publishing import publish
    from lmgc_hf.hub.upload import PublishError
    from lmgc_hf.models.rst import RSTModel

    try:
        print(publish(RSTModel.from_pretrained(folder), repo, "End of training").commit_url)
    except PublishError as error:
        raise PublishError(
            f"{error} Training is finished, and its model is in {folder}: the same command again will upload "
            "it without training anew."
        ) from error


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, such as base.epochs=2, not {text!r}")
    return name, value
