"""The page, as a user works it in Chromium. With SCREENSHOTS=DIR, each state is saved at two widths."""

import os
import shutil
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import pytest_asyncio

from factbound import Library, load_settings
from factbound.models import connection
from factbound.render.browser import BROWSER_NAMES
from tests.harness.test_forms import TABLE, ending_with
from tests.harness.test_gates import TRUE, with_roles
from tests.support.chat_server import ChatServer
from tests.support.filings import annual_report
from tests.support.judge import is_judging
from tests.support.pdfs import HARBOURS, typeset
from tests.support.running import EXAMPLES, VOLCANO, VOLCANO_QUESTION, quoted_report, volcano_folder
from tests.support.scripted_roles import play, role_of
from tests.support.serving import Held, serving, start, tls_proxy
from tests.support.web_server import WebServer

pytestmark = pytest.mark.asyncio(loop_scope="module")
playwright = pytest.importorskip("playwright.async_api")
expect = playwright.expect

DESKTOP, PHONE = {"width": 1366, "height": 850}, {"width": 375, "height": 760}
EXCESS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
PATIENCE_MS = 120_000
HOSTILE = '<img src=x onerror="alert(1)">'


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if not (program := next(filter(None, map(shutil.which, BROWSER_NAMES)), None)):
        pytest.skip("No Chromium was found.")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = [only_loopback, "--no-proxy-server", "--disable-background-networking", "--disable-gpu"]
    async with (
        playwright.async_playwright() as driver,
        await driver.chromium.launch(executable_path=program, args=flags) as started,
    ):
        yield started


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """A script error, a breach of the page's policy or a request to another host fails the test."""
    page, faults = await browser.new_page(viewport=DESKTOP, ignore_https_errors=True), []
    page.set_default_timeout(PATIENCE_MS)
    own = ("127.0.0.1", None)
    page.on("request", lambda request: urlsplit(request.url).hostname in own or faults.append(request.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
    yield page
    await page.close()
    assert faults == []


async def sees(page, text, state=None):
    """Waits for the text. A named state must also fit a phone."""
    await expect(page.get_by_text(text).first).to_be_visible(timeout=PATIENCE_MS)
    for size in (PHONE, DESKTOP) if state else ():
        await page.set_viewport_size(size)
        assert await page.evaluate(EXCESS) == 0, state
        if folder := os.environ.get("SCREENSHOTS"):
            await page.screenshot(path=Path(folder, f"{state}-{size['width']}.png"), full_page=True)


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).first.click()


async def accessible(page):
    from axe_playwright_python.async_playwright import Axe

    found = await Axe().run(page, options={"iframes": False, "resultTypes": ["violations"]})
    assert not found.violations_count, found.generate_report()


def file(name, text):
    return {"name": name, "mimeType": "text/markdown", "buffer": text.encode()}


async def test_upload_edit_the_plan_run_reload_cite_and_export(page, tmp_path):
    with (
        WebServer() as site,
        ChatServer(held := Held("conclude"), context=8192) as chat,
        serving(tmp_path / "runs", site=site, chat=chat) as client,
    ):
        await page.goto(str(client.base_url))
        await sees(page, "No reports yet", "empty")
        await page.get_by_label("Question").fill(VOLCANO_QUESTION)
        await page.get_by_label("Drop documents").set_input_files(file("kessa.md", VOLCANO))
        await expect(page.get_by_label("The web")).not_to_be_checked()
        await page.get_by_label("Review the plan first").check()
        await sees(page, "kessa.md", "question")
        await accessible(page)
        await press(page, "Write a report")

        await sees(page, "Plan to review", "plan")
        titles = page.get_by_label("Section title")
        while await titles.count() > 1:
            await page.get_by_label("Remove section").last.click()
        await press(page, "+ Add a section")
        await titles.last.fill(f"Watching {HOSTILE}")
        await page.get_by_label("Searches").last.fill("How is the volcano monitored?")
        await page.get_by_label("Move up").last.click()
        await press(page, "Start research")

        await sees(page, "Writing the answer")
        await page.reload()
        await sees(page, "Writing the answer", "running")
        first = page.locator(".planned").first
        for text in (f"Watching {HOSTILE}", "How is the volcano monitored?", "accepted", "sentences checked"):
            await expect(first).to_contain_text(text)
        await expect(page.locator(".planned")).to_have_count(2)
        held.released.set()

        await sees(page, "Follow up")
        report = page.frame_locator("iframe")
        await report.locator("[data-verdict=supported]", has_text="14 seismometers").first.click()
        await expect(report.locator(".passage.open mark")).to_contain_text("14 seismometers")
        await page.keyboard.press("Escape")
        await sees(page, "Complete", "report")
        async with page.expect_download() as saving:
            await press(page, "PDF")
        saved = await saving.value
        assert saved.suggested_filename.endswith(".pdf") and (await saved.path()).read_bytes()[:5] == b"%PDF-"
        await press(page, "Verify")
        await sees(page, "as the run left them")

        await page.get_by_label("Follow-up", exact=True).fill("The rules of cricket")
        await press(page, "Add a section")
        await sees(page, "The sources say nothing about", "not-extended")
        await press(page, "Delete")
        await sees(page, "No reports yet")
        assert not site.requests


async def test_a_section_is_shown_once_it_is_checked_while_another_is_still_being_written(page, tmp_path):
    others_may_write, false = threading.Event(), "The eruption went on for 14 days."
    more = f"## Its length\n\n1. {false} [{{handle}}]\n2. It went on for 41 days. [{{handle}}]\n\n{TABLE}"

    def write(request):
        if not (written := ending_with(more, length="41 days")(request)):
            others_may_write.wait(200)
        return written

    with (
        ChatServer(with_roles(write=write), context=8192) as chat,
        serving(tmp_path / "runs", docs=[volcano_folder(tmp_path)], chat=chat) as client,
    ):
        try:
            await page.goto(f"{client.base_url}/#{start(client).removeprefix('/api')}")
            await sees(page, "A preview", "section")
            [shown] = await page.locator(".written:not(:empty)").all()
            await expect(shown.get_by_role("heading")).to_have_text("Its length")
            await expect(shown.get_by_role("cell")).to_have_text(["41 days"] * 2)
            text = await shown.inner_text()
            assert TRUE in text and false not in text
            await accessible(page)
        finally:
            others_may_write.set()
        await sees(page, "Follow up")
        await expect(page.locator(".written")).to_have_count(0)


async def test_runs_that_fail_are_cancelled_or_find_nothing(page, tmp_path, docs):
    with (
        ChatServer([401], context=8192) as chat,
        serving(tmp_path / "runs", docs=[docs], chat=chat) as client,
    ):
        await page.goto(str(client.base_url))
        await page.get_by_label("Question").fill(VOLCANO_QUESTION)
        await page.get_by_label("docs", exact=True).uncheck()
        await press(page, "Write a report")
        await sees(page, "Choose a source", "no-source")
        await page.get_by_label("docs", exact=True).check()
        await press(page, "Write a report")
        await sees(page, "Once the cause is mended", "failed")

        chat.script = held = Held("plan")
        await press(page, "Resume")
        await sees(page, "Planning")
        await press(page, "Cancel")
        await sees(page, "You cancelled this run", "cancelled")
        held.released.set()

        await page.get_by_role("link", name="Research").click()
        await page.get_by_label("Model").select_option("None")
        await page.get_by_label("Question").fill("How many seismometers watch the volcano?")
        await press(page, "Just answer")
        await sees(page, "14 seismometers", "answer")
        await page.get_by_label("Question").fill("Who won the 1998 football World Cup?")
        await page.keyboard.press("Enter")
        await sees(page, "Open by itself", "no-evidence")
        await page.go_back()
        await sees(page, "Cancelled", "list")
        await page.get_by_role("link", name="Library").click()
        await sees(page, "This server has no library", "no-library")
        await page.goto(f"{client.base_url}#/runs/none")
        await sees(page, "There is no run", "missing")
    await page.get_by_role("link", name="Research").click()
    await sees(page, "The server does not answer", "unreachable")


async def test_search_the_library_and_check_a_report_behind_a_token(page, tmp_path, docs):
    picture = shutil.copy(EXAMPLES / "figures" / "solar-cell.svg", docs)
    (docs / "cell.md").write_text("# Solar cells\n\n![The layers of a solar cell](solar-cell.svg)\n")
    settings = {"look_at_pictures": False}
    Library(tmp_path / "library", load_settings(library=settings)).index(docs)
    with serving(tmp_path / "runs", library=tmp_path / "library", token="a-long-enough-secret") as client:
        await page.goto(f"{client.base_url}".replace("//", "//me:a-long-enough-secret@") + "#/library")
        await page.get_by_label("Search for").fill("mudflows")
        await press(page, "Search")
        await sees(page, "Mudflows are the greatest hazard", "search")
        await page.get_by_label("Search for").clear()
        await page.get_by_label("Drop a picture").set_input_files(picture)
        await press(page, "Search")
        await sees(page, "The layers of a solar cell", "search-by-picture")
        await expect(page.locator(".passage img").first).not_to_have_js_property("naturalWidth", 0)
        await page.locator(".passage img").first.click()
        await expect(page.locator(".viewer .marked img")).not_to_have_js_property("naturalWidth", 0)
        await page.keyboard.press("Escape")
        await page.get_by_label("Remove solar-cell.svg").click()
        for pictures in (False, True):
            await page.get_by_label("Search for").fill("qzxv blorft wubnik")
            await page.get_by_label("Find pictures").set_checked(pictures)
            await press(page, "Search")
            await sees(page, "Nothing was found")

        await page.get_by_role("link", name="Check").click()
        pasted = "The Kessa volcano last erupted in 1987. The eruption of the volcano lasted 14 days."
        await page.get_by_label("Report", exact=True).fill(pasted)
        await press(page, "Check it")
        await sees(page, "Findings", "check")
        await expect(page.locator(".claim.red")).to_contain_text("lasted 41 days")
        await expect(page.locator(".claim.green")).to_contain_text("1987")
        await page.emulate_media(color_scheme="dark")
        await accessible(page)


async def test_a_dropped_folder_keeps_its_paths_and_leaves_out_what_is_hidden(page, tmp_path, docs):
    (deep := tmp_path / "field notes" / "火山").mkdir(parents=True)
    (deep / "kessa.md").write_text(VOLCANO.replace("14 seismometers", "23 seismometers"), "utf-8")
    (deep / ".env").write_text("SECRET=1")
    for number in range(120):  # a browser lists a folder 100 entries at a time
        (deep.parent / f"{number}.txt").write_text(f"Boat {number} is blue.")
    with serving(tmp_path / "runs", docs=[docs]) as client:
        await page.goto(str(client.base_url))
        box, session = await page.locator(".drop").bounding_box(), await page.context.new_cdp_session(page)
        dragged = {"items": [], "files": [str(deep.parent)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            event = {"type": step, "x": box["x"] + 20, "y": box["y"] + 20, "data": dragged}
            await session.send("Input.dispatchDragEvent", event)
        await sees(page, "109 more files", "folder")
        await expect(page.get_by_label("docs", exact=True)).not_to_be_checked()
        await page.get_by_label("Question").fill("How many seismometers watch the volcano?")
        await press(page, "Just answer")
        await sees(page, "23 seismometers")
        await sees(page, "field notes/火山/kessa.md", "folder-answer")


async def test_in_a_notebook_a_link_to_a_section_stays_within_the_report(page, quoted):
    with WebServer() as notebook:
        notebook.add("/notebook", f"<!doctype html><meta charset=utf-8>{quoted._repr_html_()}")
        await page.goto(f"{notebook.url}/notebook")
        report = page.frame_locator("iframe")
        await report.locator('a[href="#checks"]:visible').first.click()
        await expect(report.locator("#checks:target")).to_be_in_viewport()
        assert page.frames[1].url == "about:srcdoc#checks"


async def test_a_model_that_is_slow_or_down_and_then_a_server_that_is(page, tmp_path, docs, monkeypatch):
    monkeypatch.setattr(connection, "SLOW_REPLY", 0.2)
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)
    with ChatServer(lambda _: chat.closing.wait(), context=8192) as chat:
        with serving(tmp_path / "runs", docs=[docs], chat=chat) as client:
            await page.goto(str(client.base_url))
            await page.get_by_label("Question").fill(VOLCANO_QUESTION)
            await press(page, "Just answer")
            await sees(page, "scripted is slow", "slow")
            await press(page, "Cancel")
            await expect(page.get_by_role("button", name="Just answer")).to_be_enabled()

            chat.script = lambda request: play(request) if role_of(request) == "plan" else 500
            await press(page, "Write a report")
            await sees(page, "Mend the cause above", "outage")
            await expect(page.locator(".panel")).to_contain_text("HTTP 500")
            await expect(page.frame_locator("iframe").locator("header").first).not_to_contain_text("scripted")
            await press(page, "Resume")
            await sees(page, "stopped again")

            chat.script = lambda _: chat.closing.wait()
            await press(page, "Resume")
            await sees(page, "the run goes on")
        await sees(page, "No connection", "server-down")
        await expect(page.get_by_text("the run goes on")).to_have_count(0)


async def test_nothing_typed_or_dropped_is_lost_by_leaving(page, tmp_path, docs):
    with serving(tmp_path / "runs", docs=[docs]) as client:
        await page.goto(f"{client.base_url}#/check")
        await page.get_by_label("Report", exact=True).fill(
            pasted := "The Kessa volcano last erupted in 1987."
        )
        await press(page, "Check it")
        await sees(page, "Findings")
        await page.get_by_role("link", name="Research").click()
        for text in (VOLCANO, "Another file."):
            await page.get_by_label("Drop documents, folders").set_input_files(file("notes.md", text))
        await sees(page, "notes (2).md")
        await page.go_back()
        await sees(page, "Findings")
        await page.reload()
        await expect(page.get_by_label("Report", exact=True)).to_have_value(pasted)

        await page.get_by_role("link", name="Research").click()
        (saved := docs.parent / "saved.md").write_text("First.")
        # Chromium notes a chosen file's time in the background, and surely by the time it has been read.
        await page.evaluate("addEventListener('change', (e) => (read = e.target.files?.[0].text()), true)")
        await page.get_by_label("Drop documents, folders").set_input_files(saved)
        await sees(page, "saved.md")
        assert await page.evaluate("read") == "First."
        saved.write_text("Second, and longer.")
        os.utime(saved, (0, 0))
        await page.get_by_label("Question").fill(VOLCANO_QUESTION)
        await page.get_by_label("Review the plan first").check()
        await press(page, "Write a report")
        await sees(page, "“saved.md” was changed")
        await page.get_by_label("Remove saved.md").click()
        await press(page, "Write a report")
        await page.get_by_label("Section title").first.fill("My own title")
        await page.reload()
        await expect(page.get_by_label("Section title").first).to_have_value("My own title")

        await page.set_viewport_size(PHONE)
        await page.evaluate("document.documentElement.style.fontSize = '200%'")
        await expect(page.get_by_role("link", name="Check")).to_be_in_viewport(ratio=1)


async def test_a_judge_and_a_follow_up_with_a_model_behind_a_proxy_with_tls(page, quoted, wider_docs):
    def script(request):
        return play(request) if role_of(request) != "other" else "The volcano has 14 seismometers. [s1]"

    token = "a-long-enough-secret"
    with (
        ChatServer(script, context=32768) as chat,
        serving(
            quoted.folder.parent, docs=[wider_docs], chat=chat, token=token, names=["127.0.0.1"]
        ) as client,
        tls_proxy(client) as address,
    ):
        await page.goto(address.replace("//", f"//me:{token}@") + "/#/check")
        await page.get_by_label("Report", exact=True).fill("Kessa was most recently active in 1987.")
        await press(page, "Check it")
        await sees(page, "Findings")
        assert any(map(is_judging, chat.requests))

        await page.get_by_role("link", name="Research").click()
        await page.get_by_label("Question").fill(VOLCANO_QUESTION)
        await press(page, "Write a report")
        await page.get_by_label("Follow-up", exact=True).fill("How many seismometers watch the volcano?")
        asked = len(chat.requests)
        await press(page, "Ask")
        await expect(page.locator(".panel .answer")).to_contain_text("14 seismometers", timeout=PATIENCE_MS)
        assert len(chat.requests) > asked


async def test_fill_a_table_open_a_cell_and_download_it(page, tmp_path):
    (report := tmp_path / "alder.html").write_text(annual_report("Alder Foods"), "utf-8")
    with serving(tmp_path / "runs", docs=[report]) as client:
        await page.goto(f"{client.base_url}#/table")
        await page.get_by_label("Columns").fill("Cost of sales\nShare = Cost of sales / Revenue * 100")
        await press(page, "Fill it")
        await press(page, "58.3%")
        await sees(page, "= $1,200 million", "table")
        await accessible(page)
        await page.get_by_role("link", name="alder.html").last.click()
        await expect(page.locator(".viewer td mark")).to_have_text("1,200", timeout=PATIENCE_MS)
        await sees(page, "As it was read", "viewer-html")
        await press(page, "Close")
        async with page.expect_download() as download:
            await press(page, "CSV")
        assert "700000000" in Path(await (await download.value).path()).read_text("utf-8")


async def test_open_a_pdf_at_a_cell_then_edit_rename_and_undo(page, tmp_path):
    (pdf := tmp_path / "Harbour report.pdf").write_bytes(typeset(HARBOURS))
    run = quoted_report("How many boats and berths do the harbours have?", pdf, tmp_path / "runs" / "mine")
    with serving(tmp_path / "runs", docs=[pdf]) as client:
        await page.goto(f"{client.base_url}#/runs/mine")
        report = page.frame_locator("iframe")
        card = report.locator(".passage.open")
        await report.locator(".tabular .cited", has_text="1,270").click()
        await card.locator(".crop").click()
        await report.locator(".enlarged").click()
        await card.get_by_role("link", name="Open the source").click()
        await expect(page.get_by_alt_text("Page 2")).to_be_visible(timeout=PATIENCE_MS)
        await expect(page.locator(".highlight")).to_be_in_viewport()
        await sees(page, "of 2", "viewer-pdf")
        await accessible(page)
        async with page.expect_download() as saving:
            await page.get_by_role("link", name="Download").click()
        assert (await saving.value).suggested_filename == pdf.name
        await press(page, "Close")

        await card.get_by_label("Close").click()
        await report.locator(".tabular .cited", has_text="412").click()
        await card.get_by_role("button", name="Edit").click()
        await page.get_by_label("Text", exact=True).fill("415")
        await press(page, "Check and save")
        await sees(page, "the report is unchanged", "edit-refused")
        await press(page, "Keep it as mine")
        own = report.locator(".tabular .cited", has_text="415")
        await expect(own).to_contain_text("The author’s own", timeout=PATIENCE_MS)
        await report.get_by_role("button", name="Rename").click()
        await page.get_by_label("Text", exact=True).fill(HOSTILE)
        await page.keyboard.press("Enter")
        await expect(report.locator(".sources")).to_contain_text(HOSTILE, timeout=PATIENCE_MS)
        await press(page, "Undo")
        await sees(page, "Undo takes back the edit “415”", "edited")
        await press(page, "Undo")
        await expect(report.locator(".tabular")).to_contain_text("412", timeout=PATIENCE_MS)

    stored, sent = page.locator('a[href^="sources/"]'), Path(shutil.copy(run.html, tmp_path))
    await page.goto(run.html.as_uri())
    await expect(stored.first).to_be_attached()
    await page.goto(sent.as_uri())
    await expect(stored).to_have_count(0)
