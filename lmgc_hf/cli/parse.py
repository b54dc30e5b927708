"""``lmgc parse``: text or annotated files in, discourse trees out."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from lmgc_hf.cli.inputs import Item, Items, Source, add_input_arguments
from lmgc_hf.cli.messages import say
from lmgc_hf.cli.options import MODEL_HELP, add_runtime_arguments, checked_by, count
from lmgc_hf.cli.outputs import Destination, add_output_arguments
from lmgc_hf.document import Document
from lmgc_hf.errors import CheckpointError
from lmgc_hf.formats.registry import READABLE, WRITERS
from lmgc_hf.formats.tables import TABLES
from lmgc_hf.inputs.files import FORMATS, FileReader
from lmgc_hf.inputs.values import read_document
from lmgc_hf.text.blocks import LAYOUTS
from lmgc_hf.text.languages import primary_language

HELP = "Parse text, or annotated files, into discourse trees."

# Enough for the pipeline to fill its length-sorted batches, and little enough to keep memory flat.
_BATCH_DOCUMENTS = 64
_BATCH_CHARACTERS = 50_000
_DISRPT = ("conllu", "tok")
# The last is for a text whose language needs a model that is out of reach.
_REFUSALS = ValueError, TypeError, CheckpointError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("inputs", nargs="*", metavar="FILE|DIR|-", help="default: standard input")
    parser.add_argument("--text", help="parse this text instead")
    add_input_arguments(parser, FORMATS)
    parser.add_argument(
        "--column", metavar="NAME", help="parse this column of a CSV, TSV or xlsx file, a row a document"
    )
    parser.add_argument("--id-column", metavar="NAME", help="default: id, or else the row's number")
    add_output_arguments(parser)
    parser.add_argument("--resegment", action="store_true", help="ignore the EDUs of annotated files")
    parser.add_argument(
        "--keep",
        choices=["all", "none"],
        help="which relations of annotated files to parse around (default: the checked ones)",
    )
    parser.add_argument(
        "--layout",
        choices=LAYOUTS,
        default="auto",
        help="how to find headings, lists and the like (default: auto)",
    )
    parser.add_argument(
        "--language",
        type=checked_by(primary_language),
        metavar="CODE",
        help="a hint such as ru or de; never required",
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
    model.add_argument("--signals", action="store_true", help="mark the words that signal each relation")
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
    destination = Destination(args, args.inputs or ["-"])
    _check_together(args, destination.format)
    parser = _BatchParser(args.model, args.device, _pipeline_options(args, destination.format))
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        return _parse_all(args, destination, parser.parse, shares=1)

    from lmgc_hf.cli.ranks import Ranks

    ranks = Ranks()
    parser.device = args.device or ranks.device()
    if not ranks.is_first:
        ranks.serve(parser.parse)
        return 0
    status = _parse_all(args, destination, partial(ranks.share, parser.parse), ranks.count)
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
    writer = WRITERS[output_format]
    if args.signals and (args.no_parse or not (writer.holds_signals or writer.is_view)):
        raise ValueError(
            "--signals needs relations, and a format that holds signals, such as rs4, json or csv"
        )
    if args.keep == "all" and (args.resegment or args.no_parse):
        raise ValueError(
            "--keep all keeps EDUs and trees, so it goes with neither --resegment nor --no-parse"
        )
    if args.keep == "all" and not writer.holds_trees:
        raise ValueError(f"--keep all keeps trees, which the {output_format} format cannot hold")
    if args.min_score is not None and args.scope != "document" and (args.scope or args.keep != "all"):
        raise ValueError("--min-score leaves out links between sentences, so it needs --scope document")
    if args.scope == "document" and args.no_parse:
        raise ValueError("--scope document builds a tree, so it does not go with --no-parse")
    if args.scope == "document" and not writer.holds_trees:
        raise ValueError(f"--scope document builds a tree, which the {output_format} format cannot hold")


def _score(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")


def _pipeline_options(args: argparse.Namespace, output_format: str) -> dict[str, Any]:
    options = {
        "parse": not args.no_parse and WRITERS[output_format].holds_trees,
        "rerank": not args.no_rerank,
        "labels": args.labels,
        "layout": args.layout,
        "language": args.language,
        "keep": args.keep,
        "signals": args.signals,
    }
    chosen = ("num_candidates", "top_k", "quantize", "dtype", "batch_size", "revision", "scope", "min_score")
    return options | {name: getattr(args, name) for name in chosen if getattr(args, name) is not None}


@dataclass
class _BatchParser:
    """The pipeline, loaded on first need, with one bad input failing alone."""

    model: str | None
    device: str | None
    options: dict[str, Any]
    _pipeline: Any = None

    def parse(self, items: list[Item]) -> list[Document | ValueError]:
        """Each item's parse, or else why the pipeline refused it."""
        if self._pipeline is None:
            self._load()
        for item in items:
            if doubt := self._pipeline.language_warning(item.document.text, self.options["language"]):
                say(f"warning: {item.id or item.place}: {doubt}")
        try:
            return self._pipeline.parse([item.document for item in items], warn=False)
        except _REFUSALS:
            return [self._parse_one(item.document) for item in items]

    def _parse_one(self, document: Document) -> Document | ValueError:
        try:
            return self._pipeline.parse(document, warn=False)
        except _REFUSALS as error:
            return ValueError(str(error))

    def _load(self) -> None:
        from lmgc_hf.pipelines.pipeline import load_pipeline

        try:
            self._pipeline = load_pipeline(self.model, device=self.device, **self.options)
        except (RuntimeError, AssertionError) as error:  # How torch refuses a device.
            if self.device is None:
                raise
            raise ValueError(f"cannot load the model on the device {self.device!r}: {error}") from error
        self._pipeline([])  # Options that the model cannot follow fail here, and not for each input.


def _parse_all(
    args: argparse.Namespace,
    destination: Destination,
    parse: Callable[[list[Item]], list[Document | ValueError]],
    shares: int,
) -> int:
    def process(items: Items) -> Items:
        for batch in _batches(items, shares):
            for item, result in zip(batch, parse(batch), strict=True):
                if isinstance(result, ValueError):
                    destination.failures.add(result, item.place)
                else:
                    yield replace(item, document=result)

    if args.text is not None:
        item = Item(read_document(args.text), "--text", "text")
        return destination.deliver([Source(Path(), "text")], [item], process)
    # Keeping a DISRPT file's marks in a DISRPT file would only copy the answers.
    resegment = READABLE if args.resegment else _DISRPT if destination.format in _DISRPT else ()
    reader = FileReader(args.input_format, args.column, args.id_column, resegment=resegment)
    return destination.deliver_files(reader, args.encoding, process)


def _batches(items: Items, shares: int) -> Iterator[list[Item]]:
    """A batch ends when it is full, and at each pause in the input."""
    batch, size = [], 0
    for item in chain(items, [None]):
        if item:
            batch.append(item)
            size += len(item.document.text)
        is_full = len(batch) >= _BATCH_DOCUMENTS * shares
        is_long = size >= _BATCH_CHARACTERS * shares and len(batch) % shares == 0
        if batch and (item is None or is_full or is_long):
            yield batch
            batch, size = [], 0
