"""Finish a run that stopped, repeating no finished call.

It runs as it was started. Options override that: raise a cap, or name sources that have moved.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from factbound.app.options import (
    add_model_options,
    add_source_options,
    add_web_options,
    changes_from,
    settings_from,
    web_settings,
)
from factbound.app.terminal import announce


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, help="the run folder")
    add_source_options(parser)
    add_model_options(parser)
    add_web_options(parser)


def run(arguments: Namespace) -> int:
    from factbound.api.reporting import resume
    from factbound.app.terminal import terminal_progress

    with terminal_progress() as listener:
        finished = resume(
            arguments.run,
            docs=arguments.docs,
            library=arguments.library,
            web=arguments.web,
            settings=settings_from(arguments),
            changes=changes_from(arguments) | {"web": web_settings(arguments)},
            listener=listener,
        )
    return announce(finished)
