"""The gate after each section's research."""

from collections.abc import Sequence

from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence
from factbound.harness.roles import Opinion, Team
from factbound.models.prompts import clip
from factbound.retrieval.relevance import ANSWERS

STAGE = "research"
MIN_SPANS = 5
GIST = 60  # tokens of a finding that a reviewer reads


async def research_section(
    context: RunContext, team: Team, fallback: Team, package: SectionEvidence, queries: Sequence[str]
) -> None:
    """Leaves only accepted findings in the package. What the reviewer still misses becomes a gap."""
    feedback: list[str] = []
    rounds = context.effort.rounds if context.effort.deliberates else 1
    for round_number in range(1, rounds + 1 if team is not fallback else 0):
        if not await context.attempt(STAGE, package.id, _done(team, package, queries, feedback)):
            break
        if not context.settings.gates:
            break
        if feedback := _broken_rules(package):
            context.note(STAGE, "rejected", package.id, package.plan.title, " ".join(feedback))
            continue
        if team.reviewer and package.findings:
            review = team.reviewer.review("research", describe(package))
            feedback = (await context.attempt(STAGE, package.id, review) or Opinion()).objections
        if not feedback:
            break
        context.note(STAGE, "rejected", package.id, package.plan.title, " ".join(feedback))
        if round_number == rounds:
            context.gaps.add(f"{package.plan.title}: {feedback[0]}")
    if team is fallback:
        await team.researcher.research(package, queries, [])
    elif len(package.spans) < MIN_SPANS and not package.gaps:
        await fallback.researcher.research(package, queries, [])
        while len(package.spans) > context.effort.quotations and len(package.findings) > 1:
            package.findings.pop()
    await context.load(package.spans)
    if package.findings:
        context.note(STAGE, "accepted", package.id, package.plan.title, f"{len(package.findings)} findings.")


async def _done(
    team: Team, package: SectionEvidence, queries: Sequence[str], feedback: Sequence[str]
) -> bool:
    await team.researcher.research(package, queries, feedback)
    return True


def _broken_rules(package: SectionEvidence) -> list[str]:
    answered = any(passage.score >= ANSWERS for passage in package.passages)
    if answered and not package.findings and not package.gaps:
        return ["No finding named a passage that was retrieved. Use the handles exactly as they are shown."]
    return []


def describe(package: SectionEvidence) -> str:
    lines = [f"Section: {package.plan.title}", f"Goal: {package.plan.goal}"]
    lines += [f"Key point: {point}" for point in package.plan.key_points or package.plan.queries]
    lines += [f"Finding: {clip(finding.quotation, GIST)}" for finding in package.findings]
    return "\n".join([*lines, *(f"Reported gap: {gap}" for gap in package.gaps)])
