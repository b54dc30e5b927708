"""``lmgc convert``: from one annotated format to another, without a model."""

import argparse

from lmgc_hf.cli.inputs import add_input_arguments
from lmgc_hf.cli.outputs import Destination, add_output_arguments
from lmgc_hf.formats.registry import READABLE
from lmgc_hf.inputs.files import FileReader

HELP = "Convert annotated files to another format, or draw them."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("inputs", nargs="+", metavar="FILE|DIR|-", help="files, folders or standard input")
    add_input_arguments(parser, READABLE)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    reader = FileReader(args.input_format, annotated_only=True)
    return Destination(args, args.inputs).deliver_files(reader, args.encoding)
