"""A researcher with its own tool loop. It picks spans by their handles, and never types a quotation."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, WithJsonSchema

from factbound.agent.citations import names_in
from factbound.agent.evidence import EvidenceStore
from factbound.harness.agents.base import Role
from factbound.harness.agents.sentences import Handle
from factbound.harness.evidence import Finding, SectionEvidence

STAGE = "research"

# The handles of one finding. Without a grammar to hold it, a small model writes words here.
Cited = Annotated[str, WithJsonSchema({"type": "string", "pattern": "^s[0-9]{1,4}([ -]s[0-9]{1,4}){0,9}$"})]


class Evidence(BaseModel):
    advice: str = ""
    gaps: list[str] = Field(default=[], max_length=2)
    findings: list[Cited] = Field(max_length=24)


class Selection(BaseModel):
    cites: list[Handle] = Field(max_length=10, json_schema_extra={"minItems": 7})


class ModelResearcher(Role):
    async def research(
        self, package: SectionEvidence, queries: Sequence[str], feedback: Sequence[str]
    ) -> None:
        effort, store, known = self.context.effort, EvidenceStore(self.context.corpus), set(package.spans)
        if effort.deliberates:
            # A second visit is shown what the first one left.
            results = await self.context.search(queries, package.id)
            fresh = {
                query: [passage for passage in passages if not known & set(passage.spans)]
                for query, passages in zip(queries, results, strict=True)
            }
        elif package.passages:
            fresh = {queries[0]: list(package.passages)}  # those that it was dealt
        else:
            return
        schema: type[Evidence | Selection] = Evidence if effort.deliberates else Selection
        reply = await self.investigate(
            store,
            self.text("research" if effort.deliberates else "research_briefly"),
            self.text("research_task", package=package, feedback=feedback),
            fresh,
            schema,
            stage=STAGE,
            max_tokens=effort.words + 200 if effort.deliberates else 80,
            evidence_tokens=effort.evidence_tokens,
        )
        if isinstance(reply, Evidence):
            noted = [names_in([finding]) for finding in reply.findings]
            package.gaps = reply.gaps if reply.findings else reply.gaps or package.gaps
            package.advice = package.advice or reply.advice
        else:
            noted = [[handle] for handle in reply.cites]
        package.passages += store.passages
        for names in noted:
            spans = tuple(dict.fromkeys(filter(None, map(store.span, names))))
            if not spans:
                reason = "It cites nothing that was retrieved."
                self.context.note(STAGE, "removed", package.id, " ".join(names), reason)
            elif all(spans != finding.spans for finding in package.findings):
                package.findings.append(Finding(spans))
