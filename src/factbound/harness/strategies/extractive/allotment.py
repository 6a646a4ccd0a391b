"""Shares the evidence out, so that each passage is quoted once, where it suits best."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding, SectionEvidence, Synthesis
from factbound.harness.strategies.extractive.quotable import SHORT_TOKENS
from factbound.harness.strategies.extractive.topics import in_one_document, is_title
from factbound.models.prompts import count_tokens
from factbound.reading.terms import terms
from factbound.render.templating import label
from factbound.retrieval.relevance import embed

THIN_SENTENCES = 3
ENOUGH = 0.6  # of the sentences that the depth aims at
SHORT_BAR, FULL_BAR = 0.5, 0.6  # of a section's best score
UNDER_HEADING = 0.75
LATER_TOPIC = 0.93
SAME_MEANING = 0.88


class ExtractiveSynthesiser:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    async def synthesise(self, sections: Sequence[SectionEvidence], lead: list[Finding]) -> Synthesis:
        everything = [*lead, *(finding for section in sections for finding in section.findings)]
        texts = list(dict.fromkeys(span.text for finding in everything for span in finding.spans))
        embedded = await asyncio.to_thread(embed, texts, self._context.language) if texts else ()
        vectors: dict[str, np.ndarray] = dict(zip(texts, embedded, strict=True))

        kept = list(sections)
        shares = self._share_out(kept, lead, vectors)
        while len(kept) > 1 and (extra := self._least_needed(kept, shares)):
            kept.remove(extra)
            shares = self._share_out(kept, lead, vectors)
        if len(kept) == 1 and self._takes_the_rest(kept[0]) and not kept[0].approved:
            kept[0].plan.title = label(self._context.language, "overview")
        if self._is_under_a_title(kept[0], shares[kept[0].id]):
            kept[0].plan.title = label(self._context.language, "overview")
        for section in sections:
            section.findings = shares.get(section.id, [])
        return Synthesis(lead=lead)

    def _is_under_a_title(self, section: SectionEvidence, share: Sequence[Finding]) -> bool:
        """A document's title or subtitle says nothing of the part of it that a section quotes."""
        documents, plan = self._context.documents, section.plan
        is_heading = plan.goal == self._context.question and not section.approved and len(documents) == 1
        return is_heading and any(is_title(plan.title, documents[each.spans[0].source]) for each in share[:1])

    def _takes_the_rest(self, section: SectionEvidence) -> bool:
        return section.plan.title == label(self._context.language, "details")

    def _least_needed(
        self, sections: list[SectionEvidence], shares: dict[str, list[Finding]]
    ) -> SectionEvidence | None:
        """A section that is too thin, or one too many. The question's own parts are never one too many."""
        optional = [
            section
            for section in sections
            if section.plan.goal == self._context.question and not section.approved
        ]
        if not optional:
            return None
        effort = self._context.effort

        def worth(section: SectionEvidence) -> float:
            """What its best few runs score. The plan has the likelier topics first."""
            best = sum(finding.score for finding in shares[section.id][:3])
            return -1 if self._takes_the_rest(section) else best * LATER_TOPIC ** optional.index(section)

        weakest = min(optional, key=worth)
        rest = sum(_sentences(share) for section, share in shares.items() if section != weakest.id)
        spare = len(sections) > effort.sections or self._takes_the_rest(weakest)
        if spare and rest >= ENOUGH * effort.sections * effort.quotations:
            return weakest
        thin = [p for p in optional if _sentences(shares[p.id]) < THIN_SENTENCES]
        # What takes the rest goes last, since it may yet get what the others give up.
        thin = [p for p in thin if not self._takes_the_rest(p)] or (thin if rest >= effort.quotations else [])
        return thin[-1] if thin else None

    def _share_out(
        self, sections: list[SectionEvidence], lead: list[Finding], vectors: dict[str, np.ndarray]
    ) -> dict[str, list[Finding]]:
        """Sections take turns at their best run that says something new."""
        effort = self._context.effort
        quota = effort.quotations * max(1, min(effort.sections / max(len(sections), 1), 2))
        said = _Said(vectors)
        for finding in lead:
            said.add(finding)
        queues = {section.id: iter(self._preferences(section, sections)) for section in sections}
        shares: dict[str, list[Finding]] = {section.id: [] for section in sections}
        # Under a heading that was chosen whole, a run needs less merit of its own.
        bars = {
            each.id: UNDER_HEADING
            if each.plan.goal == self._context.question and not self._takes_the_rest(each)
            else 1
            for each in sections
        }
        # In one document, a heading's section has the very passages that answer a part of the question.
        passages = [passage for section in sections for passage in section.passages]
        first = [
            s.id for s in sections if s.plan.goal != self._context.question and in_one_document(passages)
        ]
        while queues:
            for section in [each for each in first if each in queues] or list(queues):
                least = bars[section] * _bar(shares[section], effort.quotations)
                if choice := said.first_new(queues[section], least):
                    shares[section].append(choice)
                if not choice or _sentences(shares[section]) >= quota:
                    del queues[section]
        return shares

    def _preferences(self, section: SectionEvidence, sections: list[SectionEvidence]) -> list[Finding]:
        """A run about Mars is not for the section on Venus, however well it scores there."""
        if self._takes_the_rest(section):
            theirs = {f.spans for other in sections if other is not section for f in other.findings}
            return [finding for finding in section.findings if finding.spans not in theirs]
        language = self._context.language
        asked = set(terms(self._context.question, language))
        titles = {other.id: set(terms(other.plan.title, language)) for other in sections}
        rivals = [title for title in titles.values() if title and title < asked and len(title) <= 2]
        if titles[section.id] not in rivals or len(section.plan.searches) > 1:
            return section.findings

        def shares(finding: Finding) -> tuple[float, float]:
            """Its mentions of this thing, as a share of the most mentioned thing's, and of all things'."""
            words = terms(" ".join([*finding.spans[0].headings, finding.quotation]), language)
            own, *all_things = (min(map(words.count, title)) for title in (titles[section.id], *rivals))
            return own / max(*all_things, 1), own / max(sum(all_things), 1)

        weighed = [(finding, *shares(finding)) for finding in section.findings]
        weighed.sort(key=lambda entry: -entry[0].score * (1 + entry[2]))
        return [finding for finding, of_most, _ in weighed if of_most >= 0.5] or section.findings


