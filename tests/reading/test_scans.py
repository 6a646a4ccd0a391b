import io

import numpy as np
import pypdfium2 as pdfium
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from factbound.models.local.ocr import connected_areas
from factbound.reading import read_bytes
from factbound.reading.pdf import page_picture
from factbound.reading.pictures import open_picture
from factbound.runtime.events import Event, progress, relayed
from tests.support.pdfs import typeset
from tests.support.reading import blocks, prose, saved

TEXT = "The harbour was dredged in 1962, and the old pier was closed to all ships in the next spring."


def scan_of(source, angle=0):
    printed = typeset("#set page(width: 9cm, height: 6cm, margin: 7mm)\n" + source)
    image = open_picture(page_picture(printed, 1)).rotate(angle, 3, expand=angle > 5, fillcolor="white")
    image.save(buffer := io.BytesIO(), "PDF", resolution=288)
    return buffer.getvalue()


@pytest.mark.parametrize("angle", [0, 2, 90, 180])
def test_a_scan_is_read_however_it_lies(angle):
    [span] = read_bytes(scan_of(TEXT, angle), "scan.pdf").spans()
    assert span.text == TEXT
    left, top, right, bottom = span.boxes[0]
    # The first line is at the top of the print, which turns with the page.
    assert {0: bottom < 0.3, 2: bottom < 0.3, 90: right < 0.3, 180: top > 0.7}[angle]
    assert left < right


def test_a_table_in_a_scan():
    table = "#table(columns: (2.5cm, 2cm, 2cm), [Port], [2020], [2021], "
    table += "[North], [125], [131], [South], [98], [77])"
    [found] = blocks(read_bytes(scan_of(table), "scan.pdf"), "table")
    assert found.columns == ("Port", "2020", "2021")
    assert found.rows == (("North", "125", "131"), ("South", "98", "77"))


@pytest.mark.parametrize(
    ("source", "angle", "left"),
    [
        ("Rent is due within #strike[30] 60 days.", 0, "Rent is due within 60 days."),
        ("Rent is due #strike[on demand or] within 60 days.", 2, "Rent is due within 60 days."),
        (
            "Rent is due monthly. #strike[The tenant may keep a dog and sublet the flat.]",
            0,
            "Rent is due monthly.",
        ),
        (
            "Rent is due #strike(stroke: 0.9pt + red, extent: 1pt)[weekly] monthly.",
            90,
            "Rent is due monthly.",
        ),
    ],
)
def test_struck_words_in_a_scan_are_left_out(source, angle, left):
    document = read_bytes(scan_of(source, angle), "scan.pdf")
    assert (prose(document), document.skipped) == ([left], ("page 1: struck text left out",))


def test_struck_words_under_a_scans_own_text_layer_are_left_out():
    setup = "#set page(width: 9cm, height: 6cm, margin: 7mm{})\n"
    picture = page_picture(
        typeset(setup.format("") + "Rent is due #strike[on demand] #underline[monthly]."), 1
    )
    behind = f", background: image(bytes({tuple(picture)}), width: 100%)"
    layered = pdfium.PdfDocument(typeset(setup.format(behind) + "Rent is due on demand monthly."))
    for text in (page := layered[0]).get_objects([pdfium.raw.FPDF_PAGEOBJ_TEXT]):
        pdfium.raw.FPDFTextObj_SetTextRenderMode(text, pdfium.raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    page.gen_content()
    document = read_bytes(saved(layered), "scan.pdf")
    assert (prose(document), document.skipped) == (
        ["Rent is due monthly."],
        ("page 1: struck text left out",),
    )


def test_underlines_dashes_and_grid_lines_strike_nothing():
    source = (
        "#underline[Rent is due monthly] --- see 4-44 and #overline[the fees].\n\n"
        "#place(dy: 3.5pt, line(length: 100%))#align(center)[Sixty days]"
    )
    document = read_bytes(scan_of(source), "scan.pdf")
    assert not document.skipped
    assert all(
        words in document.model_dump_json() for words in ("due monthly", "4-44", "the fees", "Sixty days")
    )


def test_a_script_that_ocr_cannot_read_is_named():
    russian = "Гавань была углублена, и старый причал закрыли для всех судов следующей весной."
    document = read_bytes(scan_of(f"{TEXT}\n\n{russian}"), "scan.pdf")
    assert (prose(document), document.skipped) == ([TEXT], ("page 1: text that OCR cannot read left out",))


@pytest.mark.parametrize(("drawing", "pages"), [("#line(end: (6cm, 2.5cm), stroke: 0.6pt)", [1]), ("", [])])
def test_a_slide_with_a_thin_drawing_is_a_picture(drawing, pages):
    document = read_bytes(scan_of(f"Ships in the harbour\n{drawing}"), "deck.pdf")
    assert [picture.page for picture in blocks(document, "picture")] == pages


def test_a_title_that_is_a_picture():
    title = page_picture(
        typeset("#set page(width: 12cm, height: 3cm, margin: 5mm)\n#text(28pt)[Harbours in Decline]"), 1
    )
    source = (
        f"#image(bytes({tuple(title)}), width: 12cm)\n#text(7pt)[For release on Monday]#pagebreak()\n{TEXT}"
    )
    assert read_bytes(typeset(source), "a.pdf").source.title == "Harbours in Decline"


def test_ocr_reports_progress_and_is_done_once(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTBOUND_HOME", str(tmp_path))
    data, events = scan_of("The pier is closed."), []
    before = progress.set(events.append)
    first = read_bytes(data, "scan.pdf")
    progress.reset(before)
    assert [(event.done, event.total) for event in events] == [(0, 1)]
    monkeypatch.setattr("factbound.reading.pdf.scans.recognise", None)
    assert prose(read_bytes(data + b"\n%saved again", "copy.pdf")) == prose(first) == ["The pier is closed."]


def test_events_are_relayed_from_a_worker():
    from loky import ProcessPoolExecutor

    events, event = [], Event(kind="indexing", message="Reading scanned pages", done=1, total=2)
    with relayed(events.append) as listener, ProcessPoolExecutor(1) as pool:
        pool.submit(listener, event).result()
    assert events == [event]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(arrays(bool, (7, 9)))
def test_areas_cover_the_mask_and_do_not_touch(mask):
    labels = np.zeros(mask.shape, int)
    for number, runs in enumerate(connected_areas(mask), 1):
        for row, start, end in runs:
            labels[row, start:end] = number
    assert ((labels > 0) == mask).all()
    assert ((labels[1:] == labels[:-1]) | ~mask[1:] | ~mask[:-1]).all()
