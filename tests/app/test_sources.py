"""A cited place is shown in its source, and only sources that the server offers are reached."""

import io
import shutil
from urllib.parse import parse_qsl, urlsplit

import pytest
from lxml import html
from PIL import Image

import factbound
from factbound.core.claims import Claim, cite
from factbound.reading import read_bytes
from factbound.render import source_pages
from factbound.render.citations import bearing_first, file_name
from tests.support.pdfs import HARBOURS, placed, text_at, typeset
from tests.support.running import VOLCANO, quoted_report
from tests.support.serving import serving, upload

QUESTION = "How many boats and berths do the harbours have?"


@pytest.fixture
def harbours(tmp_path):
    (folder := tmp_path / "harbours").mkdir()
    (folder / "Harbour report.pdf").write_bytes(typeset(HARBOURS))
    return folder


def overlap(one, other):
    return min(one[2], other[2]) > max(one[0], other[0]) and min(one[3], other[3]) > max(one[1], other[1])


@pytest.mark.parametrize("turned", ["", "/Rotate 90", "/CropBox [40 300 500 780]"])
def test_words_that_were_stored_without_boxes_are_found_where_reading_puts_them(turned):
    lines = ["The harbour of Orlin holds 412 boats in summer.", "", "", "Its wall was finished in 1931."]
    content = "".join(text_at(72, 700 - 14 * n, line) for n, line in enumerate(lines))
    for pdf in (placed([content], page_entries=turned), *[typeset(HARBOURS)] * (not turned)):
        document = read_bytes(pdf, "a.pdf")
        assert document.spans()
        for span in document.spans():
            bare = cite(span, document).model_copy(update={"boxes": ()})
            found = source_pages.evidence_boxes(pdf, span.page, [bare])
            assert found or span.text == span.row_label, span.text
            assert all(any(overlap(box, known) for known in span.boxes) for box in found), span.text


def test_an_answer_opens_its_page_and_downloads_under_its_own_name(tmp_path, harbours):
    with serving(tmp_path / "runs", docs=[harbours]) as client:
        answer = client.post("/api/ask", json={"question": "How many boats does Vessby have?"}).json()
        [cell] = answer["claims"][0]["evidence"]
        assert ["Vessby", "1,270", "96"] in next(p["table"]["rows"] for p in answer["passages"] if p["table"])
        path = f"/api/sources/{cell['source']}"
        view = client.get(path, params={"span": cell["span"].partition(".")[2]}).json()
        assert (view["page"], view["pages"], view["boxes"]) == (2, 2, cell["boxes"])
        page = Image.open(io.BytesIO(client.get(f"{path}/pages/2").content)).convert("L")
        box = [side * length for side, length in zip(view["boxes"][0], page.size * 2, strict=True)]
        assert page.crop(box).getextrema()[0] < 100
        assert client.get(f"{path}/pages/3").status_code == 422
        assert client.get(f"{path}/file").headers["content-disposition"].endswith("Harbour%20report.pdf")


def test_a_long_sheet_is_shown_around_its_cell_and_markup_stays_text(client):
    rows = "".join(f"<b>{number}</b>,{number * 3}\n" for number in range(1000))
    data = f"Name,Count\n{rows}".encode()
    scope, source = {"uploads": upload(client, **{"a.csv": data})}, read_bytes(data, "a.csv").source.id
    view = client.get(f"/api/sources/{source}", params=scope | {"span": ["0.1401", "9.9", "0.-1"]}).json()
    [row] = [row for row in view["blocks"][0]["rows"] if any(marked for _, marked in row)]
    assert row == [["<b>700</b>", False], ["2100", True]] and len(view["blocks"][0]["rows"]) == 200
    later = client.get(f"/api/sources/{source}", params=scope | {"start": view["later"]}).json()
    assert later["blocks"][0]["rows"][0][0][0] == "<b>850</b>" and later["later"] is None


