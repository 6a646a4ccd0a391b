"""The roles that a chat model plays."""

from factbound.harness.agents.concluder import ModelConcluder
from factbound.harness.agents.editor import ModelEditor
from factbound.harness.agents.planner import ModelPlanner
from factbound.harness.agents.researcher import ModelResearcher
from factbound.harness.agents.reviewer import ModelReviewer
from factbound.harness.agents.synthesiser import ModelSynthesiser
from factbound.harness.agents.writer import ModelWriter
from factbound.harness.context import RunContext
from factbound.harness.roles import Team
from factbound.models.chat import RoleModels


def model_team(context: RunContext, cast: RoleModels, fallback: Team) -> Team:
    """`fallback` plays each role that has no model, and is the team itself if none has."""
    planner, researcher, writer = cast.get("planner"), cast.get("researcher"), cast.get("writer")
    if not (planner or researcher or writer):
        return fallback
    judge = cast.get("judge") if context.effort.deliberates and context.settings.gates else None
    return Team(
        ModelPlanner(context, planner) if planner else fallback.planner,
        ModelResearcher(context, researcher) if researcher else fallback.researcher,
        ModelSynthesiser(context, writer) if writer else fallback.synthesiser,
        ModelWriter(context, writer) if writer else fallback.writer,
        ModelConcluder(context, writer) if writer else fallback.concluder,
        ModelEditor(context, writer) if writer and context.effort.deliberates else None,
        ModelReviewer(context, judge) if judge else None,
    )
