"""The steps that use a vision model, scripted. Each falls back to what is done without one."""

from base64 import b64encode
from functools import partial

import pytest
from PIL import Image

from factbound.core.report import Layout
from factbound.harness.figures import SimpleDirective, refine_layout
from factbound.harness.figures.directives import Illustration, Reference
from factbound.harness.figures.selection import CHOICES
from factbound.models.chat import ChatModel
from factbound.render.browser import PageInspection
from factbound.runtime.run import Run
from tests.figures.library import FILES, PLANETS, QUESTION, doubting, picture, scene
from tests.support.chat_server import ChatServer, Fail

TEXT = "The atmosphere of Venus has a far higher pressure than those of Earth and Mars."
FACT = "The clouds of Venus lie at about 50 km."
SEEN = "A red line of temperature against height"
CLOUDS = (
    '<figure><img src="clouds.png"><figcaption>Clouds in the dense atmosphere of Venus.</figcaption></figure>'
)
TWO_PICTURES = FILES | {
    "planets.html": PLANETS.replace("<table>", CLOUDS + "<table>"),
    "clouds.png": picture(4),
}


def eyes(*edits, keep=lambda caption: True, logo=2, unclear=False):
    """A vision model that selects by `keep`, reads FACT, and makes the edits in turn."""

    def reply(request):
        if request.keys == {"pictures"}:
            captions = request.text.partition("<captions>\n")[2].splitlines()[:-1]
            kept = [n for n, caption in enumerate(captions, 1) if keep(caption)]
            return {"pictures": [{"picture": n, "point": "the air is layered"} for n in [*kept, 99]]}
        if "logo" in request.keys:
            return {"logo": logo, "highest": 3, "driest_month": "July"}
        if "facts" in request.keys:
            return {"shows": SEEN, "unclear": unclear, "facts": [FACT, QUESTION, "Venus"]}
        if request.keys == {"shows"}:
            return {"shows": "A map of Olympus Mons"}
        return {"edits": [{"picture": n, "reason": "It helps.", **edit} for n, edit in enumerate(edits, 1)]}

    return ChatServer(reply)


async def refined(at, text=TEXT):
    await at.gather()
    visuals = await at.figures.illustrate("s1", "", at.prose, 2)
    return visuals, *await at.figures.refine_images("s1", text, visuals)


async def test_one_call_selects_a_sections_pictures_and_the_writer_is_told_what_they_show(tmp_path):
    with eyes(keep=lambda caption: "dense" in caption) as server:
        async with scene(tmp_path, TWO_PICTURES, vision=server) as at:
            await at.gather()
    offer = at.figures.offer("s1", at.store)
    assert "dense" in offer and "the air is layered" in offer and SEEN in offer and "steeply" not in offer
    assert [len(request.pictures) for request in server.requests if request.keys == {"pictures"}] == [1]


async def test_sections_share_that_call_which_shows_each_picture_once(tmp_path):
    def choosing(request):
        captions = request.text.partition("<captions>\n")[2].splitlines()[:-1]
        sections = ({"picture": n, "section": 1 + ("dense" in each)} for n, each in enumerate(captions, 1))
        return {"pictures": list(sections)} if request.keys == {"pictures"} else otherwise(request)

    with eyes() as server:
        otherwise, server.script = server.script, choosing
        async with scene(tmp_path, TWO_PICTURES, vision=server) as at:
            await CHOICES.together(at.gather("s1"), at.gather("s2"))
    [request] = [request for request in server.requests if request.keys == {"pictures"}]
    assert request.text.count("Clouds in the dense") == 1
    first, second = (at.figures.offer(name, at.store) for name in ("s1", "s2"))
    assert "steeply" in first and "dense" not in first and "dense" in second and "steeply" not in second


async def test_a_picture_that_was_read_stays_beside_its_fact(tmp_path):
    with eyes({"action": "delete"}) as server:
        async with scene(tmp_path, vision=server) as at:
            await at.gather()
            await at.gather("s2")
            at.figures.allot(["s1", "s2"])
            (fact,) = at.figures.picture_facts("s1")
            assert at.figures.picture_facts("s2") == [] and fact.text == FACT
            name = at.figures.figure_id("s1", fact.handle)
            visual = await at.make(SimpleDirective(handle=fact.handle))
            assert visual.id == name and visual.figure.alt.startswith(f"{SEEN} (Read from")
            visual.pinned = True
            assert (await at.figures.refine_images("s1", TEXT, [visual]))[0] == [visual]
    assert sum("facts" in request.keys for request in server.requests) == 1