def _bar(share: Sequence[Finding], quotations: int) -> float:
    """The score below which a run is padding. The longer a section is, the nearer that is to its best."""
    length = min(_sentences(share) / quotations, 1)
    return (SHORT_BAR + (FULL_BAR - SHORT_BAR) * length) * share[0].score if share else 0


def _sentences(findings: Sequence[Finding]) -> int:
    return sum(len(finding.spans) for finding in findings)


class _Said:
    """The sentences that the report has so far."""

    def __init__(self, vectors: dict[str, np.ndarray]) -> None:
        self._vectors = vectors
        self._texts: list[str] = []

    def first_new(self, findings: Iterator[Finding], least: float) -> Finding | None:
        """Takes the next that says something new. One that scores too little is left to other sections."""
        return next(filter(None, map(self.add, takewhile(lambda each: each.score >= least, findings))), None)

    def add(self, finding: Finding) -> Finding | None:
        """Takes a finding up to its first sentence that has been said."""
        spans = tuple(takewhile(lambda span: not self._has(span.text), finding.spans))
        taken = replace(finding, spans=spans)
        if spans != finding.spans and count_tokens(taken.quotation) <= SHORT_TOKENS:
            return None  # what is left only announced the rest
        self._texts += [span.text for span in spans]
        return taken

    def _has(self, text: str) -> bool:
        alike = (each for each in self._texts if self._vectors[each] @ self._vectors[text] >= SAME_MEANING)
        # Encoders hardly tell numbers apart, and a different number is a different fact.
        return any(_digits(text) <= _digits(each) for each in alike)


def _digits(text: str) -> set[str]:
    return {word.strip(".,;()") for word in text.split() if any(map(str.isdigit, word))}
