"""``lmgc parse``: text or annotated files in, discourse trees out."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from lmgc_hf.cli.inputs import TEXT, TEXT_SUFFIXES, Item, Items, add_input_arguments, read_items
from lmgc_hf.cli.messages import Failures
from lmgc_hf.cli.options import MODEL_HELP, add_runtime_arguments, count
from lmgc_hf.cli.outputs import Destination, Results, add_output_arguments
from lmgc_hf.cli.parsing import BatchParser
from lmgc_hf.cli.requests import Request, make_request
from lmgc_hf.cli.sources import Source, expand_wildcards, find_sources
from lmgc_hf.formats.registry import READABLE, WRITERS
from lmgc_hf.formats.text_column import TABLES
from lmgc_hf.text.blocks import LAYOUTS
from lmgc_hf.text.languages import primary_language

HELP = "Parse text, or annotated files, into discourse trees."

# Enough for the pipeline to fill its length-sorted batches, and little enough to keep memory flat.
_BATCH_DOCUMENTS = 64
_BATCH_CHARACTERS = 50_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("inputs", nargs="*", metavar="FILE|DIR|-", help="default: standard input")
    parser.add_argument("--text", help="parse this text instead")
    add_input_arguments(parser, (TEXT, *READABLE, *TABLES))
    parser.add_argument(
        "--column", metavar="NAME", help="parse this column of a CSV or TSV file, a row a document"
    )
    parser.add_argument("--id-column", metavar="NAME", help="default: id, or else the row's number")
    add_output_arguments(parser)
    parser.add_argument("--resegment", action="store_true", help="ignore the EDUs of annotated files")
    parser.add_argument(
        "--layout",
        choices=LAYOUTS,
        default="auto",
        help="how to find headings, lists and the like (default: auto)",
    )
    parser.add_argument(
        "--language", type=_language, metavar="CODE", help="a hint such as ru or de; never required"
    )
    model = parser.add_argument_group("model")
    model.add_argument("--model", help=MODEL_HELP)
    model.add_argument(
        "--scope", choices=["sentence", "document"], help="what one tree covers (default: sentence)"
    )
    model.add_argument(
        "--min-score",
        type=_score,
        metavar="P",
        help="with --scope document, leave out weaker links between sentences",
    )
    model.add_argument("--no-parse", action="store_true", help="find EDUs only")
    model.add_argument("--no-rerank", action="store_true", help="take the base models' first choice")
    model.add_argument("--labels", choices=["fine", "coarse"], default="fine", help="default: fine")
    model.add_argument("--num-candidates", type=count, metavar="K", help="candidates to rerank")
    model.add_argument("--top-k", type=count, metavar="K", help="trees to list for a sentence, in JSON")
    add_runtime_arguments(model)
    model.add_argument("--dtype", choices=["float32", "bfloat16", "float16"])
    model.add_argument("--batch-size", type=count, metavar="N", help="the most sequences in a forward pass")


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    if args.text is not None and args.inputs:
        raise ValueError("give either --text or files, not both")
    if args.text is None and not args.inputs and sys.stdin.isatty():
        raise ValueError('nothing to parse; try: lmgc parse --text "We left because it rained."')
    args.inputs = expand_wildcards(args.inputs)
    destination = Destination(args, args.inputs or ([] if args.text is not None else ["-"]), Failures())
    _check_together(args, destination.format)
    parser = BatchParser(args.model, args.device, _pipeline_options(args, destination.format))
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        return _parse_all(args, destination, parser, parser.parse, shares=1)

    from lmgc_hf.cli.ranks import Ranks

    ranks = Ranks()
    parser.device = args.device or ranks.device()
    if not ranks.is_first:
        ranks.serve(parser.parse)
        return 0
    status = _parse_all(args, destination, parser, partial(ranks.share, parser.parse), ranks.count)
    ranks.close()
    return status


def _check_together(args: argparse.Namespace, output_format: str) -> None:
    """Refuse options that contradict each other, before any input is read or a model is loaded."""
    if args.column is None and args.id_column is not None:
        raise ValueError("--id-column needs --column")
    if (args.top_k or 1) > 1 and output_format not in ("json", "jsonl"):
        raise ValueError("only JSON holds the alternatives of --top-k; add --to json")
    if args.no_parse and output_format in TABLES:
        raise ValueError("a table has a row for each relation, and --no-parse finds none; try --to edus")
    if args.min_score is not None and args.scope != "document":
        raise ValueError("--min-score leaves out links between sentences, so it needs --scope document")
    if args.scope == "document" and args.no_parse:
        raise ValueError("--scope document builds a tree, so it does not go with --no-parse")
    if args.scope == "document" and not WRITERS[output_format].holds_trees:
        raise ValueError(f"--scope document builds a tree, which the {output_format} format cannot hold")


def _score(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")


def _language(text: str) -> str:
    try:
        return primary_language(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _pipeline_options(args: argparse.Namespace, output_format: str) -> dict[str, Any]:
    options = {
        "parse": not args.no_parse and WRITERS[output_format].holds_trees,
        "rerank": not args.no_rerank,
        "labels": args.labels,
        "layout": args.layout,
        "language": args.language,
    }
    chosen = ("num_candidates", "top_k", "quantize", "dtype", "batch_size", "revision", "scope", "min_score")
    return options | {name: getattr(args, name) for name in chosen if getattr(args, name) is not None}


def _parse_all(
    args: argparse.Namespace,
    destination: Destination,
    parser: BatchParser,
    parse: Callable[[list[Any]], list[Any]],
    shares: int,
) -> int:
    failures = destination.failures

    def requests(items: Items) -> Iterator[tuple[Item, Request] | None]:
        # Keeping a DISRPT file's marks in a DISRPT file would only copy the answers.
        resegment_tokens = destination.format in ("conllu", "tok")
        for item in items:
            if item is None:
                yield None
                continue
            try:
                yield item, make_request(item, args.resegment, resegment_tokens)
            except ValueError as error:
                failures.add(error, item.place)

    def process(items: Items) -> Results:
        for batch in _batches(requests(items), shares):
            results = parse([request.pipeline_input for _, request in batch])
            for (item, request), result in zip(batch, results, strict=True):
                if isinstance(result, ValueError):
                    failures.add(result, item.place)
                    continue
                document = request.document(result)
                document.inventory = parser.inventory
                yield item, document

    if args.text is not None:
        return destination.deliver(
            [Source(Path(), "text", TEXT)], [Item(args.text, "--text", "text")], process
        )
    usual = (*TEXT_SUFFIXES, *READABLE) if args.column is None else TABLES
    suffixes = {None: usual, TEXT: TEXT_SUFFIXES}.get(args.input_format)
    format_name = args.input_format or (args.column and "csv")
    sources = find_sources(
        args.inputs or ["-"], suffixes or [args.input_format], destination.is_result, failures, format_name
    )
    return destination.deliver(sources, read_items(sources, args, failures), process)


def _batches(
    requests: Iterable[tuple[Item, Request] | None], shares: int
) -> Iterator[list[tuple[Item, Request]]]:
    """A batch ends when it is full, and at each pause in the input."""
    batch, size = [], 0
    for entry in chain(requests, [None]):
        if entry:
            batch.append(entry)
            size += entry[1].size
        is_full = len(batch) >= _BATCH_DOCUMENTS * shares
        is_long = size >= _BATCH_CHARACTERS * shares and len(batch) % shares == 0
        if batch and (entry is None or is_full or is_long):
            yield batch
            batch, size = [], 0