async def test_a_picture_that_is_unclear_at_full_size_is_never_shown(tmp_path):
    with eyes(unclear=True) as server:
        async with scene(tmp_path, vision=server) as at:
            await at.gather()
            assert "[P" not in at.figures.offer("s1", at.store)
            added = await at.figures.top_up({"s1": []}, 2, {"s1": 3})
    assert not any(each.figure and each.figure.kind == "source" for each in added)


@pytest.mark.parametrize(
    ("key", "verdict"), [("The red line is temperature.", "read_from_image"), ("Green is life.", "supported")]
)
async def test_a_caption_keeps_the_sentences_that_the_source_or_the_picture_bears_out(tmp_path, key, verdict):
    point = "Below the clouds of Venus, pressure and temperature rise steeply."

    with eyes() as server, ChatServer(partial(doubting, key, false="Green")) as judging:
        async with scene(tmp_path, vision=server, judge=judging) as at:
            await at.gather()
            visual = await at.make(Reference(kind="picture", handle="P1", caption=f"{point} {key}"))
    assert visual.caption == (point if verdict == "supported" else f"{point} {key}")
    assert [claim.verdict for claim in visual.claims] == [verdict]
    assert len(visual.notes) == (verdict == "supported")


async def test_the_picture_editor_sees_the_paragraph_that_a_figure_follows(tmp_path):
    with eyes() as server:
        async with scene(tmp_path, vision=server) as at:
            await at.gather()
            visual = await at.make(SimpleDirective(handle="P1"))
            visual.beside = "It is hot below the clouds."
            await at.figures.refine_images("s1", TEXT, [visual])
    assert "Follows: It is hot below the clouds." in server.requests[-1].text


async def test_an_illustration_is_edited_from_its_own_pixels(tmp_path):
    painted = [Fail(200, {"data": [{"b64_json": b64encode(picture(n)).decode()}]}) for n in (7, 8)]
    with eyes({"action": "restyle", "change": "Thicker clouds"}) as server, ChatServer(painted) as painter:
        async with scene(tmp_path, vision=server, images=painter.settings()) as at:
            await at.gather()
            made = await at.make(Illustration(kind="illustration", subject="The dense atmosphere of Venus"))
            before = (tmp_path / made.file).read_bytes()
            (kept,), notes = await at.figures.refine_images("s1", TEXT, [made])
    assert [note.action for note in notes] == ["repaired"] and kept.figure.kind == "generated"
    assert (tmp_path / kept.file).read_bytes() != before and len(painter.requests) == 2


async def test_a_users_picture_that_no_source_has_is_described(tmp_path):
    (tmp_path / "mine.png").write_bytes(picture(9))
    with eyes() as server:
        async with scene(tmp_path, vision=server) as at:
            assert (await at.figures.add_user_pictures([tmp_path / "mine.png"]))[
                -1
            ] == "A map of Olympus Mons"
            figure = (await refined(at))[1][0].figure
    assert (figure.source, figure.credit) == (
        None,
        "mine.png",
    ) and "Olympus" not in figure.caption + figure.alt


async def test_a_figure_is_cropped_and_another_deleted(tmp_path):
    with eyes({"action": "crop", "box": [0, 0, 50, 100]}, {"action": "delete"}) as server:
        async with scene(tmp_path, vision=server) as at:
            visuals, kept, notes = await refined(at)
    assert kept == visuals[:1] and [note.action for note in notes] == ["repaired", "removed"]
    assert kept[0].figure.cropped and Image.open(tmp_path / kept[0].file).size == (240, 360)