def test_only_what_the_server_offers_is_reached(tmp_path, docs, harbours):
    (harbours / "salaries.md").write_text("The harbour master earns 91,000 crowns a year.")
    run = quoted_report(QUESTION, harbours, tmp_path / "runs" / "mine")
    private = read_bytes((harbours / "salaries.md").read_bytes(), "salaries.md").source.id
    assert private not in {source.id for source in run.sources}
    asked = {"question": "What does the harbour master earn?", "run": "mine"}
    with serving(tmp_path / "runs", docs=[docs]) as client:
        assert client.get(f"/api/sources/{run.sources[0].id}?run=mine").is_success
        for scope in ({}, {"run": "mine"}, {"docs": str(harbours)}, {"docs": "docs/../harbours"}):
            for part in ("", "/file", "/pages/1", "/pictures/0"):
                assert client.get(f"/api/sources/{private}{part}", params=scope).is_client_error
        assert "91,000" not in client.post("/api/ask", json=asked).text
    with serving(tmp_path / "runs", docs=[harbours]) as client:
        answer = client.post("/api/ask", json=asked).json()
        assert "91,000" in answer["answer"]
        assert "Searched: harbours, the one source that the run stored." in answer["notes"]
        assert client.get(f"/api/sources/{private}?run=mine").is_success


def test_the_page_and_its_export_hold_crops_and_no_dead_link(tmp_path, harbours, monkeypatch):
    run = quoted_report(QUESTION, harbours, tmp_path / "runs" / "mine")

    def links(page):
        return [href for href in page.xpath("//a/@href") if not href.startswith("#")]

    own = html.fromstring(run.html.read_bytes())
    exported = html.fromstring(factbound.export(run.folder, "html", tmp_path / "sent.html").read_bytes())
    assert links(own) and all((run.folder / href.partition("#")[0]).exists() for href in links(own))
    assert not links(exported)
    for page in (own, exported):
        assert len(page.xpath("//svg[@class='crop']/rect")) > len(page.xpath("//image")) == 1
    with serving(tmp_path / "runs", docs=[harbours]) as client:
        for href in links(html.fromstring(client.get("/api/runs/mine/page").content)):
            query = parse_qsl(urlsplit(href.replace("#", "")).query)
            view = client.get(f"/api/sources/{query.pop(1)[1]}", params=query).json()
            assert view["boxes"] or len(query) == 1
    monkeypatch.setattr(source_pages, "CROP_BYTES", 100)
    assert b"<image" not in factbound.export(run.folder, "html").read_bytes()
    assert factbound.verify(run.folder).ok


def test_a_follow_up_reads_the_present_text_of_a_file_that_was_edited(quoted, wider_docs):
    (wider_docs / "ferry.md").write_text("The ferry to Orlin takes 35 minutes.")
    assert "35 minutes" in factbound.ask("How long does the ferry take?", run=quoted.folder).answer
    assert not factbound.ask("How long does the ferry take?", run=quoted.folder, stored_only=True).answer
    file = wider_docs / "kessa.md"
    file.write_text(file.read_text().replace("3 tonnes", "8 tonnes"))
    answer = factbound.ask("How much coffee does the soil yield?", run=quoted.folder)
    assert "8 tonnes" in answer.answer and "3 tonnes" not in answer.model_dump_json()
    assert "kessa.md has changed since the report." in answer.notes
    longer = factbound.extend(quoted.folder, "Coffee farming")
    assert "8 tonnes" in longer.markdown and "3 tonnes" not in longer.markdown
    assert [source.superseded for source in longer.sources] == [True, False]
    assert f"{quoted.sources[0].title} (earlier version)" in longer.markdown
    assert factbound.verify(quoted.folder).ok
    shutil.rmtree(wider_docs)
    assert "3 tonnes" not in factbound.ask("How much coffee does the soil yield?", run=quoted.folder).answer


def test_cells_whose_values_a_claim_does_not_give_come_last():
    document = read_bytes(b"Name,2020,2021\nRevenue,166761,195929\nStores,795,817\n", "a.csv")
    cells = [cite(span, document) for span in document.spans() if span.value]
    for text, shown in {"It was 196 billion, in 817 stores.": ["195929", "817"], "It rose.": None}.items():
        first, rest = bearing_first(Claim(id="c", section="s", text=text, verdict="supported"), cells, {})
        assert [cell.quote for cell in first] == (shown or [cell.quote for cell in cells])
        assert len(first) + len(rest) == 4
    premise = Claim(id="p", section="s", text="It grew.", verdict="supported", evidence=cells)
    worked = premise.model_copy(update={"premises": ["p"], "workings": ["817 - 795"], "evidence": []})
    assert bearing_first(worked, [], {"p": premise}) == (cells[2:], [])


@pytest.mark.parametrize(
    ("location", "name"),
    [("notes/火山.md", "火山.md"), ("https://me:pw@a.org/x/Kessa%20Peak?v=1", "Kessa Peak.txt")],
)
def test_a_source_keeps_its_own_name(location, name):
    assert (
        file_name(read_bytes(VOLCANO.encode(), "a.txt").source.model_copy(update={"location": location}))
        == name
    )
