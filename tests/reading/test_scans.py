import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from factbound.models.local.ocr import connected_areas
from factbound.reading import read_bytes
from factbound.reading.pdf import page_picture
from factbound.reading.pictures import open_picture
from factbound.runtime.events import Event, progress, relayed
from tests.support.pdfs import typeset
from tests.support.reading import blocks, prose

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
