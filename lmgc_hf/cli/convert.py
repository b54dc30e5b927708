"""``lmgc convert``: from one annotated format to another, without a model."""

import argparse

from lmgc_hf.cli.inputs import Items, PlainText, add_input_arguments, read_items
from lmgc_hf.cli.messages import Failures
from lmgc_hf.cli.outputs import Destination, Results, add_output_arguments
from lmgc_hf.cli.sources import expand_wildcards, find_sources
from lmgc_hf.document import Document
from lmgc_hf.formats.json_files import result_document
from lmgc_hf.formats.registry import READABLE

HELP = "Convert annotated files to another format, or draw them."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("inputs", nargs="+", metavar="FILE|DIR|-", help="files, folders or standard input")
    add_input_arguments(parser, READABLE)
    add_output_arguments(parser)
    parser.set_defaults(column=None)


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    failures, inputs = Failures(), expand_wildcards(args.inputs)
    destination = Destination(args, inputs, failures)
    suffixes = [args.input_format] if args.input_format else READABLE
    sources = find_sources(inputs, suffixes, destination.is_result, failures, args.input_format)
    items = read_items(sources, args, failures)
    return destination.deliver(sources, items, lambda items: _documents(items, failures))


def _documents(items: Items, failures: Failures) -> Results:
    for item in filter(None, items):
        try:
            if isinstance(item.content, PlainText):
                raise ValueError("unknown format; name it with --from, or use `lmgc parse` for plain text")
            yield (
                item,
                item.content if isinstance(item.content, Document) else result_document(item.content),
            )
        except ValueError as error:
            failures.add(error, item.place)
