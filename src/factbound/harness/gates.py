"""The gate on text: every sentence is judged as it now stands, and what is refused is mended or removed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import accumulate

from factbound.checking import Judgement, Statement
from factbound.checking.anaphora import (
    leans_on_previous,
    needs_antecedent,
    points_at_visual,
    points_elsewhere,
)
from factbound.checking.context import frame_of
from factbound.checking.wording import term_set
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Span
from factbound.harness.blocks import Draft, DraftBlock, Edit, Sentence, is_too_thin
from factbound.harness.context import RunContext
from factbound.harness.excerpts import check_code, copied_formula
from factbound.render.templating import label

PASSING_HEADINGS = (Verdict.FRAMING, Verdict.SUPPORTED, Verdict.ANALYSIS)


async def judge(context: RunContext, *drafts: Draft, once: bool = False) -> None:
    """Checks what has changed since it was last checked, and then whatever rested on that.

    Before a repair `once` is enough, since what rests on a refused sentence may soon stand again.
    """
    pool = list(dict.fromkeys(span for draft in drafts for span in draft.pool))

    def stale() -> list[tuple[Sentence, Statement]]:
        statements = (each for draft in drafts for each in _statements(draft))
        return [(s, now) for s, now in statements if not _still_holds(s, now)]

    while context.settings.gates and (waiting := stale()):
        await context.load([*pool, *(span for _, statement in waiting for span in statement.cited)])
        for sentence, statement in waiting:
            sentence.judgement = _by_rule(sentence, pool, context.documents)
            sentence.checked = replace(statement, text=sentence.claim)
        if open_ones := [(sentence, now) for sentence, now in waiting if sentence.judgement is None]:
            await _check(context, open_ones, pool)
        if once:
            return


async def _check(context: RunContext, waiting: list[tuple[Sentence, Statement]], pool: list[Span]) -> None:
    statements = [statement for _, statement in waiting]
    judgements = await context.checker.check(statements, context.documents, pool=pool, stage="check")
    for (sentence, statement), judgement in zip(waiting, judgements, strict=True):
        sentence.judgement = judgement
        if sentence.kind == "analysis" and judgement.verdict is Verdict.SUPPORTED:
            # A source says as much, so it is a fact that other sentences can rest on.
            sentence.kind, sentence.checked = "fact", replace(statement, kind="fact", premises=())


def _still_holds(sentence: Sentence, now: Statement) -> bool:
    """Whether its judgement stands. What has passed is judged again only if it lost what it needed."""
    if not (then := sentence.checked):
        return False
    if (now.text, now.cited, now.kind, now.workings) != (then.text, then.cited, then.kind, then.workings):
        return False
    moved = not set(now.headings[1:]) <= set(then.headings)
    if moved or (now.context != then.context and leans_on_previous(now.text)):
        return False
    lost = set(then.premises) - set(now.premises)
    if now.kind == "framing":  # A heading rests on all that stands under it, and needs little of that.
        return not any(len(term_set(now.text) & term_set(premise)) > 1 for premise in lost)
    return now.premises == then.premises if sentence.verdict.refused else not lost


def _statements(draft: Draft) -> Iterator[tuple[Sentence, Statement]]:
    if draft.heading:
        yield draft.heading, _heading_statement(draft.heading, draft)
    before = subheading = lead_in = ""
    for block in draft.blocks:
        lead_in = lead_in if block.form in ("item", "step") else ""
        above = (subheading, block.caption.text if block.caption else lead_in)
        for sentence in block.sentences:
            if block.form == "heading" or sentence is block.caption:
                under = _behind_caption(draft, block, sentence) if block.labels else _subsection(draft, block)
                yield sentence, _heading_statement(sentence, under if any(map(_stands, under)) else draft)
                continue
            sentence.premises = _premises(draft, block, sentence) if sentence.kind == "analysis" else ()
            yield (
                sentence,
                Statement(
                    sentence.claim,
                    sentence.spans,
                    sentence.kind,
                    tuple(premise.claim for premise in sentence.premises),
                    "" if sentence.place else before,
                    workings=sentence.workings,
                    headings=(draft.name, *filter(None, above)),
                ),
            )
            before = sentence.text if block.is_prose else before
        if block.form == "heading":
            subheading = block.text
        elif block.form == "paragraph" and before.endswith((":", "：")):
            lead_in = before


def _behind_caption(draft: Draft, table: DraftBlock, caption: Sentence) -> list[Sentence]:
    """A table's cells, and the text that shares its caption's words, from which it may take a warning."""
    words = term_set(caption.text)
    return [*table.sentences, *(each for each in draft.prose if len(words & term_set(each.text)) > 1)]


def _subsection(draft: Draft, block: DraftBlock) -> list[Sentence]:
    """All that stands under the same subheading."""
    numbers = list(accumulate(each.form == "heading" for each in draft.blocks))
    own = numbers[draft.blocks.index(block)]
    return [s for each, n in zip(draft.blocks, numbers, strict=True) if n == own for s in each.sentences]


def _heading_statement(heading: Sentence, under: Iterable[Sentence]) -> Statement:
    premises = tuple(dict.fromkeys(each.claim for each in under if _stands(each)))
    return Statement(heading.text, kind="framing", premises=premises)


def _stands(sentence: Sentence) -> bool:
    """One not yet judged counts, so that a section takes one batch; if it fails, others are judged again."""
    passed = sentence.judgement is None or sentence.verdict in (Verdict.SUPPORTED, Verdict.ANALYSIS)
    return passed and sentence.kind != "framing" and not sentence.removed and sentence.notation != "code"


def _premises(draft: Draft, block: DraftBlock, analysis: Sentence) -> tuple[Sentence, ...]:
    """The claims that it names, or the facts that tell what it cites, or else the nearest claims.

    One that cites spans can stand on them alone, and a worked value always does.
    """
    if named := [each for each in analysis.rests_on if analysis not in (each, *each.premises)]:
        return tuple(dict.fromkeys(filter(_stands, named)))
    if cited := set(analysis.spans):
        telling = (each for each in draft if each.kind == "fact" and each.spans and set(each.spans) <= cited)
        return () if analysis.workings else tuple(filter(_stands, telling))
    for near in (block.sentences, _subsection(draft, block)):
        if grounds := [each for each in near if each.kind == "fact" or (each.workings and each.spans)]:
            return tuple(filter(_stands, grounds))
    return ()


def _by_rule(sentence: Sentence, pool: Sequence[Span], documents: Mapping[str, Document]) -> Judgement | None:
    if sentence.notation == "code":
        sentence.text, judgement = check_code(sentence.text, sentence.spans, pool, documents)
        return judgement
    if sentence.notation == "maths":
        return copied_formula(sentence.text, [*sentence.spans, *pool])
    if points_at_visual(sentence.text) and not any(span.text == sentence.text for span in sentence.spans):
        return Judgement(Verdict.UNSUPPORTED, 0, "It points at a figure, which may be dropped or moved.")
    if not sentence.place and _breaks_off(sentence):
        return Judgement(Verdict.UNSUPPORTED, 0, "It breaks off in the middle.", sentence.spans)
    return None


def _breaks_off(sentence: Sentence) -> bool:
    """A small model that copies a quotation mark into its JSON ends the string there."""
    start = sentence.text.removesuffix(".")
    return start.endswith(",") or any(f"{start} {mark}" in s.text for s in sentence.spans for mark in '“"')


async def apply_edits(
    context: RunContext, drafts: Sequence[Draft], edits: Sequence[Edit], stage: str, hook: str = ""
) -> None:
    """Changed text is checked again, and an edit never costs a sentence that had passed.

    Edits that mend nothing that was refused are recorded under `hook`, or else under the stage.
    """
    hook = hook or stage
    made = [(draft, *change) for draft in drafts for change in _make(context, draft, edits, stage, hook)]
    await judge(context, *drafts, once=True)
    for draft, sentence, earlier in made if context.settings.gates else []:
        if not sentence.verdict.refused and sentence.verdict is not Verdict.UNCHECKED:
            if earlier and earlier.verdict.refused:
                context.note(stage, "repaired", draft.id, earlier.claim, earlier.reason, sentence.claim)
            else:
                before, reason = (earlier.claim, "Reworded.") if earlier else ("", "Added.")
                context.note(hook, "accepted", draft.id, before, reason, sentence.claim)
        elif earlier is None:
            context.note(stage, "removed", draft.id, sentence.claim, sentence.reason)
            draft.remove(sentence)
        elif not earlier.verdict.refused or sentence.verdict is Verdict.UNCHECKED:
            undone = stage if earlier.verdict.refused else hook
            context.note(undone, "rejected", draft.id, sentence.claim, sentence.reason)
            sentence.become(earlier)


def _make(
    context: RunContext, draft: Draft, edits: Sequence[Edit], stage: str, hook: str
) -> list[tuple[Sentence, Sentence | None]]:
    """Each new sentence, with the one that it replaced."""
    made: dict[Sentence, Sentence | None] = {}
    present = set(draft)
    own = [edit for edit in edits if edit.target in present]
    for edit in reversed(own):
        if edit.action == "insert_after" and edit.sentence:
            sentences = draft.block_of(edit.target).sentences
            sentences.insert(sentences.index(edit.target) + 1, edit.sentence)
            made[edit.sentence] = None
    for edit in own:
        target = edit.target
        if target.removed or target in made:
            continue
        if edit.action == "delete" and target.verdict.refused:
            _remove(context, draft, target, stage, target.reason)
        elif edit.action == "delete":
            context.note(hook, "accepted", draft.id, target.claim, "Deleted.")
            draft.remove(target)
        elif edit.action == "replace" and edit.sentence:
            made[target] = copy(target)
            target.become(edit.sentence)
    return list(made.items())


async def settle(context: RunContext, drafts: Sequence[Draft], stage: str) -> None:
    """Corrects, quotes or removes what is refused, until nothing in the drafts is."""
    tried: set[Sentence] = set()
    while context.settings.gates:
        await judge(context, *drafts)
        steps = (
            lambda draft: _correct(context, draft, stage, tried),
            lambda draft: _clear_refused(context, draft, stage),
            lambda draft: _remove_stranded_quotations(context, draft, stage),
            lambda draft: _remove_remnants(context, draft, stage),
            lambda draft: _replace_heading(context, draft, stage),
        )
        # Each step may undo other sentences, which are judged again before the next is taken.
        if not any(sum(map(step, drafts)) for step in steps):
            return


def _correct(context: RunContext, draft: Draft, stage: str, tried: set[Sentence]) -> bool:
    """Where only a value is wrong, the source's is put in, once."""
    wrong = [s for s in draft if s.verdict.refused and not s.place and s not in tried and s.correction]
    for sentence in wrong:
        context.note(stage, "repaired", draft.id, sentence.claim, sentence.reason, sentence.correction)
        sentence.text, sentence.emphasis = sentence.correction, ""
    tried.update(wrong)
    return bool(wrong)


