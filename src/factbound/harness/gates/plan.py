"""The gate after planning."""

from factbound.harness.context import RunContext
from factbound.harness.plan import Plan
from factbound.harness.roles import Opinion, Survey, Team
from factbound.retrieval.relevance import BEARS_ON

STAGE = "plan"
MIN_SECTIONS = 4
PASSAGES_A_SECTION = 3


async def accepted_plan(context: RunContext, team: Team, fallback: Team, survey: Survey) -> Plan:
    """A plan that broke the rules is never used; one that the reviewer still doubts is a stated gap."""
    plan: Plan | None = None
    lawful: Plan | None = None
    feedback: list[str] = []
    doubts: list[str] = []
    for _ in range(context.effort.rounds if team is not fallback else 0):
        plan = await context.attempt(STAGE, "", team.planner.plan(survey, plan, feedback))
        if plan is None:
            break
        if not (feedback := broken_rules(plan, survey) if context.settings.gates else []):
            lawful = plan
            if team.reviewer:
                review = team.reviewer.review("plan", plan.model_dump_json(exclude_defaults=True))
                feedback = doubts = (await context.attempt(STAGE, "", review) or Opinion()).objections
        if not feedback:
            break
        context.note(STAGE, "rejected", text=plan.title, reason=" ".join(feedback))
    if lawful and doubts:
        context.gaps.add(f"The plan was not accepted in full: {' '.join(doubts)}")
        return lawful
    plan = lawful or await fallback.planner.plan(survey, None, [])
    if team is not fallback:
        del plan.sections[context.effort.sections :]  # Spare sections cost a model's tokens.
    context.note(STAGE, "accepted", text=plan.title)
    return plan


def broken_rules(plan: Plan, survey: Survey) -> list[str]:
    found = {p.spans[0].id for passages in survey.results.values() for p in passages if p.score >= BEARS_ON}
    least = max(min(MIN_SECTIONS, len(found) // PASSAGES_A_SECTION), 1)
    titles = {section.title.casefold().strip() for section in plan.sections}
    searches = {tuple(section.searches) for section in plan.sections}
    rules = {
        f"Plan at least {least} sections.": len(plan.sections) < least,
        "Give every section a title of its own.": len(titles) < len(plan.sections) or "" in titles,
        "Give every section queries of its own.": len(searches) < len(plan.sections),
    }
    return [feedback for feedback, broken in rules.items() if broken]
