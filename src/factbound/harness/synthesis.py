"""One look across all the evidence: it is the gate of the research, and it settles the outline and thesis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from factbound.agent.evidence import EvidenceStore
from factbound.core.documents import Span
from factbound.harness.context import Review, RunContext
from factbound.harness.evidence import Finding, SectionEvidence, Synthesis, in_reading_order
from factbound.harness.plan import SectionReply
from factbound.harness.prompting import Prompter
from factbound.runtime.events import Event

STAGE = "synthesis"
DISPUTES = 6
MOST_NEW_SECTIONS = 2


class SectionVerdict(BaseModel):
    section: int
    score: Literal[1, 2, 3, 4, 5]
    lacks: str = ""
    search_again: list[str] = Field(default=[], max_length=3)
    owns: str = ""
    merge_into: int = 0

    @property
    def review(self) -> Review:
        return Review(weaknesses=[self.lacks] if self.lacks else [], score=self.score)


class NewSection(SectionReply):
    after: int


class Argument(BaseModel):
    section: int
    argument: str


class SynthesisReply(BaseModel):
    sections: list[SectionVerdict] = Field(default=[], max_length=24)
    new_sections: list[NewSection] = Field(default=[], max_length=MOST_NEW_SECTIONS)
    thesis: str
    arguments: list[Argument] = Field(default=[], max_length=10)
    conflicts: list[str] = Field(default=[], max_length=4)
    real_disputes: list[int] = Field(default=[], max_length=DISPUTES)
    gaps: list[str] = Field(default=[], max_length=4)


class ShownFindings(NamedTuple):
    text: str
    earlier: list[str]  # the handles of those that stand under another section
    left_out: int  # passages


async def synthesise(
    context: RunContext, sections: list[SectionEvidence], disputes: Sequence[tuple[Span, Span]], *, last: bool
) -> tuple[Synthesis | None, dict[str, list[str]]]:
    """The synthesis, if the model gave one, and the queries to research next, by section id.

    `sections` is changed in place if the outline changes. In the `last` round, nobody is sent out again.
    """
    reply = await context.attempt(STAGE, "", _ask(context, sections, disputes, last))
    numbered = dict(enumerate(sections, 1))
    verdicts = {numbered[v.section].id: v for v in (reply.sections if reply else []) if v.section in numbered}
    again = {
        name: queries for name, v in verdicts.items() if (queries := list(filter(str.strip, v.search_again)))
    }
    again = dict(
        sorted(again.items(), key=lambda entry: verdicts[entry[0]].score)[: context.effort.follow_ups]
    )
    again = {} if last else again
    if reply and not any(section.approved for section in sections):
        again |= _change_outline(context, sections, verdicts, [] if last else reply.new_sections)
        again = {name: queries for name, queries in again.items() if name in {s.id for s in sections}}
    for section in numbered.values() if context.settings.gates else []:
        verdict = verdicts.get(section.id)
        review = verdict.review if verdict else None
        # What passes is looked at again if anybody is sent out, so only then is it recorded.
        if section in sections and (not again or (review and not review.accepted)):
            objections = context.note_review("research", section.id, section.plan.title, review)
            context.gaps.update(f"{section.plan.title}: {each}" for each in objections if not again)
    if not reply:
        return None, {}
    for number, pair in enumerate(disputes, 1):
        if number in reply.real_disputes:
            _share_both_sides(sections, pair)
        else:
            context.dismissed.add(frozenset(pair))
    owns = {name: verdict.owns for name, verdict in verdicts.items() if verdict.owns}
    synthesis = Synthesis(reply.thesis, owns, reply.conflicts, reply.gaps)
    for each in [] if again else reply.arguments:
        section_of = numbered.get(each.section)
        _hand_over(context, section_of if section_of in sections else None, each.argument, synthesis)
    return synthesis, again


async def _ask(
    context: RunContext,
    sections: Sequence[SectionEvidence],
    disputes: Sequence[tuple[Span, Span]],
    last: bool,
) -> SynthesisReply:
    store = context.store

    def findings(tokens: int) -> dict[str, object]:
        share = min(tokens, 2 * context.effort.evidence_tokens) // len(sections)
        shown: set[Span] = set()
        return {"findings": {each.id: _findings(store, each, shown, share) for each in sections}}

    values = {
        "sections": sections,
        "notes": [(note.topic, store.show_note(note)) for note in store.notes],
        "leads": [(lead.topic, store.show_note(lead)) for lead in store.leads if not last],
        "disputes": [[span.meaning for span in pair] for pair in disputes],
        "last": last,
        "fixed": any(section.approved for section in sections),
    }
    prompter = Prompter(context, "writer", STAGE, "synthesis", values, findings)
    return await prompter.ask(SynthesisReply, 1800 + 120 * len(sections))


def _findings(store: EvidenceStore, section: SectionEvidence, shown: set[Span], tokens: int) -> ShownFindings:
    """What fits of a section's findings. Those `shown` under an earlier section are only named."""
    earlier = [store.handle(span) for span in section.spans if span in shown]
    cited = [
        # A row is shown whole, since its cells are told apart by their places.
        passage if passage.spans[0].kind == "cell" else replace(passage, spans=new)
        for passage in section.cited_passages(store, whole=False)
        if (new := tuple(span for span in passage.spans if span not in shown))
    ]
    kept = store.fitting(cited, tokens)
    shown.update(span for passage in kept for span in passage.spans)
    return ShownFindings(store.show(in_reading_order(kept)), earlier, len(cited) - len(kept))


