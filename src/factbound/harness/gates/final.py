"""The last gate: on the whole report, and then on exactly what the reader will see."""

import asyncio
from collections.abc import Sequence

from factbound.checking.figures import check_visuals
from factbound.core.errors import FactboundError
from factbound.core.report import SUMMARY, Report
from factbound.harness.gates.writing import settle
from factbound.harness.work import Draft, Sentence
from factbound.harness.workshop import Workshop
from factbound.ranking.terms import terms
from factbound.render.page import shown_claims
from factbound.render.text import printable

STAGE = "final"
MIN_TERMS = 4


async def pass_final(workshop: Workshop, drafts: Sequence[Draft]) -> None:
    """No repeats, and every sentence judged as it now stands, on premises that still stand."""
    _remove_repeats(workshop, drafts)
    # A removal in one draft can undo an analysis in another.
    size = None
    while size != (size := sum(len(list(draft)) for draft in drafts)):
        await asyncio.gather(*(settle(workshop, draft, STAGE) for draft in drafts))


def _remove_repeats(workshop: Workshop, drafts: Sequence[Draft]) -> None:
    """Across the report, the same words; within a section, also words that add nothing."""
    by_letters: dict[str, Sentence] = {}
    for draft in sorted(drafts, key=lambda draft: draft.id != SUMMARY):
        said: dict[Sentence, frozenset[str]] = {}
        for sentence in list(draft):
            words = frozenset(terms(sentence.text, workshop.language))
            earlier = by_letters.get(letters := "".join(filter(str.isalnum, sentence.text.casefold())))
            if not earlier and sentence.kind == "fact" and not sentence.quoted and len(words) >= MIN_TERMS:
                earlier = next((other for other, theirs in said.items() if words <= theirs), None)
            if earlier:
                workshop.note(STAGE, "removed", draft.id, sentence.text, "It repeats an earlier sentence.")
                draft.remove(sentence)
                _rest_on_instead(drafts, sentence, earlier)
            else:
                by_letters[letters], said[sentence] = sentence, words


def _rest_on_instead(drafts: Sequence[Draft], removed: Sentence, kept: Sentence) -> None:
    for sentence in (sentence for draft in drafts for sentence in draft if removed in sentence.premises):
        sentence.premises = sentence.rests_on = tuple(kept if p is removed else p for p in sentence.premises)


def drop_unsound_visuals(workshop: Workshop, report: Report) -> None:
    for problem in check_visuals(report, workshop.documents):
        workshop.note(STAGE, "removed", text=problem.id, reason=problem.reason)
        report.figures = [figure for figure in report.figures if figure.id != problem.id]
        report.tables = [table for table in report.tables if table.id != problem.id]
        report.claims = [claim for claim in report.claims if not claim.id.startswith(f"{problem.id}-")]
        for section in report.sections:
            section.parts = [part for part in section.parts if part.ids != [problem.id]]


def require_page_shows_checked_text(report: Report, page: str) -> None:
    checked = {
        claim.id: printable(claim.text).split() for claim in report.claims if not claim.verdict.refused
    }
    shown = {name: text.split() for name, text in shown_claims(page).items()}
    placed = {claim.id for claim in report.summary} | {
        name
        for s in report.sections
        for part in s.parts
        if part.kind in ("paragraph", "list")
        for name in part.ids
    }
    if wrong := sorted(
        name for name in {*shown, *placed} if name not in checked or shown.get(name) != checked[name]
    ):
        raise FactboundError(f"The page does not show the text that was checked, at {', '.join(wrong)}.")
