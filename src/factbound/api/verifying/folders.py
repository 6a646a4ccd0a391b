"""A run folder: its report.json against its sources, and its two pages against report.json."""

import re
from collections.abc import Iterator
from pathlib import Path

from factbound.checking.results import Problem, Verification
from factbound.checking.runs import verify_run
from factbound.checking.wording import shortened
from factbound.core.errors import UsageError
from factbound.core.report import Report
from factbound.render.markdown import escape
from factbound.render.page import shown_claims
from factbound.render.text import one_line
from factbound.runtime.run_folder import REPORT, REQUEST, load_report


def verify_folder(folder: Path) -> Verification:
    if not (folder / REPORT).exists() and not (folder / REQUEST).exists():
        raise UsageError(f"{folder} is no run folder: it has no {REPORT}. To check a report, name its file.")
    report = load_report(folder)
    verification = verify_run(report, folder)
    changed = {problem.where for problem in verification.problems}
    for name in ("report.html", "report.md"):
        if name in changed and (folder / name).is_file():
            verification.problems += _edits(name, (folder / name).read_text("utf-8", "replace"), report)
    return verification


def _edits(name: str, page: str, report: Report) -> Iterator[Problem]:
    """Which sentences of a changed page are no longer the ones that were checked."""
    placed = {name for section in report.sections for part in section.parts for name in part.ids}
    shown = shown_claims(page) if name.endswith(".html") else None
    letters = _letters(page) if shown is None else ""
    for claim in [*report.summary, *(claim for claim in report.claims if claim.id in placed)]:
        if shown is None:
            same = _letters(escape(one_line(claim.text))) in letters
        else:
            same = _letters(shown.get(claim.id, "")) == _letters(one_line(claim.text))
        if not same:
            yield Problem(where=name, reason=f'no longer says "{shortened(claim.text)}" (claim {claim.id})')


def _letters(text: str) -> str:
    return re.sub(r"[\s\\]", "", text)
