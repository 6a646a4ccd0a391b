"""The three ways to make a report: extractive (no model), compact (a small model) and full."""

from collections.abc import Sequence
from typing import Protocol

from factbound.harness.blocks import Draft, SummaryDrafts
from factbound.harness.evidence import SectionEvidence, Synthesis
from factbound.harness.plan import Plan


class Strategy(Protocol):
    async def plan(self, leads: Sequence[str]) -> Plan:
        """An outline, empty if the sources don't answer. `leads` are what the user's pictures show."""

    async def research(self, sections: list[SectionEvidence]) -> Synthesis:
        """Gives the sections their evidence and pictures. It may change an outline not approved."""

    async def write(self, sections: Sequence[SectionEvidence], synthesis: Synthesis) -> list[Draft]:
        """A checked and illustrated draft of each section."""

    async def conclude(self, plan: Plan, drafts: Sequence[Draft], synthesis: Synthesis) -> SummaryDrafts:
        """The answer that opens the report, and any section that closes it."""
