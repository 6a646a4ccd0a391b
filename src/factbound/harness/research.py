"""One section's researcher: a tool loop that picks spans by their handles, and leaves notes and leads."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, WithJsonSchema

from factbound.agent.evidence import EvidenceStore
from factbound.agent.toolbox import ToolUse
from factbound.harness.context import RunContext
from factbound.harness.evidence import Finding, SectionEvidence
from factbound.harness.prompting import Prompter, search_seed
from factbound.retrieval.relevance import BEARS_ON

STAGE = "research"
ALWAYS_SHOWN = 2  # passages of each query, however low they score: a reranker underrates tables
LISTED = 15  # in a collection this small, a researcher is shown the list of documents unasked
NO_FINDING = (
    "No finding named a passage that was retrieved. Use the handles as they are shown, or give a gap."
)

# The handles of one finding. Without a grammar to hold it, a small model writes words here.
Cited = Annotated[str, WithJsonSchema({"type": "string", "pattern": "^s[0-9]{1,5}([ -]s[0-9]{1,5}){0,19}$"})]


class ResearchReply(BaseModel):
    findings: list[Cited] = Field(max_length=40)
    notes: list[str] = Field(default=[], max_length=12)
    leads: list[str] = Field(default=[], max_length=3)
    gaps: list[str] = Field(default=[], max_length=4)


async def research(
    context: RunContext, section: SectionEvidence, known: EvidenceStore, wanted: Sequence[str] = ()
) -> EvidenceStore:
    """Adds findings to the section, and gives the view of `known` that holds what was seen and noted.

    On a later visit, `wanted` is what the synthesis or the writer still needs.
    """
    store, effort, found = known.view(), context.effort, set(section.spans)
    queries = list(wanted or section.plan.searches)
    results = {
        query: [
            passage
            for rank, passage in enumerate(passages[: effort.passages])
            if (rank < ALWAYS_SHOWN or passage.score >= BEARS_ON) and found.isdisjoint(passage.spans)
        ]
        for query, passages in zip(queries, await context.search(queries, section.id), strict=True)
    }
    listing = [ToolUse("list_documents", ["all"])] if 1 < len(await store.documents()) <= LISTED else []
    seed = search_seed(store, results, effort.evidence_tokens * 2 // 3)

    async def check(reply: ResearchReply) -> str | None:
        return None if reply.gaps or not store.passages or store.cited(reply.findings) else NO_FINDING

    values = {
        "section": section,
        "wanted": wanted,
        "notes": [known.show_note(note) for note in (*known.notes, *known.leads) if note.topic == section.id],
    }
    investigation = Prompter(context, "researcher", STAGE, "research", values).investigate(
        ResearchReply, 1500, store, [*listing, seed], effort.turns, check if context.settings.gates else None
    )
    reply = await context.attempt(STAGE, section.id, investigation)
    section.passages += store.passages
    if reply:
        add_findings(context, section, store, reply.findings, first=bool(wanted))
        section.gaps = reply.gaps
        store.notes += [store.read_note(section.id, note) for note in reply.notes]
        store.leads += [store.read_note(section.id, lead) for lead in reply.leads]
        # What a note rests on is evidence too.
        noted = dict.fromkeys(
            span for note in store.notes for span in note.spans if span not in section.spans
        )
        section.findings += [Finding(tuple(noted))] if noted else []
    await context.load(section.spans)
    return store


def add_findings(
    context: RunContext,
    section: SectionEvidence,
    store: EvidenceStore,
    cited: Sequence[str],
    *,
    first: bool = False,
) -> None:
    """Each string of handles becomes a finding, before the earlier ones if `first`."""
    new: list[Finding] = []
    for handles in cited:
        if not (spans := store.cited([handles])):
            context.note(STAGE, "removed", section.id, handles, "It cites nothing that was retrieved.")
        elif Finding(spans) not in (*section.findings, *new):
            new.append(Finding(spans))
    section.findings = [*new, *section.findings] if first else [*section.findings, *new]
