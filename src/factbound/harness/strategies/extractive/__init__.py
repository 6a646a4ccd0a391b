"""The roles with no model: they outline from the retrieved material, and quote it."""

from factbound.harness.context import RunContext
from factbound.harness.roles import Team
from factbound.harness.strategies.extractive.allotment import ExtractiveSynthesiser
from factbound.harness.strategies.extractive.findings import ExtractiveResearcher
from factbound.harness.strategies.extractive.outline import ExtractivePlanner
from factbound.harness.strategies.extractive.writer import ExtractiveWriter


def extractive_team(context: RunContext) -> Team:
    writer = ExtractiveWriter(context)
    return Team(
        ExtractivePlanner(context),
        ExtractiveResearcher(context),
        ExtractiveSynthesiser(context),
        writer=writer,
        concluder=writer,
    )
