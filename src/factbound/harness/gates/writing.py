"""The gate after writing: a refused sentence is repaired, or else quoted, or else removed."""

from collections.abc import Sequence
from copy import copy

from factbound.checking.anaphora import leans_on_previous, needs_antecedent, points_elsewhere
from factbound.core.claims import Verdict
from factbound.harness.blocks import Draft, Edit, Sentence, is_too_thin
from factbound.harness.context import RunContext
from factbound.harness.gates.sentences import judge
from factbound.harness.roles import Team
from factbound.harness.strategies.extractive.quotable import is_quotable

STAGE = "writing"
PASSING_HEADINGS = (Verdict.FRAMING, Verdict.SUPPORTED, Verdict.ANALYSIS)


async def pass_writing(context: RunContext, team: Team, draft: Draft, feedback: Sequence[str] = ()) -> None:
    """`feedback` is what else the editor should mend, along with the refused sentences."""
    await judge(context, draft, only_new=True)
    for _ in range(context.effort.rounds):
        refused = [sentence for sentence in draft if sentence.verdict.refused]
        if not team.editor or not (refused or feedback):
            break
        edits = await context.attempt(STAGE, draft.id, team.editor.repair(draft, refused, feedback))
        if not edits:
            break
        await apply_edits(context, [draft], edits, STAGE)
        feedback = ()
    await settle(context, draft, STAGE)


async def apply_edits(
    context: RunContext, drafts: Sequence[Draft], edits: Sequence[Edit], stage: str
) -> None:
    """Changed text is checked again, and an edit never costs a sentence that had passed."""
    made = [(draft, *change) for draft in drafts for change in _make(context, draft, edits, stage)]
    await judge(context, *drafts)
    for draft, sentence, earlier in made if context.settings.gates else []:
        reason = sentence.judgement.reason if sentence.judgement else ""
        if not sentence.verdict.refused and sentence.verdict is not Verdict.UNCHECKED:
            if earlier and earlier.judgement and earlier.verdict.refused:
                context.note(
                    stage, "repaired", draft.id, earlier.claim, earlier.judgement.reason, sentence.claim
                )
        elif earlier is None:
            context.note(stage, "removed", draft.id, sentence.claim, reason)
            draft.remove(sentence)
        elif not earlier.verdict.refused or sentence.verdict is Verdict.UNCHECKED:
            context.note(stage, "rejected", draft.id, sentence.claim, reason)
            sentence.become(earlier)


def _make(
    context: RunContext, draft: Draft, edits: Sequence[Edit], stage: str
) -> list[tuple[Sentence, Sentence | None]]:
    """Each new sentence, with the one that it replaced."""
    made: dict[Sentence, Sentence | None] = {}
    present = set(draft)
    own = [edit for edit in edits if edit.target in present]
    for edit in reversed(own):
        if edit.action == "insert_after" and edit.sentence:
            sentences = draft.paragraph_of(edit.target).sentences
            sentences.insert(sentences.index(edit.target) + 1, edit.sentence)
            made[edit.sentence] = None
    for edit in own:
        target = edit.target
        if target.removed or target in made:
            continue
        if edit.action == "delete":
            if target.judgement and target.verdict.refused:
                context.note(stage, "removed", draft.id, target.claim, target.judgement.reason)
            draft.remove(target)
        elif edit.action == "replace" and edit.sentence:
            made[target] = copy(target)
            target.become(edit.sentence)
    return list(made.items())


async def settle(context: RunContext, draft: Draft, stage: str) -> None:
    """Afterwards no sentence of the draft is refused."""
    await judge(context, draft)
    if context.settings.gates and _remove_stranded_quotations(context, draft, stage):
        await judge(context, draft)
    await _clear_refused(context, draft, stage)
    while _remove_remnants(context, draft, stage):
        await judge(context, draft)
        await _clear_refused(context, draft, stage)
    await _settle_heading(context, draft, stage)


