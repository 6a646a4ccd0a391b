"""What a writer may ask for, through the real checker and renderer."""

import asyncio
import base64
import re
from functools import partial

import pytest
import typst
from PIL import Image
from pydantic import TypeAdapter

from factbound.checking.figures import check_visuals
from factbound.harness.figures import Directive, KeyFigurePick
from factbound.harness.figures.directives import as_written
from tests.figures.library import doubting, picture, report_of, scene
from tests.support.chat_server import ChatServer, Fail

PLANETS = ("Venus", "Earth", "Mars")


def directive(kind, **fields):
    return TypeAdapter(Directive).validate_python({"kind": kind, **fields})


def problems(at, *visuals, tiles=()):
    return check_visuals(report_of(*visuals, tiles=tiles), {at.document.source.id: at.document})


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
            {"handle": at.handle("tower"), "label": "Tower", "value": "70 metres"},
            {"handle": at.handle("dam"), "label": "Dam", "value": 90},
        ]
        visual = await at.make(directive("chart", form="bar", measure="Height", points=points))
        points[0]["value"] = "75 metres"
        assert (await at.make(directive("chart", form="bar", measure="Height", points=points))).id is None
    tower = visual.figure.chart.points[0]
    assert tower.value == 70 and problems(at, visual) == []
    tower.value, tower.shown = 9, "9 metres"
    assert problems(at, visual)


COSTS = """<h1>Costs</h1><p>Wind power costs $27 to $73 per megawatt-hour.
Nuclear power costs between $142 and $222. Coal costs 9 cents a day. Gas costs $76.
In 2010 solar cost $248 and wind $124. In 2020 solar cost $37, and wind $40.</p>
<table><tr><th>Source</th><th>Cost ($/MWh)</th></tr><tr><td>Hydro</td><td>61</td></tr>
<tr><td>Tidal</td><td>130–280</td></tr></table>"""


async def test_a_chart_takes_ranges_and_numbers_from_sentences_and_cells_alike(tmp_path):
    with ChatServer(partial(doubting, "\0", false="Oil")) as server:
        async with scene(tmp_path, {"costs.html": COSTS}, judge=server) as at:
            points = [
                ["Wind", "27–73", at.handle("$27")],
                ["Nuclear", "$142 to $222", at.handle("$142")],
                ["Hydro", at.handle("Hydro", "Cost")],
                ["Tidal", at.handle("Tidal", "Cost")],
                ["Coal", "9 cents", at.handle("Coal")],
                ["Oil", "$76", at.handle("Gas")],
            ]
            visual = await at.make(directive("chart", measure="Cost", points=points[:4]))
            for lost, reason in ((points[4], "not in the unit"), (points[5], "Oil")):
                refused = await at.make(directive("chart", measure="Cost", points=[*points[:4], lost]))
                assert refused.id is None and reason in refused.notes[0].reason
    chart = visual.figure.chart
    assert [(p.value, p.high) for p in chart.points] == [(27, 73), (142, 222), (61, None), (130, 280)]
    assert (chart.form, chart.unit) == ("range", "USD per megawatt-hour")
    assert problems(at, visual) == []
    for change in ({"high": 74}, {"high": None}, {"value": 28}, {"label": "Gas"}, {"series": "2020"}):
        report = report_of(visual).model_copy(deep=True)
        report.figures[0].chart.points[0] = chart.points[0].model_copy(update=change)
        assert check_visuals(report, {at.document.source.id: at.document})


SCORES = """<table><caption>Strong results on two tasks. RAG: retrieval-augmented generation.</caption>
<tr><th>Method</th><th>TQA Easy</th><th>TQA Hard</th><th>SQA</th><th>F1 (%)</th></tr>
<tr><td>Base</td><td>42.6%</td><td>40.4%</td><td>54.3% (0.3%)</td><td>31.5 ± 0.3</td></tr>
<tr><td>Base + RAG (ours)</td><td>67.8%</td><td>46.8%</td><td>61% [59, 63]</td><td>38.2 ± 1.1</td></tr>
</table>"""


async def test_a_writers_measure_and_labels_stand_unless_they_are_refused(tmp_path):
    with ChatServer(partial(doubting, "\0", false="Speed")) as server:
        async with scene(tmp_path, {"scores.html": SCORES}, judge=server) as at:
            named = [(task, method) for task in ("Easy", "Hard") for method in ("Base", "RAG")]
            cells = [at.handle(method, task) for task, method in named]
            points = [[task, "", cell, method] for (task, method), cell in zip(named, cells, strict=True)]
            own = await at.make(directive("chart", measure="Accuracy", points=points))
            bare = await at.make(directive("chart", measure="Accuracy", points=cells))
            refused = await at.make(directive("chart", measure="Speed", points=points))
    assert [(p.label, p.series) for p in own.figure.chart.points] == named
    assert [each.figure.chart.y_label for each in (own, bare, refused)] == ["Accuracy", "Accuracy", ""]
    assert refused.figure.chart.points[0].series == "TQA Easy" and "own labels" in refused.notes[0].reason
    assert problems(at, own, bare, refused) == []


