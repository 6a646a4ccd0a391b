"""The working memory with no model."""

import asyncio
import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from factbound.agent.evidence import EvidenceStore
from factbound.checking.figures import check_visuals
from factbound.core.errors import OutageError, UsageError
from factbound.harness.figures import SimpleDirective
from factbound.harness.figures.directives import Search
from factbound.harness.figures.pixels import encode, flaw
from factbound.reading.pictures import open_picture
from tests.figures.library import FILES, PLANETS, picture, report_of, scene
from tests.support.drawings import saved

SVG = b"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 100">
<rect x="20" y="20" width="200" height="60" fill="teal"/><circle cx="400" cy="50" r="40"/></svg>"""

LEVELS = ("Debug", "Info", "Warning", "Error")


async def shown(at, section="s1"):
    return await at.figures.illustrate(section, "", at.prose, 4)


async def test_with_no_model_a_section_gets_its_picture_a_chart_and_key_figures(tmp_path):
    async with scene(tmp_path) as at:
        await at.gather()
        at.figures.allot(["s1"])
        source, chart, *_ = visuals = await shown(at)
        tiles = await at.figures.find_key_figures()
        assert await shown(at) == []
    assert [each.figure.location for each in visuals if each.figure and each.figure.kind != "chart"] == [
        "layers.png"
    ]
    assert (
        source.caption.startswith("The atmosphere of Venus.")
        and "Example Observatory" in source.figure.credit
    )
    assert chart.figure.chart.y_label == "Atmospheric pressure"
    assert [point.label for point in chart.figure.chart.points] == ["Venus", "Earth", "Mars"]
    assert [tile.value for tile in tiles] == ["90 bar", "1.00 bar", "0.007 bar"]
    assert check_visuals(report_of(*visuals, tiles=tiles), {at.document.source.id: at.document}) == []


async def test_a_caption_does_not_point_at_the_sources_other_figures(tmp_path):
    page = PLANETS.replace("clouds of Venus. (", "clouds of Venus (see Figure 7). Compare Table 2 with it. (")
    async with scene(tmp_path, FILES | {"planets.html": page}) as at:
        await at.gather()
        assert (await shown(at))[0].caption.endswith("below the clouds of Venus.")


async def test_what_lies_beside_the_evidence_but_is_off_the_topic_is_left_out(tmp_path):
    async with scene(tmp_path, question="How are railway timetables planned?") as at:
        await at.gather(topic="Planning a railway timetable")
        assert await shown(at) == [] and await at.figures.find_key_figures() == []


@pytest.mark.parametrize(("last", "charted"), [("7.320", True), ("732", False)])
async def test_numbers_whose_points_may_mark_thousands_are_listed_and_not_charted(tmp_path, last, charted):
    table = f"| Topic | Enquiries |\n|-|-|\n| Law | 3.597 |\n| Trade | 1.847 |\n| Schools | {last} |"
    files = {"enquiries.md": f"# Enquiries by topic\n\nPeople send enquiries on every topic.\n\n{table}"}
    async with scene(tmp_path, files, question="Which topics drew the most enquiries?") as at:
        await at.gather(topic="Enquiries by topic")
        assert bool((await shown(at))[0].figure) == charted


async def test_a_text_table_is_trimmed_to_what_the_question_names(tmp_path):
    rows = [f"fs{n},no,yes" for n in range(20)] + ["ext4,no,yes", "btrfs,yes,no"]
    files = {"filesystems.csv": "\n".join(["File system,Snapshots,Journal", *rows])}
    async with scene(tmp_path, files, question="Which file system has snapshots, ext4 or btrfs?") as at:
        await at.gather(topic="Snapshots in ext4 and btrfs")
        (visual,) = await shown(at)
    assert [[cell.text for cell in row] for row in visual.table.rows] == [
        ["ext4", "no", "yes"],
        ["btrfs", "yes", "no"],
    ]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What were the total sales in each region?", [100, 300]),
        ("How do sales differ by region?", [100, 300]),
    ],
)
async def test_a_sheet_of_records_is_summed_up_and_never_sampled(tmp_path, question, expected):
    rows = [f"{order},{'South,6' if order % 2 else 'North,2'}" for order in range(100)]
    async with scene(
        tmp_path, {"sales.csv": "\n".join(["Order,Region,Sales (EUR)", *rows])}, question=question
    ) as at:
        await at.gather(topic="Sales by region")
        (visual,) = await shown(at)
    assert sorted(point.value for point in visual.figure.chart.points) == expected


async def test_a_long_sheet_gives_a_line_for_each_thing_that_is_named(tmp_path):
    rows = [
        f"{name},{year},{year - 1990 + len(name)}"
        for name in ("Peru", "Chile", "Bolivia")
        for year in range(2000, 2020)
    ]
    files = {"copper.csv": "\n".join(["Country,Year,Copper output (t)", *rows])}
    async with scene(tmp_path, files, question="How has copper output changed in Peru and Chile?") as at:
        await at.gather(topic="Copper output")
        (visual,) = await shown(at)
    chart = visual.figure.chart
    assert (chart.form, len(chart.points), {point.series for point in chart.points}) == (
        "line",
        40,
        {"Peru", "Chile"},
    )


@pytest.mark.parametrize("order", [("s1", "s2"), ("s2", "s1")])
async def test_a_picture_and_its_copy_go_once_to_the_section_that_they_suit_best(tmp_path, order):
    copy = PLANETS.replace("layers.png", "copy.jpg").replace("Sunlight", "Daylight")
    topics = {"s1": "Missions to Mars and Venus", "s2": "Pressure in the atmosphere of Venus"}
    async with scene(tmp_path, FILES | {"copy.html": copy, "copy.jpg": picture(1, (400, 300), "JPEG")}) as at:
        await asyncio.gather(*(at.gather(section, topics[section]) for section in order))
        at.figures.allot(["s1", "s2"])
        offers = [at.figures.offer(section, EvidenceStore(at.corpus)) for section in ("s1", "s2")]
        assert [offer.count("[P") for offer in offers] == [0, 1]
        assert sum("0.007" in offer for offer in offers) == 1
        assert (await at.make(Search(kind="search", query="the atmosphere of Venus"), "s1")).id is None
        assert (await at.make(SimpleDirective(handle="[p1]"), "s2")).id == at.figures.figure_id("s2", "P1")
        assert (await at.make(SimpleDirective(handle="P1"), "s2")).id is None


async def test_a_picture_whose_section_was_not_written_tops_up_another(tmp_path):
    async with scene(tmp_path) as at:
        await asyncio.gather(at.gather("s1", "Missions to Mars and Venus"), at.gather("s2"))
        at.figures.allot(["s1", "s2"])
        assert "[P" not in at.figures.offer("s1", at.store)
        added = await at.figures.top_up({"s1": []}, 2, {"s1": 3})
        figures = [(each.figure.section, each.figure.location) for each in added if each.figure]
        assert figures == [("s1", None), ("s1", "layers.png")] and added[0].figure.chart
        assert await at.figures.top_up({"s1": added}, 2, {"s1": 3}) == []


async def test_a_section_with_no_free_paragraph_is_not_topped_up(tmp_path):
    async with scene(tmp_path) as at:
        await at.gather()
        assert len(await at.figures.top_up({"s1": []}, 2, {"s1": 1})) == 1


async def test_one_panel_stands_for_its_figure(tmp_path):
    page = PLANETS.replace('<img src="layers.png">', '<img src="layers.png"><img src="more.png">')
    async with scene(tmp_path, FILES | {"planets.html": page, "more.png": picture(5)}) as at:
        await at.gather()
        assert sum(bool(each.figure and each.figure.location) for each in await shown(at)) == 1


async def test_a_search_finds_a_picture_that_is_not_in_memory(tmp_path):
    async with scene(tmp_path) as at:
        await at.gather()
        figure = (await at.make(Search(kind="search", query="a loaf of rye bread"))).figure
        assert (figure.kind, figure.location) == ("search", "loaf.png")
        at.figures.sweep([])
    assert not (tmp_path / figure.file).exists()


@pytest.mark.parametrize(
    "content",
    [picture(1, kind="JPEG", mode="CMYK"), picture(1, mode="RGBA"), picture(1, (1200, 200)), SVG],
    ids=["cmyk", "transparent", "wide", "svg"],
)
async def test_a_figure_is_kept_even_after_its_file_has_gone(tmp_path, content):
    async with scene(tmp_path, FILES | {"layers.png": content}) as at:
        await at.gather()
        (tmp_path / "docs" / "layers.png").unlink()
        figure = (await shown(at))[0].figure
    assert figure.location == "layers.png" and Image.open(tmp_path / figure.file).format in ("PNG", "JPEG")


async def test_a_bad_picture_and_a_failed_search_are_noted(tmp_path, monkeypatch):
    async def down(*_):
        raise OutageError("The picture search is down.")

    async with scene(tmp_path, FILES | {"layers.png": "<html>Not found</html>"}) as at:
        monkeypatch.setattr(type(at.corpus), "search_pictures", down)
        await at.gather()
        assert all(visual.table or visual.figure.chart for visual in await shown(at))
    assert "is down" in at.figures.notes[0].reason and "layers.png" in at.figures.notes[1].text


@pytest.mark.parametrize(
    ("size", "captioned", "passes"),
    [
        ((1, 1), True, False),
        ((150, 150), True, False),
        ((900, 220), False, False),
        ((900, 120), True, True),
        ((480, 360), False, True),
    ],
)
def test_filters(size, captioned, passes):
    data = picture(1, size)
    assert (flaw(open_picture(data), data, captioned=captioned) is None) == passes
    assert flaw(Image.new("RGB", (500, 500), "grey"), bytes(9000), captioned=True) == "blank"


def test_a_stored_picture_is_small_and_carries_no_metadata():
    noise = Image.frombytes("RGB", (1500, 1000), random.Random(0).randbytes(4_500_000))
    noise.info["comment"] = b"taken at home"
    data, suffix = encode(noise, 1400, 100)
    assert suffix == "jpg" and len(data) <= 100 * 1024 and b"taken at home" not in data


async def test_a_users_picture_is_recognised_in_the_sources_and_shown(tmp_path):
    (tmp_path / "mine.jpg").write_bytes(picture(3, (400, 300), "JPEG"))
    (tmp_path / "notes.png").write_text("not a picture")
    async with scene(tmp_path) as at:
        assert "rye bread" in (await at.figures.add_user_pictures([tmp_path / "mine.jpg"]))[0]
        with pytest.raises(UsageError, match=r"notes\.png"):
            await at.figures.add_user_pictures([tmp_path / "notes.png"])
        await asyncio.gather(at.gather("s1"), at.gather("s2", "Baking bread"))
        at.figures.allot(["s1", "s2"])
        found = [[each.figure.location for each in await shown(at, s) if each.figure] for s in ("s1", "s2")]
    assert "loaf.png" not in found[0] and found[1][0] == "loaf.png"


def grainy(draw, background):
    """With a photo's many colours, so that it is not taken for a drawing."""
    image = Image.new("RGB", (480, 360), background)
    draw(ImageDraw.Draw(image))
    grain = np.random.default_rng(0).normal(0, 9, (360, 480, 3))
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(1))) + grain
    return saved(Image.fromarray(pixels.clip(0, 255).astype("uint8")), "JPEG")


