"""What a writer may ask for, through the real checker and renderer."""

import base64

import pytest
import typst
from PIL import Image
from pydantic import TypeAdapter

from factbound.checking.figures import check_visuals
from factbound.harness.visuals import Directive, KeyFigurePick
from tests.support.chat_server import ChatServer, Fail
from tests.visuals.library import picture, report_of, scene

PLANETS = ("Venus", "Earth", "Mars")


def directive(kind, **fields):
    return TypeAdapter(Directive).validate_python({"kind": kind, **fields})


def problems(at, *visuals, tiles=()):
    return check_visuals(report_of(*visuals, tiles=tiles), {at.document.source.id: at.document})


def edge(at, start, end, sentence, source=None):
    return {"start": start, "end": end, "sentence": sentence, "handles": [at.handle(source or sentence)]}


@pytest.fixture
async def at(tmp_path):
    async with scene(tmp_path) as made:
        yield made


async def test_a_chart_takes_its_labels_from_the_cells_and_not_from_the_writer(at):
    points = [{"handle": at.handle("pressure", name), "label": "Jupiter"} for name in PLANETS]
    visual = await at.make(
        directive("chart", form="bar", points=points, caption="Mars has a pressure of 95 bars.")
    )
    chart = visual.figure.chart
    assert [(point.label, point.value) for point in chart.points] == [
        ("Venus", 90),
        ("Earth", 1),
        ("Mars", 0.007),
    ]
    assert (visual.id, chart.unit, chart.log_scale) == ("s1-f1", "bar", True)
    assert "Venus" in (at.folder / visual.file).read_text("utf-8")
    assert "95" not in visual.caption and visual.notes[0].action == "quoted"
    assert problems(at, visual) == []
    chart.points[0].value = 9
    assert [problem.id for problem in problems(at, visual)] == ["s1-f1"]


async def test_a_chart_from_a_sentence_must_name_the_right_measure(at):
    points = [{"handle": at.handle("90 bars"), "label": name} for name in PLANETS]
    right = await at.make(directive("chart", form="bar", measure="Surface pressure", points=points))
    assert [point.value for point in right.figure.chart.points] == [90, 1, 0.007]
    wrong = await at.make(directive("chart", form="bar", measure="Tyre pressure of rovers", points=points))
    assert wrong.id is None and wrong.notes[0].reason


async def test_a_checked_claim_binds_a_number_that_the_rules_cannot(tmp_path):
    text = "The height of the tower is 70 metres (its mast alone is 9 metres).\n"
    text += "The height of the dam is 90 metres."
    async with scene(tmp_path, {"heights.txt": text}) as at:
        points = [
            {"handle": at.handle("tower"), "label": "Tower", "words": "70 metres"},
            {"handle": at.handle("dam"), "label": "Dam", "words": "90"},
        ]
        visual = await at.make(directive("chart", form="bar", measure="Height", points=points))
        points[0]["words"] = "75 metres"
        assert (await at.make(directive("chart", form="bar", measure="Height", points=points))).id is None
    tower = visual.figure.chart.points[0]
    assert tower.value == 70 and problems(at, visual) == []
    tower.value, tower.shown = 9, "9 metres"
    assert problems(at, visual)


async def test_a_timeline_binds_each_event_to_its_year(at):
    points = [{"handle": at.handle(name), "label": name} for name in ("Magellan", "Mariner 2", "Viking 1")]
    visual = await at.make(directive("chart", form="timeline", points=points))
    first, second, _ = visual.figure.chart.points
    assert (first.label, first.x, second.x) == ("Mariner 2", 1962, 1976) and problems(at, visual) == []
    first.label, second.label = second.label, first.label
    assert problems(at, visual)


async def test_a_sheet_is_summed_by_code(tmp_path):
    sheet = "Region,Sales (EUR)\nNorth,10\nSouth,4\nNorth,2.5\nEast,1"
    async with scene(tmp_path, {"sales.csv": sheet}) as at:
        visual = await at.make(
            directive("sum", of=at.handle("East", "Sales"), by=at.handle("East", "Region"))
        )
        assert [(p.label, p.shown) for p in visual.figure.chart.points] == [
            ("North", "12.5"),
            ("South", "4"),
            ("East", "1"),
        ]
        assert problems(at, visual) == []


async def test_a_table_keeps_only_supported_cells(at):
    rows = [
        {
            "label": name,
            "cells": [{"handle": at.handle("Diameter", name)}, {"handle": at.handle(source), "words": words}],
        }
        for name, source, words in [
            ("Venus", "sulfuric", "sulfuric acid"),
            ("Mars", "of dust", "dust"),
            ("Earth", "of dust", "liquid methane"),
        ]
    ]
    visual = await at.make(directive("table", columns=["Planet", "Size", "Clouds"], rows=rows))
    assert visual.table.columns == ["Planet", "Diameter (km)", "Clouds"]
    assert [[cell.text for cell in row] for row in visual.table.rows] == [
        ["Venus", "12,104", "sulfuric acid"],
        ["Mars", "6779", "dust"],
        ["Earth", "12,756", ""],
    ]
    assert "methane" in visual.notes[0].text and problems(at, visual) == []
    for row, column, text in ((0, 1, "12,204"), (0, 0, "Mars"), (1, 2, "ice"), (2, 2, "water")):
        report = report_of(visual).model_copy(deep=True)
        report.tables[0].rows[row][column].text = text
        assert check_visuals(report, {at.document.source.id: at.document})