def _clear_refused(context: RunContext, draft: Draft, stage: str) -> bool:
    refused = [sentence for sentence in draft if sentence.verdict.refused]
    for sentence in (each for each in refused if not each.removed):
        if quotation := _source_words(context, draft, sentence):
            context.note(stage, "quoted", draft.id, sentence.claim, sentence.reason, quotation.text)
            sentence.become(quotation)
        else:
            remove_with_dependants(context, draft, sentence, stage, sentence.reason)
    return bool(refused)


def _source_words(context: RunContext, draft: Draft, refused: Sentence) -> Sentence | None:
    """The sentence that the writer tried to restate, unless the section has its content already."""
    from factbound.harness.strategies.extractive.quotable import is_quotable

    if (
        refused.kind != "fact"
        or refused.place
        or refused.notation
        or refused.text in (s.text for s in refused.spans)
    ):
        return None
    used = {span for other in draft if not other.verdict.refused for span in other.evidence}
    for span in refused.evidence:
        framed = frame_of(span, context.documents[span.source])
        if span not in used and is_quotable(span) and not (framed or leans_on_previous(span.text)):
            return Sentence(span.text, (span,))
    return None


def _replace_heading(context: RunContext, draft: Draft, stage: str) -> bool:
    if not (heading := draft.heading) or heading.verdict in PASSING_HEADINGS:
        return False
    spare, draft.spare_heading = draft.spare_heading, ""
    draft.heading = Sentence(spare, kind="framing") if spare and spare != heading.text else None
    context.note(stage, "rejected", draft.id, heading.text, heading.reason)
    return True


