"""Keeps every sentence's judgement true of its present words, evidence and premises."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate

from factbound.checking import Judgement, Statement
from factbound.checking.anaphora import leans_on_previous, points_at_visual
from factbound.checking.wording import term_set
from factbound.core.claims import Verdict
from factbound.harness.blocks import Draft, DraftBlock, Sentence
from factbound.harness.context import RunContext


async def judge(context: RunContext, *drafts: Draft, only_new: bool = False) -> None:
    """Checks what has changed since it was last checked, and then whatever rested on that.

    Drafts that rest on one another go in step, or a prompt would depend on which reply came first.
    Before a repair `only_new` is enough, since what rests on a refused sentence may soon stand again.
    """

    def stale(draft: Draft) -> list[tuple[Sentence, Statement]]:
        changed = ((sentence, now) for sentence, now in _statements(draft) if now != sentence.checked)
        return [(sentence, now) for sentence, now in changed if not (only_new and sentence.checked)]

    while context.settings.gates and any(waiting := list(map(stale, drafts))):
        await asyncio.gather(*map(partial(_check, context), drafts, waiting))


async def _check(context: RunContext, draft: Draft, stale: list[tuple[Sentence, Statement]]) -> None:
    for sentence, statement in stale:
        sentence.checked, sentence.judgement = statement, _by_rule(sentence)
    if not (open_ones := [(sentence, now) for sentence, now in stale if sentence.judgement is None]):
        return
    statements = [statement for _, statement in open_ones]
    await context.load([*draft.pool, *(span for statement in statements for span in statement.cited)])
    judgements = await context.checker.check(statements, context.documents, pool=draft.pool, stage="check")
    for (sentence, statement), judgement in zip(open_ones, judgements, strict=True):
        sentence.judgement = judgement
        if sentence.kind == "analysis" and judgement.verdict is Verdict.SUPPORTED:
            # A source says as much, so it is a fact that other sentences can rest on.
            sentence.kind, sentence.checked = "fact", replace(statement, kind="fact", premises=())


def _statements(draft: Draft) -> Iterator[tuple[Sentence, Statement]]:
    if draft.heading:
        yield draft.heading, _heading_statement(draft.heading, draft)
    before = ""
    for paragraph in draft.paragraphs:
        for sentence in paragraph.sentences:
            if not paragraph.is_prose and not sentence.place:
                under = paragraph.sentences if paragraph.grid else _subsection(draft, paragraph)
                yield sentence, _heading_statement(sentence, under if _facts_of(under) else draft)
                continue
            sentence.premises = _premises(draft, paragraph, sentence) if sentence.kind == "analysis" else ()
            premises = tuple(premise.claim for premise in sentence.premises)
            antecedent = before if paragraph.is_prose and leans_on_previous(sentence.text) else ""
            claim, spans, kind = sentence.claim, sentence.spans, sentence.kind
            yield sentence, Statement(claim, spans, kind, premises, antecedent, workings=sentence.workings)
            before = sentence.text if paragraph.is_prose else before


def _subsection(draft: Draft, paragraph: DraftBlock) -> list[Sentence]:
    """All that stands under the same subheading."""
    numbers = list(accumulate(each.form == "heading" for each in draft.paragraphs))
    own = numbers[draft.paragraphs.index(paragraph)]
    return [s for each, n in zip(draft.paragraphs, numbers, strict=True) if n == own for s in each.sentences]


def _heading_statement(heading: Sentence, under: Iterable[Sentence]) -> Statement:
    """A heading rests on what stands under it. It is judged again only if it has lost what it needed."""
    argued = [each for each in under if each.kind == "analysis" and not each.verdict.refused]
    premises = tuple(dict.fromkeys(each.claim for each in (*_facts_of(under), *argued)))
    if earlier := heading.checked:
        lost = set(earlier.premises) - set(premises)
        if not any(len(term_set(heading.text) & term_set(premise)) > 1 for premise in lost):
            return earlier
    return Statement(heading.text, kind="framing", premises=premises)


def _facts_of(sentences: Iterable[Sentence]) -> list[Sentence]:
    return [fact for each in sentences for fact in (each, *_named_facts(each)) if _holds(fact)]


def _holds(fact: Sentence) -> bool:
    standing = fact.judgement is None or fact.verdict is Verdict.SUPPORTED
    return fact.kind == "fact" and standing and not fact.removed


def _named_facts(sentence: Sentence) -> list[Sentence]:
    return [fact for base in sentence.rests_on for fact in (base, *base.premises)]


def _premises(draft: Draft, paragraph: DraftBlock, analysis: Sentence) -> tuple[Sentence, ...]:
    """The facts that it names, or that cite what it cites, or else the nearest that there are.

    A fact not yet judged counts, so that a section takes one batch. If it fails, the analysis is judged
    again.
    """
    sharing = [fact for fact in draft if fact.kind == "fact" and set(fact.spans) & set(analysis.spans)]
    if cited := _named_facts(analysis) or sharing:
        return tuple(dict.fromkeys(filter(_holds, cited)))
    around = (paragraph.sentences, _subsection(draft, paragraph))
    nearest = next((near for near in around if any(each.kind == "fact" for each in near)), [])
    return tuple(filter(_holds, nearest))


def _by_rule(sentence: Sentence) -> Judgement | None:
    if sentence.picture:
        return Judgement(Verdict.READ_FROM_IMAGE, 1, "A vision model read it from the picture.")
    if points_at_visual(sentence.text) and not any(span.text == sentence.text for span in sentence.spans):
        return Judgement(Verdict.UNSUPPORTED, 0, "It points at a figure, which may be dropped or moved.")
    if not sentence.place and _breaks_off(sentence):
        return Judgement(Verdict.UNSUPPORTED, 0, "It breaks off in the middle.", sentence.spans)
    return None


def _breaks_off(sentence: Sentence) -> bool:
    """A small model that copies a quotation mark into its JSON ends the string there."""
    start = sentence.text.removesuffix(".")
    return start.endswith(",") or any(f"{start} {mark}" in s.text for s in sentence.spans for mark in '“"')
