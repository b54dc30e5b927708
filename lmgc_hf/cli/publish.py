"""``lmgc publish``: a model to the Hugging Face Hub, as a repo that stands alone."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

from lmgc_hf import BUNDLED_MODELS

HELP = "Upload a model to the Hugging Face Hub, with its loading code and card."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo_id", metavar="REPO_ID", help="OWNER/NAME; it is created if it is new")
    model_help = "a folder, a part's subfolder, a Hub id or a bundled model (default: default)"
    parser.add_argument("--model", default="default", help=model_help)
    dry_run_help = "write what would be uploaded to FOLDER, and upload nothing"
    parser.add_argument("--dry-run", type=Path, metavar="FOLDER", help=dry_run_help)
    parser.add_argument("--private", action="store_true", default=None, help="make a new repo private")
    parser.add_argument("--revision", metavar="BRANCH", help="the branch to upload to (default: main)")
    parser.add_argument("--token", help="default: HF_TOKEN, or that of `hf auth login`")


def run(args: argparse.Namespace) -> int:
    from lmgc_hf.hub.publishing import check_dry_run, publish, write_repo
    from lmgc_hf.hub.upload import Repo

    if args.dry_run:
        check_dry_run(args.dry_run, args.repo_id)
        write_repo(_load(args.model, args.token), args.dry_run, args.repo_id, args.revision)
        print(args.dry_run)
    else:
        repo = Repo(args.repo_id, private=args.private, revision=args.revision, token=args.token)
        print(publish(_load(args.model, args.token), repo).commit_url)
    return 0


def _load(name: str, token: str | None) -> Any:
    """A whole parser, or a single part."""
    from lmgc_hf.hub.json_files import CONFIG_FILE, read_json
    from lmgc_hf.models.backbones import checkpoint_folder
    from lmgc_hf.models.catalog import load_part
    from lmgc_hf.models.rst import RSTModel

    folder = checkpoint_folder(name if os.path.isdir(name) else BUNDLED_MODELS.get(name, name), token=token)
    is_part = read_json(folder / CONFIG_FILE).get("model_type") not in (
        None,
        RSTModel.config_class.model_type,
    )
    return load_part(folder, token=token) if is_part else RSTModel.from_pretrained(folder, token=token)