def _remove_remnants(context: RunContext, draft: Draft, stage: str) -> bool:
    """A table with too many holes, and a subheading or a lead-in that nothing follows."""
    count = len(list(draft))
    for table in filter(is_too_thin, draft.tables):
        context.note(stage, "removed", draft.id, table.text, "Too few of the table's cells are supported.")
        context.gaps.add(label(context.language, "gap_rejected", topic=(table.caption or table).text))
        for cell in list(table.sentences):
            draft.remove(cell)
    following = "heading"
    for block in reversed(draft.blocks):
        if not block.sentences:
            following = "visual" if block.visuals else following
            continue
        last = block.sentences[-1]
        leads_in = block.form == "paragraph" and last.text.endswith((":", "："))
        if leads_in and last.kind == "fact" and not last.quoted and following in ("heading", "paragraph"):
            assert last.checked
            last.text = last.text[:-1] + ("." if last.text.endswith(":") else "。")
            last.checked = replace(last.checked, text=last.text)
        elif (block.form == following == "heading") or (
            leads_in and last.kind != "fact" and following in ("heading", "paragraph")
        ):
            context.note(stage, "removed", draft.id, last.text, "Nothing that it announces follows it.")
            draft.remove(last)
        following = block.form if block.sentences else following
    return len(list(draft)) < count


