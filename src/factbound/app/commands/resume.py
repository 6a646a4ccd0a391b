"""Finish a run that stopped, repeating no finished call.

It runs as it was started. Options override that: raise a cap, or name sources that have moved.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from factbound.app.options import add_research_options, changes_from, settings_from, sources_from
from factbound.app.terminal import announce, terminal_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, help="the run folder")
    add_research_options(parser)


def run(arguments: Namespace) -> int:
    with terminal_progress() as listener:
        from factbound.api.reporting import resume

        finished = resume(
            arguments.run,
            settings=settings_from(arguments),
            changes=changes_from(arguments),
            listener=listener,
            **sources_from(arguments),
        )
    return announce(finished)
