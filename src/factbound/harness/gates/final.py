"""The last gate: on the whole report, and then on exactly what the reader will see."""

from collections.abc import Sequence

from factbound.checking.anaphora import may_lean_on_previous
from factbound.checking.figures import check_visuals
from factbound.core.errors import FactboundError
from factbound.core.report import SUMMARY, Report
from factbound.harness.blocks import Draft, Sentence
from factbound.harness.context import RunContext
from factbound.harness.gates.sentences import judge
from factbound.harness.gates.writing import remove_with_dependants, settle
from factbound.reading.terms import terms
from factbound.render.page import shown_claims
from factbound.render.text import printable

STAGE = "final"
NEW_WORDS = 0.2  # the share that a repeat may have


async def pass_final(context: RunContext, drafts: Sequence[Draft]) -> None:
    """No repeats, and every sentence judged as it now stands, on premises that still stand."""
    _remove_repeats(context, drafts)
    # A removal in one draft can undo an analysis in another.
    size = None
    while size != (size := sum(len(list(draft)) for draft in drafts)):
        await judge(context, *drafts)
        for draft in drafts:
            await settle(context, draft, STAGE)


def _remove_repeats(context: RunContext, drafts: Sequence[Draft]) -> None:
    """The answer and the conclusion may restate the sections, but not in the same words."""
    by_letters: dict[str, Sentence] = {}
    in_sections: dict[Sentence, frozenset[str]] = {}
    for draft in sorted(drafts, key=lambda draft: draft.id != SUMMARY):
        said = in_sections if draft.store else {}
        for sentence in draft.prose:
            words = frozenset(terms(sentence.text, context.language))
            letters = "".join(filter(str.isalnum, sentence.text.casefold()))
            restated = (other for other, theirs in said.items() if _restates(sentence, words, other, theirs))
            if sentence.removed:
                continue
            if earlier := by_letters.get(letters) or (
                None if _is_needed(draft, sentence) else next(restated, None)
            ):
                remove_with_dependants(context, draft, sentence, STAGE, "It repeats an earlier sentence.")
                rest_on_too(drafts, sentence, [earlier])
            else:
                by_letters[letters], said[sentence] = sentence, words


def _is_needed(draft: Draft, sentence: Sentence) -> bool:
    """A fact may be told again where an argument, or the next sentence, stands on it."""
    if draft.paragraph_of(sentence).form == "step":
        return True
    sentences = list(draft)
    following = sentences[sentences.index(sentence) + 1 :][:1]
    return any(sentence in other.premises for other in sentences) or any(
        may_lean_on_previous(other.text) and not other.quoted for other in following
    )


def _restates(sentence: Sentence, words: frozenset[str], earlier: Sentence, theirs: frozenset[str]) -> bool:
    """The same evidence in nearly the same words, with no new number."""
    new = words - theirs
    return (
        bool(sentence.evidence)
        and set(sentence.evidence) <= set(earlier.evidence)
        and len(new) <= NEW_WORDS * len(words)
        and not any(character.isdigit() for word in new for character in word)
    )


def rest_on_too(drafts: Sequence[Draft], repeat: Sentence, others: Sequence[Sentence]) -> None:
    """An argument outlives the repeat that it stood on, if the fact is still told elsewhere."""
    for sentence in (sentence for draft in drafts for sentence in draft if repeat in sentence.premises):
        sentence.premises = sentence.rests_on = (*sentence.premises, *others)


def drop_unsound_visuals(context: RunContext, report: Report) -> None:
    for problem in check_visuals(report, context.documents):
        context.note(STAGE, "removed", text=problem.id, reason=problem.reason)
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
        if part.kind not in ("figure", "table")
        for name in part.ids
    }
    if wrong := sorted(
        name for name in {*shown, *placed} if name not in checked or shown.get(name) != checked[name]
    ):
        raise FactboundError(f"The page does not show the text that was checked, at {', '.join(wrong)}.")