async def _clear_refused(context: RunContext, draft: Draft, stage: str) -> None:
    while refused := next((sentence for sentence in draft if sentence.verdict.refused), None):
        reason = refused.judgement.reason if refused.judgement else ""
        if quotation := _source_words(draft, refused):
            context.note(stage, "quoted", draft.id, refused.claim, reason, quotation.text)
            refused.become(quotation)
        else:
            remove_with_dependants(context, draft, refused, stage, reason)
        if not any(sentence.verdict.refused for sentence in draft):
            await judge(context, draft)


async def _settle_heading(context: RunContext, draft: Draft, stage: str) -> None:
    while context.settings.gates and (heading := draft.heading) and heading.verdict not in PASSING_HEADINGS:
        spare, draft.spare_heading = draft.spare_heading, ""
        draft.heading = Sentence(spare, kind="framing") if spare and spare != heading.text else None
        reason = heading.judgement.reason if heading.judgement else ""
        context.note(stage, "rejected", draft.id, heading.text, reason)
        await judge(context, draft)


def _remove_remnants(context: RunContext, draft: Draft, stage: str) -> bool:
    """A table with too many holes, and a subheading or a lead-in that nothing follows."""
    count = len(list(draft))
    for table in filter(is_too_thin, draft.tables):
        context.note(stage, "removed", draft.id, table.text, "Too few of the table's cells are supported.")
        for cell in list(table.sentences):
            draft.remove(cell)
    following = "heading"
    for paragraph in reversed(draft.paragraphs):
        if not paragraph.sentences:
            following = "visual" if paragraph.visuals else following
            continue
        last = paragraph.sentences[-1]
        leads_in = paragraph.form == "paragraph" and last.text.endswith((":", "：")) and last.kind != "fact"
        if (paragraph.form == following == "heading") or (leads_in and following in ("heading", "paragraph")):
            context.note(stage, "removed", draft.id, last.text, "Nothing that it announces follows it.")
            draft.remove(last)
        following = paragraph.form if paragraph.sentences else following
    return len(list(draft)) < count


def _remove_stranded_quotations(context: RunContext, draft: Draft, stage: str) -> bool:
    before: Sentence | None = None
    count = len(list(draft))
    for sentence in draft.prose:
        if sentence.quoted and (reason := _why_stranded(sentence, before, by_model=bool(draft.pool))):
            context.note(stage, "removed", draft.id, sentence.claim, reason)
            draft.remove(sentence)
        else:
            before = sentence
    return len(list(draft)) < count


def _why_stranded(quotation: Sentence, before: Sentence | None, *, by_model: bool) -> str:
    """After any sentence but its own predecessor, a quoted "As a result…" says something else."""
    span, text = quotation.evidence[0], quotation.text
    if by_model and (points_elsewhere(text) or text.endswith(("?", "？"))):
        return "It makes no sense away from its source."
    antecedents = [earlier[:3] for earlier in before.evidence] if before else []
    if needs_antecedent(text) and span.place and (span.source, span.block, span.place - 1) not in antecedents:
        return "It was quoted without its antecedent."
    return ""


def remove_with_dependants(
    context: RunContext, draft: Draft, sentence: Sentence, stage: str, reason: str
) -> None:
    """A sentence that opens with "This" goes with the one before it."""
    sentences = draft.paragraph_of(sentence).sentences
    following = sentences[sentences.index(sentence) + 1 :]
    context.note(stage, "removed", draft.id, sentence.claim, reason)
    draft.remove(sentence)
    if following and not following[0].place and needs_antecedent(following[0].text):
        remove_with_dependants(
            context, draft, following[0], stage, "It leant on a sentence that was removed."
        )


def _source_words(draft: Draft, refused: Sentence) -> Sentence | None:
    """The sentence that the writer tried to restate, unless the section has its content already."""
    if refused.kind != "fact" or refused.place or any(span.text == refused.text for span in refused.spans):
        return None
    used = {span for other in draft if not other.verdict.refused for span in other.evidence}
    for span in refused.evidence:
        if span not in used and is_quotable(span) and not leans_on_previous(span.text):
            return Sentence(span.text, (span,))
    return None
