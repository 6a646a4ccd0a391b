"""What is written last, from the checked sections: the opening, the conclusion and what is unanswered."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from factbound.agent.citations import names_in, plain
from factbound.checking.judge import CHECKS
from factbound.checking.quantities import find_quantities
from factbound.checking.wording import term_set
from factbound.core.documents import Span
from factbound.core.figures import KeyFigure
from factbound.core.report import SUMMARY
from factbound.harness.blocks import Draft, DraftBlock, Edit, Sentence, SummaryDrafts
from factbound.harness.context import RunContext
from factbound.harness.evidence import Synthesis
from factbound.harness.figures import KeyFigurePick
from factbound.harness.gates import apply_edits, judge, rest_on_too, settle
from factbound.harness.markup import CitationReader, read_markdown, sentence_handles, show_drafts
from factbound.harness.plan import Plan
from factbound.harness.prompting import Handle, Prompter
from factbound.harness.writing import STAGE, Change, read_edits, revise
from factbound.render.templating import label
from factbound.retrieval.corpus import Passage

CONCLUSION = "conclusion"
SHORTEST_CONCLUSION, LONGEST_CONCLUSION = 70, 600  # words
SHOWN_REMOVALS = 15
GAP_LABELS = {"sources": "gap_not_found", "checks": "gap_rejected", "omitted": "gap_omitted"}


class Tile(BaseModel):
    cite: Handle
    value: str
    label: str


class Coverage(BaseModel):
    asked: int
    answered_by: str = ""
    lacks: str = ""
    cause: Literal["none", "sources", "checks", "omitted"] = "none"


class EndingReply(BaseModel):
    coverage: list[Coverage] = Field(default=[], max_length=12)
    edits: list[Change] = Field(default=[], max_length=10)
    conclusion: str = ""
    title: str
    answer: list[str] = Field(min_length=1, max_length=7)
    key_figures: list[Tile] = Field(default=[], max_length=4)
    table: str = ""
    figure: int = 0


async def write_ending(
    context: RunContext, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis
) -> SummaryDrafts:
    """One call writes the conclusion and the opening, accounts for what was asked, and edits the whole."""
    names, asked = sentence_handles(drafts), plan.asked or [context.question]
    pool = list(dict.fromkeys(span for sentence in names.values() for span in sentence.evidence))
    visuals = [visual for draft in drafts for visual in draft.visuals]
    words, edits_whole = _conclusion_words(context, len(drafts)), context.runs_hook("overall")
    removed = sorted(note.text for note in context.notes if note.stage == STAGE and note.action == "removed")
    values = {"synthesis": synthesis, "visuals": visuals, "asked": asked, "words": words}
    values |= {"removed": removed[:SHOWN_REMOVALS], "edits": edits_whole}
    values |= {"gaps": distinct_gaps([*synthesis.gaps, *synthesis.not_found])}
    prompter = Prompter(
        context, "writer", STAGE, "ending", values, lambda room: {"text": show_drafts(drafts, names, room)}
    )
    reply = await context.attempt(STAGE, SUMMARY, prompter.ask(EndingReply, 3000 + 4 * words))
    if not reply or not reply.coverage:
        context.note("coverage", "unreviewed", text=context.question, reason="No account of it was given.")
        context.gaps.update(synthesis.gaps)
    if not reply:
        return SummaryDrafts(Draft(SUMMARY, context.question, [], pool))
    _record_coverage(context, asked, reply.coverage, names)

    handles = CitationReader(context.language, sentences=names)
    answer = DraftBlock([sentence for each in reply.answer for sentence in handles.read(each)])
    table = [block for block in read_markdown(reply.table, handles).blocks if block.labels][:1]
    title = Sentence(plain(reply.title) or plan.title, kind="framing")
    summary = Draft(SUMMARY, context.question, [answer, *table], pool, title, plan.title)
    summary.opening = visuals[reply.figure - 1] if 0 < reply.figure <= len(visuals) else None
    closing = []
    if words and (written := read_markdown(reply.conclusion, handles)).blocks:
        heading = Sentence(written.title, kind="framing") if written.title else None
        closing.append(Draft(CONCLUSION, label(context.language, CONCLUSION), written.blocks, pool, heading))
    elif words:
        context.note(STAGE, "skipped", CONCLUSION, reason="The model wrote no conclusion.")
    edits = read_edits(reply.edits, drafts, CitationReader(context.language)) if edits_whole else []
    key_figures, _ = await CHECKS.together(
        _key_figures(context, reply.key_figures, names),
        _pass_gate(context, [summary, *closing], drafts, edits),
    )
    return SummaryDrafts(summary, closing, key_figures)


def distinct_gaps(gaps: Sequence[str]) -> list[str]:
    """The synthesis restates the researchers' gaps. Of two, the one that has all the other's terms stays."""
    terms = {frozenset(term_set(gap) or [gap]): gap for gap in gaps}
    return [gap for own, gap in terms.items() if not any(own < other for other in terms)]


def _conclusion_words(context: RunContext, sections: int) -> int:
    """A tenth of the report's, or 0. It is nearly all inference, which only a capable judge can pass."""
    words = min((context.settings.words or min(sections, 3) * 1000) // 10, LONGEST_CONCLUSION)
    return 0 if words < SHORTEST_CONCLUSION or context.checker.weak_judge else words


async def _pass_gate(
    context: RunContext, last: Sequence[Draft], sections: Sequence[Draft], edits: Sequence[Edit]
) -> None:
    """The edits to the sections and the new drafts are checked in one batch."""
    targets = dict.fromkeys(edit.target for edit in edits if edit.action == "delete")
    staying = [each for draft in sections for each in draft if each.kind == "fact" and each not in targets]
    for target in targets:
        rest_on_too(
            [*sections, *last], target, [s for s in staying if set(s.evidence) & set(target.evidence)]
        )
    await apply_edits(context, [*sections, *last], edits, "overall_refine")
    await judge(context, *last)
    if any(sentence.verdict.refused for draft in last for sentence in draft):
        store = context.store.view()
        if revision := await context.attempt(STAGE, SUMMARY, revise(context, last, store, [], {})):
            await apply_edits(
                context,
                last,
                read_edits(revision.edits, last, CitationReader(context.language, store)),
                STAGE,
                hook="section_refine",
            )
    await settle(context, last, STAGE)


def _record_coverage(
    context: RunContext, asked: Sequence[str], coverage: Sequence[Coverage], names: Mapping[str, Sentence]
) -> None:
    """Each thing asked for is answered by a checked sentence, or is a gap with its cause.

    A gap that is the sources' own leaves the report complete, unless nothing at all was answered.
    """
    accounts = {each.asked: each for each in coverage}
    answered = {
        n for n, each in accounts.items() if any(name in names for name in names_in([each.answered_by]))
    }
    for number, thing in enumerate(asked if coverage else [], 1):
        account = accounts.get(number, Coverage(asked=number))
        if number in answered and not account.lacks:
            continue
        cause = "omitted" if account.cause == "none" else account.cause
        gap = label(context.language, GAP_LABELS[cause], topic=account.lacks or thing)
        (context.gaps if cause == "sources" and answered else context.unanswered).add(gap)


async def _key_figures(
    context: RunContext, tiles: Sequence[Tile], names: Mapping[str, Sentence]
) -> list[KeyFigure]:
    """A tile names a checked sentence; its evidence is that sentence's span with the number."""
    store, picks = context.store.view(), []
    for tile in tiles:
        sentence = names.get(tile.cite.strip("[] ").lower())
        if not sentence or not sentence.evidence:
            reason = "It cites no supported sentence."
            context.note("visuals", "removed", SUMMARY, f"{tile.label}: {tile.value}", reason)
            continue
        for each in sentence.evidence:
            store.add(Passage((await context.document(each.source)).source, (each,), each.text))
        # A tile shows the bare quantity, so a rate's "per hour" goes with its label.
        rate = re.search(r" per .+", tile.value)
        caption = f"{tile.label},{rate.group()}" if rate and " per " not in tile.label else tile.label
        handle = store.handle(_stating(tile.value, sentence.evidence))
        picks.append(KeyFigurePick(label=caption, handle=handle, value=tile.value, sentence=sentence.claim))
    figures, notes = await context.figures.key_figures(picks, store)
    context.notes += notes
    return figures


def _stating(value: str, spans: Sequence[Span]) -> Span:
    """The span with most of the value's numbers, in digits or in words."""
    wanted = {quantity.value for quantity in find_quantities(value)}
    return max(spans, key=lambda span: len(wanted & {each.value for each in find_quantities(span.shown)}))
