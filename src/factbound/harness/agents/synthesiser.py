"""Thinks once across all the evidence: the thesis, what each section owns, conflicts and gaps."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from factbound.core.documents import Span
from factbound.harness.agents.base import Role
from factbound.harness.work import Finding, Package, Synthesis
from factbound.models.prompts import clip, fitting

FINDING_TOKENS = 80


class Charge(BaseModel):
    section: str
    owns: str
    search_again: list[str] = Field(default=[], max_length=2)


class Weighing(BaseModel):
    thesis: str
    conflicts: list[str] = Field(default=[], max_length=4)
    gaps: list[str] = Field(default=[], max_length=3)
    sections: list[Charge] = Field(default=[], max_length=20)


class ModelSynthesiser(Role):
    async def synthesise(self, packages: Sequence[Package]) -> Synthesis:
        effort = self.workshop.effort
        if not effort.deliberates:
            _give_each_span_to_one_section(packages)
            return Synthesis()
        disputes = await self._disputes(packages)

        def task(tokens: int) -> str:
            share = tokens // len(packages)
            findings = {
                package.id: fitting(
                    (clip(f.point or f.quotation, FINDING_TOKENS) for f in package.findings), share
                )
                for package in packages
            }
            return self.text("synthesis_task", packages=packages, findings=findings, disputes=disputes)

        reply = await self.ask(
            self.text("synthesis"), task, Weighing, stage="synthesis", max_tokens=400 + 100 * len(packages)
        )
        known = {package.id for package in packages}
        charges = [charge for charge in reply.sections if charge.section in known]
        again = [charge for charge in charges if any(map(str.strip, charge.search_again))][
            : effort.follow_ups
        ]
        return Synthesis(
            thesis=reply.thesis,
            owns={charge.section: charge.owns for charge in charges},
            conflicts=reply.conflicts,
            gaps=reply.gaps,
            follow_ups={charge.section: charge.search_again for charge in again},
        )

    async def _disputes(self, packages: Sequence[Package]) -> list[tuple[str, str]]:
        """Each side of a disagreement joins the package that holds the other, so that it can be cited."""
        spans = list(dict.fromkeys(span for package in packages for span in package.spans))
        disputes: list[tuple[str, str]] = []
        for agreement in await self.workshop.local_checker.compare(spans, self.workshop.documents):
            for other in agreement.disputed_by:
                if (other.text, agreement.span.text) not in disputes:
                    disputes.append((agreement.span.text, other.text))
                for package in packages:
                    if agreement.span in package.spans and other not in package.spans:
                        package.findings.append(Finding((other,)))
        return disputes[:4]


def _give_each_span_to_one_section(packages: Sequence[Package]) -> None:
    """The section that ranked a finding highest keeps it."""
    owners: dict[tuple[Span, ...], str] = {}
    ranked = [(rank, p.id, finding.spans) for p in packages for rank, finding in enumerate(p.findings)]
    for _, section, spans in sorted(ranked, key=lambda entry: entry[0]):
        owners.setdefault(spans, section)
    for package in packages:
        package.findings = [finding for finding in package.findings if owners[finding.spans] == package.id]