async def test_a_diagram_keeps_only_edges_that_are_stated_in_their_direction(at):
    edges = [
        edge(at, "Sunlight", "Surface", "Sunlight heats the surface."),
        edge(at, "surface", "Infrared radiation", "The warm surface emits infrared radiation."),
        edge(at, "Lower atmosphere", "Infrared radiation", "Infrared radiation heats the lower atmosphere."),
        edge(at, "Sunlight", "Volcanoes", "Sunlight triggers volcanoes.", "Sunlight heats"),
        edge(at, "Surface", "Oceans", "Sunlight heats the surface."),
    ]
    visual = await at.make(directive("diagram", form="cause", edges=edges))
    kept = visual.figure.diagram.edges
    assert [(each.start, each.end) for each in kept] == [
        ("Sunlight", "Surface"),
        ("Surface", "Infrared radiation"),
    ]
    assert [claim.id for claim in visual.claims] == ["s1-f1-e1", "s1-f1-e2"] and len(visual.notes) == 3
    assert problems(at, visual) == []
    kept[0].start, kept[0].end = kept[0].end, kept[0].start
    assert problems(at, visual)


async def test_key_figures_are_the_sources_own(at):
    picks = [
        KeyFigurePick(label="Pressure on Mars", handle=at.handle("pressure", "Venus"), value="90"),
        KeyFigurePick(label="Surface pressure on Mars", handle=at.handle("90 bars"), value="0.007 bar"),
        KeyFigurePick(label="Surface pressure on Jupiter", handle=at.handle("90 bars"), value="90 bars"),
        KeyFigurePick(label="Surface pressure on Venus", handle=at.handle("90 bars"), value="92 bars"),
        KeyFigurePick(
            label="Height of the volcanoes of Venus", handle=at.handle("8 km"), value="more than 8 km"
        ),
    ]
    tiles, notes = await at.studio.key_figures(picks, at.shelf)
    assert [(tile.label, tile.value) for tile in tiles] == [
        ("Venus · Atmospheric pressure", "90 bar"),
        ("Surface pressure on Mars", "0.007 bar"),
        ("Height of the volcanoes of Venus", "> 8 km"),
    ]
    assert len(notes) == 2 and problems(at, tiles=tiles) == []
    tiles[0].label, tiles[1].value, tiles[2].value = "Atmospheric pressure · Mars", "0.07 bar", "8 km"
    assert [problem.id for problem in problems(at, tiles=tiles)] == ["key-1", "key-2", "key-3"]


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("reference", {"handle": "P9"}, "not on offer"),
        ("search", {"query": "a steam locomotive"}, "No picture"),
        ("chart", {"form": "bar", "points": [{"handle": "s999"}]}, "s999"),
        ("chart", {"form": "bar", "points": []}, "several points"),
        ("chart", {"form": "scatter", "points": [{"handle": "s1", "x": "s2"}] * 2}, "two cells"),
        ("mean", {"of": "s1", "by": "s1"}, "two cells"),
        ("table", {"columns": [], "rows": []}, "rows"),
        ("diagram", {"form": "flow", "edges": []}, "two supported edges"),
        ("illustration", {"subject": "A greenhouse"}, "No images endpoint"),
    ],
)
async def test_a_directive_that_fails_leaves_only_its_reason(at, kind, fields, cause):
    visual = await at.make(directive(kind, **fields))
    assert visual.id is None and cause in visual.notes[0].reason
    assert not (at.folder / "figures").exists()


async def test_a_screenshot_shows_the_part_of_the_page_around_its_span(tmp_path):
    pdf = typst.compile(b"#lorem(300)\n\nThe reactor vessel was inspected in spring.\n\n#lorem(200)")
    async with scene(tmp_path, {"report.pdf": pdf}) as at:
        figure = (await at.make(directive("screenshot", handle=at.handle("reactor vessel")))).figure
    width, height = Image.open(tmp_path / figure.file).size
    assert height < width and figure.page == 1 and "reactor" in figure.evidence[0].quote


async def test_an_illustration_is_labelled_and_shows_no_data(tmp_path):
    reply = Fail(200, {"data": [{"b64_json": base64.b64encode(picture(7)).decode()}]})
    with ChatServer([reply]) as server:
        async with scene(tmp_path, images=server.settings()) as at:
            await at.gather()
            made = await at.make(directive("illustration", subject="A greenhouse around a planet"))
            refused = await at.make(directive("illustration", subject="Bars showing 90 bars on Venus"))
    assert (made.figure.kind, made.figure.evidence) == ("generated", []) and (tmp_path / made.file).exists()
    assert refused.id is None and len(server.requests) == 1
    assert "not available" not in at.studio.guide()