def _change_outline(
    context: RunContext,
    sections: list[SectionEvidence],
    verdicts: Mapping[str, SectionVerdict],
    added: Sequence[NewSection],
) -> dict[str, list[str]]:
    """Merges sections and adds new ones, whose queries it gives by their ids."""
    numbered = dict(enumerate(sections, 1))
    count = max(int(section.id[1:]) for section in sections)
    queries = {}
    for number, new in enumerate(added, count + 1):
        section = SectionEvidence(f"s{number}", new.planned())
        before = numbered.get(new.after)
        sections.insert(sections.index(before) + 1 if before else len(sections), section)
        queries[section.id] = section.plan.searches
        context.run.emit(Event(kind="plan", message=section.plan.title, section=section.id))
    for section in numbered.values():
        host = numbered.get(verdicts[section.id].merge_into) if section.id in verdicts else None
        if host and host is not section and host in sections:
            sections.remove(section)
            host.findings += section.findings
            host.passages += section.passages
            host.gaps += section.gaps
            host.plan.key_points += section.plan.key_points or [section.plan.goal]
            notes = context.store.notes
            notes[:] = [note._replace(topic=host.id) if note.topic == section.id else note for note in notes]
            context.note(
                STAGE, "removed", section.id, section.plan.title, f"It is part of “{host.plan.title}”."
            )
    return queries


async def find_disputes(context: RunContext, sections: Sequence[SectionEvidence]) -> list[tuple[Span, Span]]:
    spans = list(dict.fromkeys(span for section in sections for span in section.spans))
    agreements = await context.checker.compare(spans, context.documents)
    pairs = {
        frozenset((each.span, other)): (each.span, other) for each in agreements for other in each.disputed_by
    }
    return [pair for key, pair in pairs.items() if key not in context.dismissed][:DISPUTES]


def _hand_over(
    context: RunContext, section: SectionEvidence | None, argument: str, synthesis: Synthesis
) -> None:
    """An argument goes to one writer, with all the evidence that it needs, or else to the conclusion."""
    note = context.store.read_note(section.id if section else "", argument)
    if not section:
        synthesis.arguments.append(note.text)
        return
    section.arguments.append(note)
    if borrowed := tuple(span for span in note.spans if span not in section.spans):
        section.findings.insert(0, Finding(borrowed))


def _share_both_sides(sections: Sequence[SectionEvidence], sides: tuple[Span, Span]) -> None:
    """A section that has one side of a disagreement gets the other, so that it can cite it."""
    for section in sections:
        if len(missing := [span for span in sides if span not in section.spans]) == 1:
            section.findings.append(Finding(tuple(missing)))