async def test_a_cell_gives_its_value_beside_an_error_or_interval(tmp_path):
    with ChatServer(partial(doubting, "\0")) as server:
        async with scene(tmp_path, {"scores.html": SCORES}, judge=server) as at:
            stated = [
                ("SQA", "54.3%", "Base"),
                ("SQA", "61%", "RAG"),
                ("F1", "31.5", "Base"),
                ("F1", "", "RAG"),
            ]
            points = [[task, value, at.handle(method, task), method] for task, value, method in stated]
            visual = await at.make(directive("chart", measure="Score", points=points))
            points[0][1] = "0.3%"
            refused = await at.make(directive("chart", measure="Score", points=points))
    assert visual.figure, visual.notes
    assert [point.value for point in visual.figure.chart.points] == [54.3, 61, 31.5, 38.2]
    assert visual.figure.chart.unit == "%" and problems(at, visual) == []
    assert refused.id is None and "or drop it" in refused.notes[0].reason


@pytest.mark.parametrize(
    "line",
    [
        '{"kind":"chart","form":"bar","measure":"Coût","points":[["A","5%","s4","2020"],["B","","s5","2020"],'
        '["C","s6"],["s7"],["D","abs(s3) / s4 * 100","2021"]],"caption":"A leads."}',
        '{"kind":"diagram","form":"flow","edges":[["Rain","fills","Lake","s2 s3"]],"caption":""}',
    ],
)
def test_a_refused_visual_is_shown_as_its_writer_wrote_it(line):
    assert as_written(TypeAdapter(Directive).validate_json(line)) == line


async def test_code_works_out_the_points_of_a_margin(tmp_path):
    sheet = "Firm,Revenue ($m),Profit ($m)\nAlder,400,30\nBirch,250,(5)\nCedar,80,12"
    with ChatServer(partial(doubting, "\0")) as server:
        async with scene(tmp_path, {"firms.csv": sheet}, judge=server) as at:
            points = [
                [name, f"{at.handle(name, 'Profit')} / {at.handle(name, 'Revenue')} * 100"]
                for name in ("Alder", "Birch", "Cedar")
            ]
            visual = await at.make(directive("chart", measure="Profit margin", points=points))
    assert visual.figure, visual.notes
    chart = visual.figure.chart
    assert (chart.unit, [point.shown for point in chart.points]) == ("%", ["7.5%", "-2.0%", "15.0%"])
    assert problems(at, visual) == []
    chart.points[0].formula = "b / a * 100"
    assert problems(at, visual)


async def test_a_rate_may_be_named_without_its_per(tmp_path):
    text = "The emissions of solar are 48 grams per kilowatt-hour. The emissions of wind are 11 grams."
    async with scene(tmp_path, {"emissions.txt": text}) as at:
        points = [["Solar", "48 grams", "s1"], ["Wind", "11 g", "s2"]]
        visual = await at.make(directive("chart", measure="Emissions", points=points))
    assert visual.figure.chart.unit == "g/kWh" and problems(at, visual) == []


async def test_amounts_for_different_things_share_no_axis(tmp_path):
    text = "The fee for water is $40 per person. The fee for waste is $90 per household."
    async with scene(tmp_path, {"fees.txt": text}) as at:
        points = [["Water", "$40", "s1"], ["Waste", "$90", "s2"]]
        visual = await at.make(directive("chart", measure="Fee", points=points))
    assert visual.id is None and "unit" in visual.notes[0].reason


async def test_a_chart_from_sentences_has_several_series(tmp_path):
    stated = [("Solar", 248, "2010"), ("Wind", 124, "2010"), ("Solar", 37, "2020"), ("Wind", 40, "2020")]
    with ChatServer(partial(doubting, "\0")) as server:
        async with scene(tmp_path, {"costs.html": COSTS}, judge=server) as at:
            points = [[name, cost, at.handle(year), year] for name, cost, year in stated]
            visual = await at.make(directive("chart", measure="Cost", points=points))
    assert [(p.label, p.value, p.series) for p in visual.figure.chart.points] == stated
    assert problems(at, visual) == []
    visual.figure.chart.points[0].series, visual.figure.chart.points[2].series = "2020", "2010"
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
            ("South", "4.0"),
            ("East", "1.0"),
        ]
        assert problems(at, visual) == []