def _remove_stranded_quotations(context: RunContext, draft: Draft, stage: str) -> bool:
    before: Sentence | None = None
    count = len(list(draft))
    for sentence in draft.prose:
        if sentence.quoted and (reason := _why_stranded(sentence, before)):
            _remove(context, draft, sentence, stage, reason)
        else:
            before = sentence
    return len(list(draft)) < count


def _why_stranded(quotation: Sentence, before: Sentence | None) -> str:
    """After any sentence but its own predecessor, a quoted "As a result…" says something else."""
    span = quotation.evidence[0]
    text = span.text if quotation.text.endswith(span.text) else quotation.text  # without its lead-in
    if points_elsewhere(text) or text.endswith(("?", "？")):
        return "It makes no sense away from its source."
    antecedents = [earlier[:3] for earlier in before.evidence] if before else []
    if needs_antecedent(text) and span.place and (span.source, span.block, span.place - 1) not in antecedents:
        return "It was quoted without its antecedent."
    return ""


def _remove(context: RunContext, draft: Draft, sentence: Sentence, stage: str, reason: str) -> None:
    """A cell leaves a hole that the reader sees, so it is also a stated gap."""
    context.note(stage, "removed", draft.id, sentence.claim, reason)
    draft.remove(sentence)
    if sentence.place:
        labels, row, column = sentence.place
        topic = f"{labels.rows[row]}, {labels.columns[column]}"
        context.gaps.add(label(context.language, "gap_rejected", topic=topic))


def remove_with_dependants(
    context: RunContext, draft: Draft, sentence: Sentence, stage: str, reason: str
) -> None:
    """A sentence that opens with "This" goes with the one before it."""
    sentences = draft.block_of(sentence).sentences
    following = sentences[sentences.index(sentence) + 1 :]
    _remove(context, draft, sentence, stage, reason)
    if following and not following[0].place and needs_antecedent(following[0].text):
        remove_with_dependants(
            context, draft, following[0], stage, "It leant on a sentence that was removed."
        )


def rest_on_too(drafts: Sequence[Draft], repeat: Sentence, others: Sequence[Sentence]) -> None:
    """An argument outlives the repeat that it stood on, if the fact is still told elsewhere."""
    for sentence in (
        each for draft in drafts for each in draft if repeat in (*each.premises, *each.rests_on)
    ):
        sentence.premises = sentence.rests_on = (*(sentence.premises or sentence.rests_on), *others)
