import asyncio
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files

import pytest
import pytest_asyncio
from PIL import Image

from factbound.core.report import Layout
from factbound.render import write_report
from factbound.render.browser import (
    NoBrowserError,
    inspect_page,
    open_browser,
    page_inspector,
    screenshot_html,
)
from tests.support.hostile import HOSTILE, rewritten
from tests.support.reports import MARS, VENUS

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect = pytest.importorskip("playwright.async_api").expect

OPEN_EVERYTHING = "document.querySelectorAll('details').forEach(details => details.open = true)"
EXCESS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    try:
        async with open_browser() as started:
            yield started
    except NoBrowserError as error:
        pytest.skip(str(error))


@pytest_asyncio.fixture(loop_scope="module")
async def show(browser, tmp_path):
    """Opens a report as a reader would. Any request, script error or breach of its policy fails the test."""
    pages, faults, path = [], [], tmp_path / "report.html"

    async def show(report, width=1000, **options):
        write_report(report, tmp_path)
        pages.append(page := await browser.new_page(viewport={"width": width, "height": 800}, **options))
        own = (path.as_uri(), "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        await page.goto(path.as_uri())
        return page

    yield show
    for page in pages:
        await page.close()
    assert faults == []


def sentence(page, claim):
    return page.locator(f"[data-claim='{claim}']")


def marked(page):
    return page.locator(".passage:visible mark")


@pytest.mark.parametrize(("width", "scheme", "language"), [(1000, "light", "en"), (390, "dark", "ar")])
async def test_no_overflow_and_no_serious_accessibility_finding(show, essay, width, scheme, language):
    essay.language = language
    page = await show(essay, width, color_scheme=scheme)
    await page.evaluate(OPEN_EVERYTHING)
    await sentence(page, "m1").click()
    assert await page.evaluate(EXCESS) == 0
    await page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text("utf-8"))
    findings = await page.evaluate("axe.run({resultTypes: ['violations']}).then(result => result.violations)")
    assert [
        (f["id"], f["nodes"][0]["html"]) for f in findings if f["impact"] in ("serious", "critical")
    ] == []


@pytest.mark.parametrize("width", [1000, 390])
async def test_hostile_and_unbreakable_text_stays_text_within_the_window(show, essay, width):
    page = await show(rewritten(essay, lambda text: f"{HOSTILE} {'W' * 70} {text}"), width)
    await page.evaluate(OPEN_EVERYTHING)
    await sentence(page, "c1").click()
    assert await page.evaluate("[window.broken, document.scripts.length]") == [None, 1]
    assert await page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    await expect(page.locator("h1")).to_contain_text("<script>window.broken=1</script>")
    assert await page.evaluate(EXCESS) == 0


async def test_a_passage_opens_by_hover_and_by_keyboard(show, report):
    page = await show(report)
    await expect(marked(page)).to_have_count(0)
    await sentence(page, "m4").hover()
    await expect(marked(page)).to_have_text(MARS[0])
    await page.mouse.move(5, 5)
    await expect(marked(page)).to_have_count(0)

    link = sentence(page, "c2").locator("..")
    await link.press("Enter")
    await expect(marked(page)).to_have_text(VENUS[1])
    await expect(marked(page)).to_be_in_viewport()
    await page.keyboard.press("Escape")
    await expect(marked(page)).to_have_count(0)
    await expect(link).to_be_focused()


async def test_a_tap_opens_an_analysis_and_leads_to_its_premises(show, report):
    page = await show(report, 390, has_touch=True, is_mobile=True)
    await sentence(page, "a3").tap()
    await page.locator(".passage:visible .premises a").last.tap()
    await expect(marked(page)).to_have_text(VENUS[0])
    await expect(sentence(page, "c1")).to_be_in_viewport()
    await page.locator(".passage:visible .close").tap()
    await expect(marked(page)).to_have_count(0)


async def test_passages_and_chart_data_open_without_javascript(show, report):
    page = await show(report, java_script_enabled=False)
    await sentence(page, "m4").hover()
    await expect(marked(page)).to_have_text(MARS[0])
    await page.locator("[data-figure=log] summary").click()
    await page.locator("[data-figure=log] td a").last.click()
    await page.mouse.move(5, 5)
    await expect(marked(page)).to_have_text("0.006")
    await expect(marked(page)).to_be_in_viewport()
    await page.locator(".passage:visible .close").press("Enter")
    await expect(marked(page)).to_have_count(0)


async def test_a_chart_turns_dark_with_the_page(show, report):
    page = await show(report, color_scheme="dark")
    picture = Image.open(io.BytesIO(await page.locator("[data-figure=log] img").screenshot()))
    assert picture.convert("L").resize((1, 1)).getpixel((0, 0)) < 60


async def test_inspection_passes_a_good_page(browser, run):
    found = await inspect_page(run / "report.html")
    assert Image.open(io.BytesIO(found.screenshot)).size == (1000, 2000)
    assert (found.overflow, found.low_contrast, found.walls_of_text, found.tiny_figures) == ([], [], [], [])


async def test_inspection_finds_each_kind_of_fault(browser, report, tmp_path):
    report.claims[4].text *= 30
    report.layout = Layout(density="airy")
    Image.new("RGB", (90, 60)).save(tmp_path / "figures/art.png")
    write_report(report, tmp_path)
    path = tmp_path / "report.html"
    faults = f'<table><td nowrap>{"Wide " * 15}</table><font color="#999">Faint</font></main>'
    path.write_text(path.read_text("utf-8").replace("</main>", faults), "utf-8")
    found = await inspect_page(path)
    assert found.overflow and all("Wide" in fault for fault in found.overflow)
    assert (found.low_contrast, found.walls_of_text, found.tiny_figures) == (
        ['font "Faint"'],
        ["c1"],
        ["art"],
    )


async def test_a_screenshot_runs_no_script_and_fetches_nothing(browser, tmp_path):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self.client_address)

    Image.new("RGB", (50, 50), "red").save(tmp_path / "private.png")
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        own = f"http://127.0.0.1:{server.server_port}"
        screenshot = await screenshot_html(
            f'<link rel=preconnect href="{own}"><link rel=stylesheet href="{own}/a.css"><body bgcolor=blue>'
            f'<img src="{(tmp_path / "private.png").as_uri()}"><img src="{own}/b.png">'
            f'<iframe src="{own}"></iframe>'
            '<script>document.body.bgColor = "red"</script>'
        )
        server.shutdown()
    colours = {colour for _, colour in Image.open(io.BytesIO(screenshot)).convert("RGB").getcolors(10_000)}
    assert (0, 0, 255) in colours and (255, 0, 0) not in colours
    assert requests == []


async def test_a_missing_browser_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTBOUND_BROWSER", str(tmp_path / "chromium"))
    with pytest.raises(NoBrowserError, match="is not a program"):
        await screenshot_html("<p>")


async def test_an_inspector_without_a_browser_fails_only_when_it_is_used(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTBOUND_BROWSER", str(tmp_path / "chromium"))
    async with page_inspector() as inspect:
        with pytest.raises(NoBrowserError):
            await inspect("<p>")


async def test_room_is_made_once_and_only_for_an_inspection(browser):
    made = []
    async with page_inspector(make_room=lambda: made.append(True)) as inspect:
        await asyncio.sleep(0)
        assert not made
        await asyncio.gather(inspect("<p>One"), inspect("<p>Two"))
    assert made == [True]