def planet(pen):
    for radius in range(140, 0, -4):
        shade = 250 - radius
        pen.circle((240, 180), radius, (shade, shade // 2, shade // 4))


def logo(pen):
    pen.regular_polygon((110, 180, 60), 6, fill="navy")
    pen.text((190, 180), "ACME", "navy", ImageFont.load_default(84), anchor="lm")


@pytest.mark.parametrize(("draw", "background", "kept"), [(planet, "black", 1), (logo, "white", 0)])
async def test_a_photo_with_no_caption_must_look_like_the_topic(tmp_path, draw, background, kept):
    page = """<h1>The red planet Mars</h1><p>Seen from space, Mars is a red planet.
    Rust in its dust gives the planet Mars its red colour.</p><img src="a1.jpg">"""
    files = {"mars.html": page, "a1.jpg": grainy(draw, background)}
    async with scene(tmp_path, files, question="Why is the planet Mars red?") as at:
        await at.gather(topic="The red planet Mars, seen from space")
        assert len(await shown(at)) == kept and at.figures.notes == []


async def test_a_drawing_that_its_text_announces_is_shown_and_codes_are_not_charted(tmp_path):
    levels = "".join(f"<tr><td>{name}</td><td>{10 * n}</td></tr>" for n, name in enumerate(LEVELS, 1))
    page = f"""<h1>Logging</h1><p>Logging passes each event from loggers to handlers by its level.</p>
    <table><caption>Logging levels</caption><tr><th>Level</th><th>Numeric value</th></tr>{levels}</table>
    {"<p>Handlers may also filter.</p>" * 4}<p>The flow of log events from loggers to handlers is
    illustrated in the following diagram.</p><img src="a1.png">"""
    question = "How does logging work, and what is the numeric value of each level?"
    async with scene(tmp_path, {"log.html": page, "a1.png": picture(5)}, question=question) as at:
        await at.figures.gather("s1", "Logging levels and the flow of events", [], at.prose[:1])
        drawing, table = await shown(at)
    assert drawing.figure.location.endswith("a1.png") and len(table.table.rows) == len(LEVELS)
