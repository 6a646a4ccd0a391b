"""Check a run folder, anyone's report, or a file of claims against their sources.

A report is checked against --docs, or against the links that it cites (--web, the default).
"""

import json
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.app.options import DONE, INCOMPLETE, add_research_options, settings_from, sources_from
from factbound.app.terminal import printable, terminal_progress

if TYPE_CHECKING:
    from factbound.checking.results import Verification
    from factbound.core.claims import Evidence


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "target", nargs="?", type=Path, metavar="RUN|FILE", help="Markdown, HTML, Word or PDF"
    )
    parser.add_argument("--claims", type=Path, metavar="FILE", help="JSON Lines of {id, claim, evidence}")
    parser.add_argument("--out", type=Path, metavar="FILE", help="the annotated copy (default: beside FILE)")
    parser.add_argument("--json", action="store_true", help="print everything that was found as JSON")
    add_research_options(parser)


def run(arguments: Namespace) -> int:
    with terminal_progress() as listener:
        from factbound.api.verifying import verify

        found = verify(
            arguments.target,
            claims=arguments.claims,
            out=arguments.out,
            settings=settings_from(arguments),
            listener=listener,
            **sources_from(arguments),
        )
    if arguments.json:
        print(found.model_dump_json())
    elif arguments.claims:
        for claim in found.claims:
            row = {"id": claim.id, "verdict": claim.verdict, "score": claim.score, "reason": claim.reason}
            print(json.dumps(row | ({"correction": claim.correction} if claim.correction else {})))
        print(found.summary, file=sys.stderr)
    else:
        for line in _lines(found):
            print(printable(line))
    return DONE if found.ok else INCOMPLETE


def _lines(found: "Verification") -> Iterator[str]:
    yield from (f"not read: {unread.location}: {unread.cause}" for unread in found.unread)
    yield from (f"note: {note}" for note in found.notes)
    yield from (f"{problem.where}: {problem.reason}" for problem in found.problems)
    for claim in (*found.refused, *found.unchecked):
        yield f"{claim.verdict} ({claim.id}): {claim.text}"
        yield f"    {claim.reason}"
        yield from (f"    source: {_passage(each, found)}" for each in claim.evidence[:1])
        yield from (f"    stated in: {_passage(each, found)}" for each in claim.found_in[:1])
        if claim.correction:
            yield f"    write: {claim.correction}"
    for claim in found.disputed:
        yield f"disputed ({claim.id}): {claim.text}"
        yield from (f"    for: {_passage(each, found)}" for each in claim.evidence[:1])
        yield from (f"    against: {_passage(each, found)}" for each in claim.disputed_by)
    yield found.summary
    if found.annotated:
        yield f"annotated copy: {found.annotated}"
    elif not found.problems:
        yield "The report, its figures and its sources are as the run left them."


def _passage(evidence: "Evidence", found: "Verification") -> str:
    from factbound.render.annotated import labels_of

    place = next((each.location for each in found.sources if each.id == evidence.source), evidence.source)
    page = f", page {evidence.page}" if evidence.page else ""
    return f'{place}{page}: {labels_of(evidence)}"{textwrap.shorten(evidence.quote, 240, placeholder="…")}"'
