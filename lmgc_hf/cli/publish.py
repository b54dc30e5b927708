"""``lmgc publish``: a model to the Hugging Face Hub, as a repo that stands alone."""

import argparse
from pathlib import Path
from typing import Any

from lmgc_hf.bundled import resolve_model
from lmgc_hf.cli.options import add_visibility_arguments
from lmgc_hf.cli.protection import OutputFiles, add_overwrite_argument

HELP = "Upload a model to the Hugging Face Hub, with its loading code and card."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("repo_id", metavar="REPO_ID", help="OWNER/NAME; it is created if it is new")
    model_help = "a folder, a part's subfolder, a Hub id or a bundled model (default: default)"
    parser.add_argument("--model", default="default", help=model_help)
    dry_run_help = "write what would be uploaded to FOLDER, and upload nothing"
    parser.add_argument("--dry-run", type=Path, metavar="FOLDER", help=dry_run_help)
    add_visibility_arguments(parser, "--private")
    add_overwrite_argument(parser, "your edits to the README and LICENSE, or the files of an earlier dry run")
    parser.add_argument("--revision", metavar="BRANCH", help="the branch to upload to (default: main)")
    parser.add_argument("--token", help="default: HF_TOKEN, or that of `hf auth login`")


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    from huggingface_hub.utils import validate_repo_id

    from lmgc_hf.hub.publishing import publish, write_repo
    from lmgc_hf.hub.upload import Repo

    if args.dry_run:
        validate_repo_id(args.repo_id)
        if args.dry_run.is_file():
            raise NotADirectoryError(f"--dry-run takes a folder, and {args.dry_run} is a file")
        way_out = "give --dry-run a new or empty folder, or pass --overwrite"
        OutputFiles(args.overwrite, way_out).check(args.dry_run.rglob("*"))
        write_repo(_load(args.model, args.token), args.dry_run, args.repo_id, args.revision)
        print(args.dry_run)
    else:
        repo = Repo(args.repo_id, private=args.private, revision=args.revision, token=args.token)
        print(publish(_load(args.model, args.token), repo, overwrite=args.overwrite).commit_url)
    return 0


def _load(name: str, token: str | None) -> Any:
    """A whole parser, or a single part."""
    from lmgc_hf.checkpoints.backbones import checkpoint_folder, stored_config
    from lmgc_hf.models.roles import load_part
    from lmgc_hf.models.rst import RSTModel

    folder = checkpoint_folder(resolve_model(name), token=token)
    load = RSTModel.from_pretrained if "parts" in stored_config(folder) else load_part
    return load(folder, token=token)
