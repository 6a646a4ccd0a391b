"""The plan of a report, which a user may edit, and how a model makes one and passes its gate."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from factbound.agent.toolbox import ToolUse
from factbound.harness.context import Review, RunContext
from factbound.harness.figures.directives import VisualForm, VisualNeed
from factbound.harness.prompting import Prompter, search_seed
from factbound.retrieval.relevance import BEARS_ON

STAGE = "plan"
MAX_SECTIONS = 20
PLANNER_TURNS = 3
OUTLINED = 3  # in a collection this small, the planner is shown every document's outline


class PlannedSection(BaseModel, extra="forbid"):
    title: str = Field(min_length=1, max_length=300)
    goal: str = ""
    key_points: list[str] = []
    open_questions: list[str] = []
    queries: list[str] = Field(default=[], max_length=10)
    visuals: list[VisualNeed] = []

    @property
    def searches(self) -> list[str]:
        return [query for query in dict.fromkeys(self.queries) if query.strip()] or [self.title]


class Plan(BaseModel, extra="forbid"):
    format: Literal[1] = 1
    title: str
    overview: str = ""
    asked: list[str] = []  # each thing that the question asks for: it is answered, or it is a gap
    sections: list[PlannedSection] = Field(max_length=MAX_SECTIONS)


class WantedVisual(BaseModel):
    form: VisualForm
    subject: str


class SectionReply(BaseModel):
    title: str = Field(min_length=1, max_length=120)
    goal: str
    key_points: list[str] = Field(default=[], max_length=6)
    open_questions: list[str] = Field(default=[], max_length=3)
    queries: list[str] = Field(default=[], max_length=6)
    visuals: list[WantedVisual] = Field(default=[], max_length=2)

    def planned(self) -> PlannedSection:
        return PlannedSection(**self.model_dump(include=set(PlannedSection.model_fields)))


class PlanReply(BaseModel):
    asked: list[str] = Field(default=[], max_length=12)
    title: str
    overview: str
    sections: list[SectionReply] = Field(max_length=MAX_SECTIONS)


class ChangedSection(SectionReply):
    number: int


class PlanChanges(BaseModel):
    """What is left empty stays as it was."""

    asked: list[str] = Field(default=[], max_length=12)
    title: str = ""
    changed: list[ChangedSection] = Field(default=[], max_length=MAX_SECTIONS)
    order: list[int] = Field(default=[], max_length=MAX_SECTIONS)

    def applied_to(self, plan: Plan, most: int) -> Plan:
        sections = dict(enumerate(plan.sections, 1)) | {each.number: each.planned() for each in self.changed}
        ordered = [number for number in self.order if number in sections] or list(sections)
        order = list(dict.fromkeys([*ordered, *(each.number for each in self.changed)]))
        kept = [sections[number] for number in order[:most]]
        changes = {"title": self.title or plan.title, "asked": self.asked or plan.asked, "sections": kept}
        return plan.model_copy(update=changes)


class PlanReview(Review):
    faulted: list[int] = Field(default=[], max_length=MAX_SECTIONS)  # sections, by their numbers


# Takes the plan that was sent back, if any, and why.
Planner = Callable[[Plan | None, Sequence[str]], Awaitable[Plan]]


async def write_plan(
    context: RunContext, leads: Sequence[str], rejected: Plan | None, feedback: Sequence[str]
) -> Plan:
    """A capable model's plan, from a first search and the list of documents. It may search on.

    One that was sent back is mended by its changes, which take a fraction of the time to write.
    """
    if rejected:
        asking = Prompter(context, "planner", STAGE, "mend_plan", {"plan": rejected, "feedback": feedback})
        changes = await asking.ask(PlanChanges, 400 + 250 * context.effort.sections)
        return changes.applied_to(rejected, context.effort.sections)
    store, effort, queries = context.store.view(), context.effort, [context.question, *leads]
    count = len(await store.documents())
    outlines = [f"d{number + 1}" for number in range(count)] if count <= OUTLINED else []
    listing = [
        ToolUse("list_documents", [context.question]),
        *([ToolUse("outline", outlines)] * bool(outlines)),
    ]
    found = [[p for p in passages if p.score >= BEARS_ON] for passages in await context.search(queries)]
    for source in await store.documents() if outlines else []:
        store.show_source(source)  # so that the outlines can be asked for by handle
    seed = search_seed(store, dict(zip(queries, found, strict=True)), effort.evidence_tokens * 2 // 3)
    planning = Prompter(context, "planner", STAGE, "plan", {"leads": leads, "rejected": None}).investigate(
        PlanReply, 400 + 250 * effort.sections, store, [*(listing if count else []), seed], PLANNER_TURNS
    )
    if context.will_research and any(found):
        reply, _ = await asyncio.gather(planning, context.prepare_checker())
    else:
        reply = await planning
    sections = [section.planned() for section in reply.sections[: effort.sections]]
    return Plan(title=reply.title, overview=reply.overview, asked=reply.asked, sections=sections)


async def review_plan(context: RunContext, plan: Plan) -> Review | None:
    """While a plan is mended, the searches of the sections that were not faulted can run."""
    asking = Prompter(context, "judge", "plan_review", "review_plan", {"plan": plan}).ask(PlanReview, 300)
    review = await context.attempt(STAGE, "", asking)
    if review and not review.accepted and context.will_research:
        sound = (each for number, each in enumerate(plan.sections, 1) if number not in review.faulted)
        context.start_searches(query for section in sound for query in section.searches)
    return review


async def pass_plan(
    context: RunContext,
    planner: Planner,
    least_sections: int = 0,
    reviewer: Callable[[RunContext, Plan], Awaitable[Review | None]] | None = None,
) -> Plan | None:
    """The gate: rules, then a rubric. A plan that broke the rules is never used, and gives None."""
    plan: Plan | None = None
    lawful: Plan | None = None
    feedback: list[str] = []
    doubts: list[str] = []
    for _ in range(context.effort.rounds):
        if not (plan := await context.attempt(STAGE, "", planner(plan, feedback))):
            break
        if not context.settings.gates or not plan.sections:
            return plan
        if feedback := _broken_rules(plan, least_sections):
            context.note(STAGE, "rejected", text=plan.title, reason=" ".join(feedback))
            continue
        lawful, review = plan, await reviewer(context, plan) if reviewer else Review(score=5)
        if not (feedback := (doubts := context.note_review(STAGE, "", plan.title, review))):
            break
    if doubts:
        context.gaps.add(f"The plan was not accepted in full: {' '.join(doubts)}")
    return lawful


def _broken_rules(plan: Plan, least_sections: int) -> list[str]:
    titles = {section.title.casefold().strip() for section in plan.sections}
    searches = {tuple(section.searches) for section in plan.sections}
    rules = {
        f"Plan at least {least_sections} sections.": len(plan.sections) < least_sections,
        "Give every section a title of its own.": len(titles) < len(plan.sections) or "" in titles,
        "Give every section queries of its own.": len(searches) < len(plan.sections),
    }
    return [feedback for feedback, broken in rules.items() if broken]
