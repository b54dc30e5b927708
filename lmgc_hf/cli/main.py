"""The entry point of ``lmgc``: picks the subcommand and turns errors into one line."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence

from lmgc_hf import __version__
from lmgc_hf.cli import compare, convert, evaluate, parse, publish, serve, train
from lmgc_hf.cli.messages import describe, say
from lmgc_hf.errors import FormatError

COMMANDS = {
    "parse": parse,
    "convert": convert,
    "compare": compare,
    "evaluate": evaluate,
    "train": train,
    "publish": publish,
    "serve": serve,
}
_EXTRA_OF = {
    **dict.fromkeys(
        ("accelerate", "datasets", "evaluate", "matplotlib", "peft", "pydantic", "sklearn", "yaml"), "train"
    ),
    **dict.fromkeys(("fastapi", "gradio", "uvicorn"), "serve"),
}
# What a shell reports for a process ended by SIGINT or SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def build_parser() -> argparse.ArgumentParser:
    """The arguments of every subcommand."""
    parser = argparse.ArgumentParser(prog="lmgc", description="RST discourse parsing.")
    parser.add_argument("--version", action="version", version=f"lmgc {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.HELP, description=module.HELP))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # As in files, on Windows too.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            status = COMMANDS[args.command].run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except ModuleNotFoundError as error:
        if not (extra := _EXTRA_OF.get((error.name or "").partition(".")[0])):
            raise
        say(f"error: `lmgc {args.command}` needs {error.name}; in a checkout, run: pip install '.[{extra}]'")
    except (ValueError, OSError) as error:
        # A folder's error lists its bad files, a line each.
        first, *details = str(error).split("\n") if isinstance(error, FormatError) else [describe(error)]
        for line in (f"error: {first}", *details):
            say(line)
    return 1
