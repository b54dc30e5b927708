"""``lmgc compare``: a parser against gold, or two annotators against each other."""

import argparse
import json
import sys
from pathlib import Path

from lmgc_hf.comparison.agreement import agreement, label_classes
from lmgc_hf.comparison.pairs import pair_up
from lmgc_hf.comparison.views import comparison_page, comparison_text
from lmgc_hf.documents.formats.recognition import suffix_format
from lmgc_hf.files import write_atomically

HELP = "Compare two annotations of the same texts."
_VIEWS = ("text", "json", "html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("a", metavar="A", type=Path, help="an annotated file, or a folder of them")
    parser.add_argument("b", metavar="B", type=Path, help="another annotation, in any readable format")
    parser.add_argument("--labels", choices=["fine", "coarse"], default="fine", help="default: fine")
    parser.add_argument("--encoding", help="of the files (default: Unicode, or else a guess)")
    parser.add_argument("--to", choices=_VIEWS, help="default: by the suffix of --output, else text")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--overwrite", action="store_true", help="let --output replace a file among the inputs"
    )


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    output = None if args.output in (None, "-") else Path(args.output)
    among_inputs = output and any(
        output.resolve().is_relative_to(side.resolve()) for side in (args.a, args.b)
    )
    if output and among_inputs and output.exists() and not args.overwrite:
        raise ValueError(f"{output} is among the inputs; choose another --output, or add --overwrite")
    pairs, unpaired = pair_up(args.a, args.b, args.encoding)
    classes = label_classes(pairs, args.labels)
    result = agreement(pairs, classes, unpaired)
    match args.to or suffix_format(output or ""):
        case "json":
            text = json.dumps(result, indent=2) + "\n"
        case "html":
            text = comparison_page(result, pairs, classes)
        case _:
            text = comparison_text(result)
    if output:
        write_atomically(output, text)
    else:
        sys.stdout.buffer.write(text.encode())
    return 0
