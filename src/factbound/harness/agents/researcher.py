"""A researcher with its own tool loop. It picks spans by their handles, and never types a quotation."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, Field

from factbound.agent.shelf import Shelf
from factbound.harness.agents.base import Role
from factbound.harness.agents.sentences import Handle
from factbound.harness.work import Finding, Package
from factbound.ranking.corpus import Passage
from factbound.ranking.relevance import rerank

STAGE = "research"


class Noted(BaseModel):
    cites: list[Handle] = Field(min_length=1, max_length=12)
    point: str


class Evidence(BaseModel):
    advice: str = ""
    gaps: list[str] = Field(default=[], max_length=2)
    findings: list[Noted] = Field(max_length=24)


class Selection(BaseModel):
    cites: list[Handle] = Field(max_length=10, json_schema_extra={"minItems": 7})


class ModelResearcher(Role):
    async def research(self, package: Package, queries: Sequence[str], feedback: Sequence[str]) -> None:
        effort, shelf, known = self.workshop.effort, Shelf(self.workshop.corpus), set(package.spans)
        results = await self.workshop.search(queries, package.id)
        if not effort.deliberates:
            results = [await self._toward_the_question(passages) for passages in results]
        # A second visit is shown what the first one left.
        fresh = {
            query: [passage for passage in passages if not known & set(passage.spans)]
            for query, passages in zip(queries, results, strict=True)
        }
        if not any(fresh.values()) and effort.turns == 1:
            return
        schema: type[Evidence | Selection] = Evidence if effort.deliberates else Selection
        reply = await self.investigate(
            shelf,
            self.text("research" if effort.deliberates else "research_briefly"),
            self.text("research_task", package=package, feedback=feedback),
            fresh,
            schema,
            stage=STAGE,
            max_tokens=3 * effort.words if effort.deliberates else 80,
            evidence_tokens=effort.evidence_tokens,
        )
        if isinstance(reply, Evidence):
            noted = reply.findings
            package.gaps = reply.gaps if reply.findings else reply.gaps or package.gaps
            package.advice = package.advice or reply.advice
        else:
            noted = [Noted(cites=[handle], point="") for handle in reply.cites]
        package.passages += shelf.passages
        for each in noted:
            spans = tuple(dict.fromkeys(filter(None, map(shelf.span, each.cites))))
            if not spans:
                self.workshop.note(
                    STAGE, "removed", package.id, each.point, "It cites nothing that was retrieved."
                )
            elif all(spans != finding.spans for finding in package.findings):
                package.findings.append(Finding(spans, each.point.strip()))

    async def _toward_the_question(self, passages: list[Passage]) -> list[Passage]:
        """No rubric has read a quick plan, and its queries may have strayed."""
        asked = await asyncio.to_thread(rerank, self.workshop.question, passages)
        to_question = {passage.spans: passage.score for passage in asked}
        both = [
            replace(passage, score=(passage.score * to_question[passage.spans]) ** 0.5)
            for passage in passages
        ]
        return sorted(both, key=lambda passage: -passage.score)
