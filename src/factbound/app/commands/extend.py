"""Add a section to a finished report, under the same gates.

It searches the run's stored sources, and those that the run was started with if they are still there.
If it fails, the run stays as it was.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from factbound.app.options import INCOMPLETE, add_research_options, changes_from, settings_from, sources_from
from factbound.app.terminal import announce, terminal_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the run folder")
    parser.add_argument("topic", nargs="+", metavar="TOPIC", help="what the section is about")
    parser.add_argument("--stored-only", action="store_true", help="search only the run's stored sources")
    add_research_options(parser)


def run(arguments: Namespace) -> int:
    with terminal_progress() as listener:
        from factbound.api.follow_up import extend
        from factbound.harness.extension import NothingToAddError
        from factbound.runtime.events import Event

        try:
            finished = extend(
                arguments.run,
                " ".join(arguments.topic),
                stored_only=arguments.stored_only,
                settings=settings_from(arguments),
                changes=changes_from(arguments),
                listener=listener,
                **sources_from(arguments),
            )
        except NothingToAddError as nothing:
            listener(Event(kind="notice", message=str(nothing)))
            return INCOMPLETE
    return announce(finished)
