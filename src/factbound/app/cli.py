"""The command line: finds the commands, runs one, and turns its errors into one line and a status."""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from factbound.app import commands
from factbound.app.options import FAILED, INTERRUPTED, WRONG_USAGE
from factbound.app.terminal import printable
from factbound.core.errors import FactboundError, UsageError
from factbound.runtime.memory import tune_memory


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="factbound", description="Research reports whose every sentence is checked against its source."
    )
    parser.add_argument("--version", action="version", version=f"factbound {version('factbound')}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{module.name}")
        summary = (command.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(module.name, help=summary, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(command=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="surrogateescape" if stream is sys.stdout else "replace"
            )
    tune_memory()
    arguments = build_parser().parse_args(argv)
    try:
        status = int(arguments.command(arguments))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (FactboundError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
        print(f"factbound: {printable(named or error)}", file=sys.stderr)
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