@pytest.mark.parametrize(
    "edit",
    [
        {"action": "crop", "box": [40, 40, 50, 50]},
        {"action": "crop", "box": [0, 0, 480, 360]},
        {"action": "restyle", "change": "line"},
        {"action": "recaption", "change": "Venus has a pressure of 12 bars and an ocean."},
    ],
)
async def test_an_edit_that_would_mislead_is_not_applied(tmp_path, edit):
    with eyes(edit, edit) as server:
        async with scene(tmp_path, vision=server) as at:
            visuals, (source, chart), notes = await refined(at)
    assert [note.action for note in notes] == ["skipped", "skipped"]
    assert source.caption.startswith("The atmosphere of Venus.") and not source.figure.cropped
    assert chart.figure.chart.form == "bar" and not any(visual.claims for visual in visuals)


async def test_a_new_caption_is_checked_and_becomes_a_claim(tmp_path):
    caption = "Below the clouds of Venus, pressure and temperature rise steeply."
    with eyes({"action": "recaption", "change": caption}) as server:
        async with scene(tmp_path, vision=server) as at:
            source = (await refined(at))[1][0]
    assert source.caption == caption
    assert [(claim.id, claim.verdict) for claim in source.claims] == [(f"{source.id}-caption", "supported")]


async def test_a_chart_is_restyled(tmp_path):
    files = {"output.csv": "Year,Solar output (TWh)\n2019,700\n2020,850\n2021,1040\n2022,1320"}
    with eyes({"action": "restyle", "change": "area"}) as server:
        async with scene(tmp_path, files, vision=server, question="How has solar output grown?") as at:
            await at.gather(topic="The growth of solar output")
            visuals = await at.figures.illustrate("s1", "", [], 1)
            assert visuals[0].figure.chart.form == "line"
            (kept,), _ = await at.figures.refine_images("s1", "Solar output grew every year.", visuals)
    assert kept.figure.chart.form == "area"


async def test_with_no_model_a_figure_goes_when_its_text_has_gone(tmp_path):
    async with scene(tmp_path) as at:
        visuals, kept, notes = await refined(at, "Railway timetables are printed twice a year.")
    assert len(notes) == len(visuals) == 2 and kept == []


@pytest.mark.parametrize("reply", ["A nice picture.", Fail(429, headers={"Retry-After": "9999"})])
async def test_a_failing_vision_model_costs_no_figure(tmp_path, reply):
    with ChatServer([reply]) as server:
        async with scene(tmp_path, vision=server) as at:
            visuals, kept, notes = await refined(at)
    assert len(kept) == 2 and kept == visuals
    assert [note.action for note in at.figures.notes + notes] == ["skipped", "skipped"]


async def test_a_model_that_misreads_the_test_chart_decides_nothing(tmp_path):
    with eyes({"action": "delete"}, keep=lambda caption: False, logo=1) as server:
        async with scene(tmp_path, vision=server) as at:
            _, kept, _ = await refined(at)
            assert at.figures.picture_facts("s1") == []
    assert len(kept) == 2 and len(server.requests) == 1 and "misread" in at.figures.notes[0].reason


def page(**faults):
    return PageInspection(
        picture(1), **{"overflow": [], "low_contrast": [], "walls_of_text": [], "tiny_figures": []} | faults
    )


async def test_the_layout_follows_what_was_measured():
    assert (await refine_layout(page(), Layout(), None))[0] == Layout()
    layout, notes = await refine_layout(page(walls_of_text=["c1"], tiny_figures=["s1-f1"]), Layout(), None)
    assert (layout.figure_width, layout.sentences_per_paragraph, len(notes)) == ("wide", 5, 2)


async def test_advice_on_the_layout_yields_to_measurement_and_needs_good_eyesight():
    advice = {"observation": "Dense.", "spacing": "cramped", "figures": "too_small", "paragraphs": "fine"}
    right = {"logo": 2, "highest": 3, "driest_month": "July"}
    with ChatServer([advice, right, advice, right | {"logo": 1}]) as server:
        async with ChatModel(server.settings().model_copy(update={"sees_pictures": True}), Run()) as model:
            layout, _ = await refine_layout(page(overflow=["a table"]), Layout(), model)
            unchanged, notes = await refine_layout(page(), Layout(), model)
    assert (layout.density, layout.figure_width) == ("airy", "text")
    assert unchanged == Layout() and notes[0].action == "skipped"
