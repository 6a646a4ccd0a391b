"""Thinks once across all the evidence: the thesis, what each section owns, conflicts and gaps."""

import asyncio
from collections.abc import Callable, Sequence

from pydantic import BaseModel, Field

from factbound.core.documents import Span
from factbound.harness.agents.base import Role
from factbound.harness.evidence import Finding, SectionEvidence, Synthesis
from factbound.models.prompts import clip, fitting

STAGE = "synthesis"
GIST, DETAIL = 70, 200  # tokens of a finding: to share the findings out, and to argue from them
DISPUTES = 6

Numbered = dict[int, tuple[SectionEvidence, Finding]]


class Charge(BaseModel):
    section: int
    owns: str
    search_again: list[str] = Field(default=[], max_length=2)


class Insight(BaseModel):
    findings: list[int] = Field(max_length=8)
    argument: str
    section: int


class Insights(BaseModel):
    insights: list[Insight] = Field(max_length=10)


class Weighing(BaseModel):
    thesis: str
    conflicts: list[str] = Field(default=[], max_length=4)
    real_disputes: list[int] = Field(default=[], max_length=DISPUTES)
    gaps: list[str] = Field(default=[], max_length=3)
    sections: list[Charge] = Field(default=[], max_length=20)


class ModelSynthesiser(Role):
    async def synthesise(self, packages: Sequence[SectionEvidence]) -> Synthesis:
        effort = self.context.effort
        if not effort.deliberates:
            return Synthesis()  # The evidence was dealt out before the research.
        numbered = dict(enumerate(((p, finding) for p in packages for finding in p.findings), 1))
        # Two short replies at once take half the time of one long one.
        (disputes, reply), found = await asyncio.gather(
            self._weigh(packages, numbered), self.context.attempt(STAGE, "", self._argue(packages, numbered))
        )
        closing = []
        for insight in found.insights if found else []:
            if 0 < insight.section <= len(packages):
                _hand_over(packages[insight.section - 1], insight, numbered)
            else:
                closing.append(insight.argument)
        for number, pair in enumerate(disputes, 1):
            if number in reply.real_disputes:
                _share_both_sides(packages, pair)
            else:
                self.context.dismissed.add(frozenset(pair))
        ids = {number: package.id for number, package in enumerate(packages, 1)}
        charges = [charge for charge in reply.sections if charge.section in ids]
        again = [charge for charge in charges if any(map(str.strip, charge.search_again))][
            : effort.follow_ups
        ]
        return Synthesis(
            thesis=reply.thesis,
            owns={ids[charge.section]: charge.owns for charge in charges},
            conflicts=reply.conflicts,
            gaps=reply.gaps,
            follow_ups={ids[charge.section]: charge.search_again for charge in again},
            arguments=closing,
        )

    async def _weigh(
        self, packages: Sequence[SectionEvidence], numbered: Numbered
    ) -> tuple[list[tuple[Span, Span]], Weighing]:
        disputes = await self._disputes(packages)
        task = self._task(packages, numbered, GIST, disputes)
        tokens = 600 + 100 * len(packages)
        return disputes, await self.ask(
            self.text("synthesis"), task, Weighing, stage=STAGE, max_tokens=tokens
        )

    async def _argue(self, packages: Sequence[SectionEvidence], numbered: Numbered) -> Insights:
        task = self._task(packages, numbered, DETAIL, [])
        return await self.ask(self.text("insights"), task, Insights, stage=STAGE, max_tokens=1200)

    def _task(
        self,
        packages: Sequence[SectionEvidence],
        numbered: Numbered,
        each: int,
        disputes: Sequence[tuple[Span, Span]],
    ) -> Callable[[int], str]:
        quoted = [[Finding((span,)).quotation for span in pair] for pair in disputes]
        lines: dict[str, list[str]] = {package.id: [] for package in packages}
        for number, (package, finding) in numbered.items():
            lines[package.id].append(f"{number}. {clip(finding.quotation, each)}")

        def task(tokens: int) -> str:
            findings = {section: fitting(own, tokens // len(packages)) for section, own in lines.items()}
            return self.text("synthesis_task", packages=packages, findings=findings, disputes=quoted)

        return task

    async def _disputes(self, packages: Sequence[SectionEvidence]) -> list[tuple[Span, Span]]:
        spans = list(dict.fromkeys(span for package in packages for span in package.spans))
        agreements = await self.context.checker.compare(spans, self.context.documents)
        pairs = ((each.span, other) for each in agreements for other in each.disputed_by)
        return list({frozenset(pair): pair for pair in pairs}.values())[:DISPUTES]


def _hand_over(package: SectionEvidence, insight: Insight, numbered: Numbered) -> None:
    """An argument that crosses sections goes to one writer, with all the evidence that it needs."""
    package.arguments.append(insight.argument)
    for owner, finding in (numbered[number] for number in insight.findings if number in numbered):
        if finding not in package.findings:
            package.findings.insert(0, finding)
            package.passages += [p for p in owner.passages if set(p.spans) & set(finding.spans)]


def _share_both_sides(packages: Sequence[SectionEvidence], sides: tuple[Span, Span]) -> None:
    """A section that has one side of a disagreement gets the other, so that it can cite it."""
    for package in packages:
        if len(missing := [span for span in sides if span not in package.spans]) == 1:
            package.findings.append(Finding(tuple(missing)))
