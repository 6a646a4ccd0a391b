"""The roles with no model: they outline from the retrieved material, and quote it."""

from factbound.harness.extractive.planner import ExtractivePlanner
from factbound.harness.extractive.researcher import ExtractiveResearcher
from factbound.harness.extractive.synthesiser import ExtractiveSynthesiser
from factbound.harness.extractive.writer import ExtractiveWriter
from factbound.harness.roles import Team
from factbound.harness.workshop import Workshop


def extractive_team(workshop: Workshop) -> Team:
    writer = ExtractiveWriter(workshop)
    return Team(
        ExtractivePlanner(workshop),
        ExtractiveResearcher(workshop),
        ExtractiveSynthesiser(workshop),
        writer=writer,
        concluder=writer,
    )
