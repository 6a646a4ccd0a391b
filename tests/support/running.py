"""Reports on the example library, for tests of the whole pipeline."""

from pathlib import Path

import factbound
from tests.support.chat_server import ChatServer

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "library"
QUESTION = "How do solar, wind and nuclear power compare in cost, emissions and reliability?"
NO_BROWSER = {"skip_hooks": ["html_refine", "render"]}

VOLCANO = """# The Kessa volcano

## Eruptions

The Kessa volcano last erupted in 1987. The eruption of the volcano lasted 41 days. Lava from the volcano
covered 12 square kilometres of farmland. Ash from the eruption closed the regional airport for two weeks.

## Causes

The Kessa volcano erupts because an oceanic plate sinks beneath the island. Water from the sinking plate
lowers the melting point of the mantle. Molten rock collects in a chamber 8 kilometres below the volcano.
Gas pressure in the chamber drives each eruption.

## Monitoring

An observatory has monitored the Kessa volcano since 1990. The observatory runs 14 seismometers on the slopes
of the volcano. Satellites measure the swelling of the volcano every six days. Rising sulfur dioxide is the
earliest warning of an eruption.

## Hazards

About 30,000 people live within reach of an eruption of the Kessa volcano. Mudflows are the greatest hazard
of the volcano. The town of Orlin holds an evacuation drill every spring. Dams on two rivers are meant to slow
the mudflows from an eruption.
"""
VOLCANO_QUESTION = "Why does the Kessa volcano erupt, and what happens when it does?"


def volcano_folder(tmp_path):
    """A small invented collection: no model can know its facts."""
    folder = tmp_path / "docs"
    folder.mkdir(exist_ok=True)
    (folder / "kessa.md").write_text(VOLCANO, "utf-8")
    return folder


def quoted_report(question, docs, out, **options):
    return factbound.report(
        question, docs=docs, out=out, settings=factbound.load_settings(report=NO_BROWSER), **options
    )


def scripted_report(script, tmp_path, *, depth="standard", report=None, **groups):
    """The report on the volcano, and the requests that the model got."""
    with ChatServer(script, context=8192) as server:
        settings = factbound.load_settings(
            model={"name": "scripted", "base_url": server.url}, report=NO_BROWSER | (report or {}), **groups
        )
        docs = volcano_folder(tmp_path)
        finished = factbound.report(
            VOLCANO_QUESTION, docs=docs, out=tmp_path / "run", depth=depth, settings=settings
        )
    return finished, server.requests
