"""Check a run folder, anyone's report, or a file of claims against their sources.

A report is checked against --docs, or against the links that it cites (--web, the default).
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.app.options import (
    DONE,
    INCOMPLETE,
    add_model_options,
    add_source_options,
    add_web_options,
    settings_from,
    web_settings,
)
from factbound.app.terminal import printable

if TYPE_CHECKING:
    from factbound.checking.results import Verification


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "target", nargs="?", type=Path, metavar="RUN|FILE", help="Markdown, HTML, Word or PDF"
    )
    parser.add_argument("--claims", type=Path, metavar="FILE", help="JSON Lines of {id, claim, evidence}")
    parser.add_argument("--out", type=Path, metavar="FILE", help="the annotated copy (default: beside FILE)")
    parser.add_argument("--json", action="store_true", help="print everything that was found as JSON")
    add_source_options(parser)
    add_model_options(parser)
    add_web_options(parser)


def run(arguments: Namespace) -> int:
    from factbound.api.verifying import verify
    from factbound.app.terminal import terminal_progress

    with terminal_progress() as listener:
        found = verify(
            arguments.target,
            claims=arguments.claims,
            docs=arguments.docs,
            library=arguments.library,
            web=arguments.web,
            out=arguments.out,
            settings=settings_from(arguments, web=web_settings(arguments)),
            listener=listener,
        )
    if arguments.json:
        print(found.model_dump_json())
    elif arguments.claims:
        for claim in found.claims:
            row = {"id": claim.id, "verdict": claim.verdict, "score": claim.score, "reason": claim.reason}
            print(json.dumps(row))
        print(found.summary, file=sys.stderr)
    else:
        for line in _lines(found):
            print(printable(line))
    return DONE if found.ok else INCOMPLETE


def _lines(found: "Verification") -> list[str]:
    lines = [f"{problem.where}: {problem.reason}" for problem in found.problems]
    for claim in (*found.refused, *found.unchecked):
        lines += [f"{claim.verdict} ({claim.id}): {claim.text}", f"    {claim.reason}"]
    lines += [f"not read: {unread.location}: {unread.cause}" for unread in found.unread]
    lines += [found.summary]
    if found.annotated:
        lines.append(f"annotated copy: {found.annotated}")
    elif not found.problems:
        lines.append("The report, its figures and its sources are as the run left them.")
    return lines
