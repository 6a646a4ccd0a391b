"""Research a question and write a checked, illustrated report."""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import factbound
from factbound.app.options import DONE, INCOMPLETE, add_research_options, settings_from, sources_from
from factbound.app.terminal import announce, terminal_progress
from factbound.core.errors import OutageError, UsageError

HOOKS = ["section", "image", "overall", "html_generate", "html_refine", "render"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("question")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: under ./reports)")
    parser.add_argument(
        "--depth", type=str.lower, choices=["quick", "standard", "deep"], help="(default: standard)"
    )
    parser.add_argument(
        "--image", type=Path, action="append", default=[], metavar="FILE", help="start from it"
    )
    parser.add_argument("--language", metavar="CODE", help="of the report (default: the question's)")
    parser.add_argument(
        "--words", type=int, metavar="N", help="about so long (default: as the question needs)"
    )
    parser.add_argument("--instructions", metavar="TEXT", help="on audience, form and focus")
    parser.add_argument("--skip-hook", action="append", choices=HOOKS, metavar="NAME", help=", ".join(HOOKS))
    review = parser.add_mutually_exclusive_group()
    review.add_argument(
        "--write-plan", type=Path, metavar="FILE", help="write the plan for editing, and stop"
    )
    review.add_argument("--plan", type=Path, metavar="FILE", help="research this plan")
    add_research_options(parser)


def run(arguments: Namespace) -> int:
    chosen = {"depth": arguments.depth, "language": arguments.language, "skip_hooks": arguments.skip_hook}
    chosen |= {"words": arguments.words, "instructions": arguments.instructions}
    given = {
        **sources_from(arguments),
        "images": arguments.image,
        "settings": settings_from(arguments, report=chosen),
    }
    if not (target := arguments.write_plan):
        with _run_folder(arguments.out, arguments.question) as folder, terminal_progress() as listener:
            finished = factbound.report(
                arguments.question, out=folder, plan=arguments.plan, listener=listener, **given
            )
        return announce(finished)
    if target.exists():
        raise UsageError(f"{target} exists. Name another file for the plan.")
    with terminal_progress() as listener:
        outline = factbound.plan(arguments.question, listener=listener, **given)
    if not outline.sections:
        print("The sources do not answer this question.", file=sys.stderr)
        return INCOMPLETE
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(outline.model_dump_json(indent=2), "utf-8")
    print(target)
    return DONE


@contextmanager
def _run_folder(out: Path | None, question: str) -> Iterator[Path]:
    """The run's folder. If the run stops, this prints how to resume it."""
    from factbound.api.reporting import REPORTS
    from factbound.api.requests import clean_question
    from factbound.runtime.run_folder import REQUEST, new_folder

    folder = out or new_folder(REPORTS, clean_question(question))
    try:
        yield folder
    except (KeyboardInterrupt, OutageError):
        if (folder / REQUEST).exists():
            print(f"Stopped. Continue with: factbound resume {shlex.quote(str(folder))}", file=sys.stderr)
        raise
    finally:
        if not out:
            with suppress(OSError):  # it goes only if nothing was written
                os.removedirs(folder)
