"""``lmgc serve``: a page and an HTTP API over one loaded model."""

import argparse
import socket
import webbrowser

from lmgc_hf.cli.messages import say
from lmgc_hf.cli.options import MODEL_HELP, add_runtime_arguments, count

HELP = "Open a page for parsing texts and correcting their trees, with an HTTP API."
_LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's options."""
    parser.add_argument("--model", help=MODEL_HELP)
    add_runtime_arguments(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine reaches"
    )
    parser.add_argument("--port", type=int, default=7860, help="default: 7860; 0 takes a free one")
    parser.add_argument("--max-characters", type=count, default=100_000, metavar="N", help="default: 100000")
    parser.add_argument("--open", action="store_true", help="open the page in a browser")


def run(args: argparse.Namespace) -> int:
    """Returns the exit code."""
    from lmgc_hf.integrations.serve import build_app, serve
    from lmgc_hf.pipelines.pipeline import load_pipeline

    if not 0 <= args.port < 2**16:
        raise ValueError(f"--port must be from 0 to 65535, not {args.port}")
    bare = args.host.strip("[]")
    family, host = (socket.AF_INET6, f"[{bare}]") if ":" in bare else (socket.AF_INET, bare)
    # First, so that a port in use is reported before the model is loaded.
    with socket.create_server((bare, args.port), family=family) as listener:
        parser = load_pipeline(args.model, args.device, revision=args.revision, quantize=args.quantize)
        # Otherwise a web page could reach a local server under a name of its own.
        app = build_app(parser, args.max_characters, _LOOPBACK if host in _LOOPBACK else None)
        address = f"http://{host}:{listener.getsockname()[1]}"
        say(f"serving on {address}; Ctrl+C stops it")
        if args.open:
            webbrowser.open(address)
        serve(app, listener)
    return 0
