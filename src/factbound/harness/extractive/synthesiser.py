"""Shares the evidence out, so that each passage is quoted once, where it suits best."""

import asyncio
from collections.abc import Sequence

import numpy as np

from factbound.harness.extractive.lead import lead_findings
from factbound.harness.work import Finding, Package, Synthesis
from factbound.harness.workshop import Workshop
from factbound.reading.terms import terms
from factbound.render.templating import label
from factbound.retrieval.relevance import embed

THIN_SENTENCES = 3
ENOUGH = 0.6  # of the sentences that the depth aims at
LATER_TOPIC = 0.93
SAME_MEANING = 0.88


class ExtractiveSynthesiser:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    async def synthesise(self, packages: Sequence[Package]) -> Synthesis:
        lead = await lead_findings(self._workshop)
        everything = [*lead, *(finding for package in packages for finding in package.findings)]
        texts = list(dict.fromkeys(span.text for finding in everything for span in finding.spans))
        embedded = await asyncio.to_thread(embed, texts, self._workshop.language) if texts else ()
        vectors: dict[str, np.ndarray] = dict(zip(texts, embedded, strict=True))

        kept = list(packages)
        shares = self._share_out(kept, lead, vectors)
        while len(kept) > 1 and (extra := self._least_needed(kept, shares)):
            kept.remove(extra)
            shares = self._share_out(kept, lead, vectors)
        if len(kept) == 1 and self._takes_the_rest(kept[0]):
            kept[0].plan.title = label(self._workshop.language, "overview")
        for package in packages:
            package.findings = shares.get(package.id, [])
        return Synthesis(lead=lead)

    def _takes_the_rest(self, package: Package) -> bool:
        return package.plan.title == label(self._workshop.language, "details")

    def _least_needed(self, packages: list[Package], shares: dict[str, list[Finding]]) -> Package | None:
        """A section that is too thin, or one too many. The question's own parts are never one too many."""
        optional = [package for package in packages if package.plan.goal == self._workshop.question]
        if not optional:
            return None
        effort = self._workshop.effort

        def worth(package: Package) -> float:
            """What its best few runs score. The plan has the likelier topics first."""
            best = sum(finding.score for finding in shares[package.id][:3])
            return -1 if self._takes_the_rest(package) else best * LATER_TOPIC ** optional.index(package)

        weakest = min(optional, key=worth)
        rest = sum(_sentences(share) for section, share in shares.items() if section != weakest.id)
        spare = len(packages) > effort.sections or self._takes_the_rest(weakest)
        if spare and rest >= ENOUGH * effort.sections * effort.quotations:
            return weakest
        thin = [
            p for p in optional if _sentences(shares[p.id]) < THIN_SENTENCES and not self._takes_the_rest(p)
        ]
        return thin[-1] if thin else None

    def _share_out(
        self, packages: list[Package], lead: list[Finding], vectors: dict[str, np.ndarray]
    ) -> dict[str, list[Finding]]:
        """Sections take turns at their best run that says something new."""
        effort = self._workshop.effort
        quota = effort.quotations * max(1, min(effort.sections / max(len(packages), 1), 2))
        said = _Said(vectors)
        for finding in lead:
            said.add(finding)
        queues = {package.id: iter(self._preferences(package, packages)) for package in packages}
        shares: dict[str, list[Finding]] = {package.id: [] for package in packages}
        while queues:
            for section, queue in list(queues.items()):
                choice = next((finding for finding in queue if said.add(finding)), None)
                if choice:
                    shares[section].append(choice)
                if not choice or _sentences(shares[section]) >= quota:
                    del queues[section]
        return shares

    def _preferences(self, package: Package, packages: list[Package]) -> list[Finding]:
        """A run about Mars is not for the section on Venus, however well it scores there."""
        if self._takes_the_rest(package):
            theirs = {f.spans for other in packages if other is not package for f in other.findings}
            return [finding for finding in package.findings if finding.spans not in theirs]
        language = self._workshop.language
        asked = set(terms(self._workshop.question, language))
        titles = {other.id: set(terms(other.plan.title, language)) for other in packages}
        rivals = [title for title in titles.values() if title and title < asked and len(title) <= 2]
        if titles[package.id] not in rivals:
            return package.findings

        def shares(finding: Finding) -> tuple[float, float]:
            """Its mentions of this thing, as a share of the most mentioned thing's, and of all things'."""
            words = terms(" ".join([*finding.spans[0].headings, finding.quotation]), language)
            own, *all_things = (min(map(words.count, title)) for title in (titles[package.id], *rivals))
            return own / max(*all_things, 1), own / max(sum(all_things), 1)

        weighed = [(finding, *shares(finding)) for finding in package.findings]
        weighed.sort(key=lambda entry: -entry[0].score * (1 + entry[2]))
        return [finding for finding, of_most, _ in weighed if of_most >= 0.5] or package.findings


def _sentences(findings: Sequence[Finding]) -> int:
    return sum(len(finding.spans) for finding in findings)


class _Said:
    """The sentences that the report has so far."""

    def __init__(self, vectors: dict[str, np.ndarray]) -> None:
        self._vectors = vectors
        self._texts: list[str] = []

    def add(self, finding: Finding) -> bool:
        """Takes the finding, unless one of its sentences has been said."""
        texts = [span.text for span in finding.spans]
        if self._texts:
            earlier = np.stack([self._vectors[text] for text in self._texts])
            for text in texts:
                alike = np.flatnonzero(earlier @ self._vectors[text] >= SAME_MEANING)
                # Encoders hardly tell numbers apart, and a different number is a different fact.
                if any(_digits(text) <= _digits(self._texts[number]) for number in alike):
                    return False
        self._texts += texts
        return True


def _digits(text: str) -> set[str]:
    return {word.strip(".,;()") for word in text.split() if any(map(str.isdigit, word))}
