"""A finished report, told on the command line."""

import sys
from typing import TYPE_CHECKING

from factbound.app.options import DONE, INCOMPLETE
from factbound.app.terminal import printable

if TYPE_CHECKING:
    from factbound.api.results import FinishedReport

UNREAD_SHOWN = 10


def announce(report: "FinishedReport") -> int:
    """The page's path goes to standard output, the rest to standard error. Gives the exit status."""
    if report.status == "no_evidence":
        lines = ["The sources do not answer this question. Searched:", *(f"  {q}" for q in report.searched)]
    else:
        cited = sum(bool(claim.evidence) for claim in report.claims)
        visuals = len(report.figures) + len(report.tables)
        lines = [
            f"{report.status.capitalize()}: {len(report.sections)} sections, {cited} cited claims, "
            f"{visuals} visuals, {len(report.sources)} sources, {report.usage.seconds:.1f} s.",
            *(f"  Gap: {gap}" for gap in report.gaps),
        ]
    lines += [f"  Not read: {unread.location}: {unread.cause}" for unread in report.unread[:UNREAD_SHOWN]]
    if len(report.unread) > UNREAD_SHOWN:
        lines.append(f"  The report lists {len(report.unread) - UNREAD_SHOWN} more that were not read.")
    for line in lines:
        print(printable(line), file=sys.stderr)
    print(report.html)
    return DONE if report.status == "complete" else INCOMPLETE