async def test_a_diagram_keeps_only_edges_that_are_stated_in_their_direction(at):
    edges = [
        ["Sunlight", "heats", "The surface", at.handle("Sunlight heats")],
        ["the surface", "emits", "Infrared radiation", [at.handle("surface emits")]],
        ["The lower atmosphere", "heats", "Infrared radiation", at.handle("lower atmosphere")],
        ["Sunlight", "triggers", "Volcanoes", at.handle("Sunlight heats")],
        ["The surface", "Oceans", at.handle("Sunlight heats")],
    ]
    visual = await at.make(directive("diagram", form="loop", edges=edges))
    kept = visual.figure.diagram.edges
    assert [(each.start, each.end) for each in kept] == [
        ("Sunlight", "The surface"),
        ("The surface", "Infrared radiation"),
    ]
    assert [claim.id for claim in visual.claims] == ["s1-f1-e1", "s1-f1-e2"] and len(visual.notes) == 3
    assert problems(at, visual) == []
    kept[0].start, kept[0].end = kept[0].end, kept[0].start
    assert problems(at, visual)


async def test_the_guides_examples_are_directives(at):
    await at.gather()
    examples = re.findall(r'\{"kind".*?\}(?:\]\})?', at.figures.guide("s1", cells=True))
    assert {TypeAdapter(Directive).validate_json(each).kind for each in examples} == {
        *("chart", "sum", "diagram", "picture", "search", "screenshot")
    }


@pytest.mark.parametrize(
    "written",
    [
        ["S3", "5", "s4", "2020"],
        ["s4", "S3", 5, 2020],
        ["S3", 5, "2020", ["[s4]"]],
        {"label": "S3", "value": 5, "handle": "s4", "series": "2020"},
    ],
)
def test_a_point_may_be_written_in_several_ways(written):
    (point,) = directive("chart", form="Column", points=[written]).points
    assert (point.label, point.value, point.series, point.handles) == ("S3", "5", "2020", ["s4"])


async def test_directives_carried_out_together_get_their_ids_in_order_and_repeats_are_found(at):
    await at.gather()
    cells = [at.handle("pressure", name) for name in PLANETS]
    wanted = [
        directive("search", query="the atmosphere of Venus"),
        directive("chart", points=cells[:2]),
        directive("picture", handle="P1"),
        directive("picture", handle="P1"),
        directive("chart", points=cells),
        directive("chart", points=[at.handle("Density", name) for name in PLANETS]),
    ]
    made = await asyncio.gather(*map(at.make, wanted))
    assert [visual.id for visual in made] == [None, "s1-f2", "s1-f3", None, "s1-f4", "s1-f5"]
    assert list(at.figures.repeats(made)) == [made[1]]


async def test_a_charts_points_and_caption_share_a_call_and_the_caption_may_be_an_inference(tmp_path):
    caption = "Venus has by far the heaviest air of the three."

    with ChatServer(partial(doubting, caption)) as server:
        async with scene(tmp_path, judge=server) as at:
            points = [[name, at.handle("90 bars")] for name in PLANETS]
            said = directive(
                "chart", measure="Air pressure", points=points, caption=f"**{caption}** [infer s1 s2]"
            )
            cells = directive("chart", points=[at.handle("pressure", n) for n in PLANETS], caption=caption)
            visuals = [await at.make(said), await at.make(cells)]
    assert len(server.requests) == 3  # one is the judge's examination
    assert all(len(re.findall(f"{caption} \\[", each.text)) <= 1 for each in server.requests)
    for visual in visuals:
        *premises, claim = visual.claims
        assert (visual.caption, claim.verdict) == (caption, "analysis")
        assert claim.premises == [each.id for each in premises] and len(premises) == 3


async def test_key_figures_are_labelled_alike_and_none_is_left_alone(at):
    def pick(label, handle, value):
        return KeyFigurePick(label=label, handle=handle, value=value)

    venus = pick("Air on Venus", at.handle("pressure", "Venus"), "90 bar")
    mars = pick("Air on Mars, on average", at.handle("90 bars"), "0.007 bar")
    tiles, _ = await at.figures.key_figures([venus, mars], at.store)
    assert [tile.label for tile in tiles] == [f"{name} · Atmospheric pressure" for name in ("Venus", "Mars")]
    tiles, notes = await at.figures.key_figures([venus, pick("Jupiter", "s1", "5 bars")], at.store)
    assert tiles == [] and "compared with" in notes[-1].reason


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
    tiles, notes = await at.figures.key_figures(picks, at.store)
    assert [(tile.label, tile.value) for tile in tiles] == [
        ("Venus · Atmospheric pressure", "90 bar"),
        ("Mars · Atmospheric pressure", "0.007 bar"),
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
        ("chart", {"form": "scatter", "points": [["s1", "s2"]] * 2}, "two cells"),
        ("mean", {"of": "s1", "by": "s1"}, "two cells"),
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
    assert "illustration" in at.figures.guide("s1", cells=False)
