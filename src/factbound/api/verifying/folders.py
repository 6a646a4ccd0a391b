"""A run folder: its report.json against its sources, and its two pages against report.json."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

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
    """Which sentences and cells of a changed page are no longer the ones that were checked."""
    sentences = _sentences(report)
    cells = {
        cell.claim: cell.text for table in report.tables for row in table.rows for cell in row if cell.claim
    }
    if name.endswith(".html"):
        shown, tabled = shown_claims(page), _letters(_cell_text(page))
        lost = {
            claim: text
            for claim, text in sentences.items()
            if _letters(shown.get(claim, "")) != _letters(text)
        }
        lost |= {claim: text for claim, text in cells.items() if _letters(text) not in tabled}
    else:
        letters = _letters(page)
        lost = {
            claim: text
            for claim, text in (sentences | cells).items()
            if _letters(escape(one_line(text))) not in letters
        }
    for claim, text in lost.items():
        yield Problem(where=name, reason=f'no longer says "{shortened(text)}" (claim {claim})')


def _sentences(report: Report) -> dict[str, str]:
    """The running text with its subheadings and lists, by id."""
    visuals = (*(f"{each.id}-" for each in report.tables), *(f"{each.id}-" for each in report.figures))
    ids = {name for section in report.sections for part in section.parts for name in part.ids}
    ids |= {claim.id for claim in report.summary if not claim.id.startswith(visuals)}
    return {claim.id: one_line(claim.text) for claim in report.claims if claim.id in ids}


def _cell_text(page: str) -> str:
    root = etree.fromstring(page.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    return "" if root is None else "|".join(str(cell.xpath("string()")) for cell in root.iter("td"))


def _letters(text: str) -> str:
    """Without what Markdown adds for escapes, emphasis and code."""
    return re.sub(r"[\s\\*`]", "", text).replace("&lt;", "<")
