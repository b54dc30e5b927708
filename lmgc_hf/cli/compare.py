"""``lmgc compare``: a parser against gold, or two annotators against each other."""

import argparse
import json
from pathlib import Path

from lmgc_hf.cli.protection import OutputFiles, add_overwrite_argument
from lmgc_hf.formats.recognition import suffix_format
from lmgc_hf.scoring.agreement import Labels, agreement
from lmgc_hf.scoring.pairs import pair_up
from lmgc_hf.scoring.views import comparison_page, comparison_text

HELP = "Compare two annotations of the same texts."
_VIEWS = ("text", "json", "html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("a", metavar="A", type=Path, help="an annotated file, or a folder of them")
    parser.add_argument("b", metavar="B", type=Path, help="another annotation, in any readable format")
    parser.add_argument("--labels", choices=["fine", "coarse"], default="fine", help="default: fine")
    parser.add_argument("--encoding", help="of the files (default: Unicode)")
    parser.add_argument("--to", choices=_VIEWS, help="default: by the suffix of --output, else text")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    output = None if args.output in (None, "-") else Path(args.output)
    files = OutputFiles(args.overwrite)
    files.check([output] if output else [])
    pairs, unpaired = pair_up(args.a, args.b, args.encoding)
    labels = Labels.of(pairs, args.labels)
    result = agreement(pairs, labels, unpaired)
    match args.to or suffix_format(output or ""):
        case "json":
            text = json.dumps(result, indent=2) + "\n"
        case "html":
            text = comparison_page(result, pairs, labels)
        case _:
            text = comparison_text(result)
    if output:
        files.write(output, [text])
    else:
        print(text, end="")
    return 0
