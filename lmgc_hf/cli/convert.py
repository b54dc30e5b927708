"""``lmgc convert``: from one annotated format to another, without a model."""

import argparse
from collections.abc import Iterable

from lmgc_hf.cli.inputs import Item, PlainText, add_format_argument, find_sources, read_items
from lmgc_hf.cli.messages import Failures
from lmgc_hf.cli.outputs import Destination, Results, add_output_arguments
from lmgc_hf.core.document import DocumentData
from lmgc_hf.core.records import from_record
from lmgc_hf.documents.formats.registry import READABLE

HELP = "Convert annotated files to another format, or draw them."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("inputs", nargs="+", metavar="FILE|DIR|-", help="files, folders or standard input")
    add_format_argument(parser, READABLE)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    failures = Failures()
    destination = Destination(args, failures)
    suffixes = [args.input_format] if args.input_format else READABLE
    sources = find_sources(args.inputs, suffixes, destination.is_result, failures)
    items = read_items(sources, args.input_format, failures)
    return destination.deliver(sources, items, lambda items: _documents(items, failures))


def _documents(items: Iterable[Item], failures: Failures) -> Results:
    for item in items:
        try:
            if isinstance(item.content, PlainText):
                raise ValueError("unknown format; name it with --from, or use `lmgc parse` for plain text")
            yield item, item.content if isinstance(item.content, DocumentData) else from_record(item.content)
        except ValueError as error:
            failures.add(error, item.place)
