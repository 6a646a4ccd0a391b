import pytest

from factbound.reading import load_picture, read_bytes
from factbound.reading.pdf import page_picture
from factbound.reading.pdf.listings import listing
from factbound.reading.pdf.page import Box, Line, Segment
from factbound.reading.pictures import open_picture
from tests.support.pdfs import placed, text_at, typeset
from tests.support.reading import blocks, prose

PROSE = "The survey asked adults in every region about their daily journeys to work and back again."


def read(data):
    return read_bytes(data, "report.pdf")


def chart_page(marks, *, framed):
    """Running text around a chart whose `marks` lie between 500 and 600 points from the foot."""
    rules = "0 G 70 660 m 400 660 l S 70 455 m 400 455 l S\n" if framed else ""
    return (
        text_at(70, 720, PROSE)
        + text_at(70, 706, PROSE)
        + text_at(70, 640 if framed else 628, "Most people drive to work", 12)
        + text_at(70, 626 if framed else 614, "% who usually go by each means", 8)
        + f"{rules}{marks} 0 g\n"
        + text_at(70, 478, "Note: Refusals are not shown.", 7)
        + text_at(70, 468, "Source: Travel survey, 2021.", 7)
        + text_at(70, 400, PROSE)
    )


SHARES = [("Car", 61, 580), ("Train", 24, 545), ("Bicycle", 9, 510)]
BARS = "".join(
    f"0 0 1 rg 120 {y} {share * 4} 20 re f 0 g "
    + text_at(70, y + 6, name, 8)
    + text_at(125 + share * 4, y + 6, share, 8)
    for name, share, y in SHARES
)
CURVE = "1 0 0 RG 120 510 m 220 590 l 320 540 l S " + "".join(
    text_at(x, y + 6, share, 8) + text_at(x, 496, name, 8)
    for (name, share, y), x in zip(SHARES, (220, 320, 120), strict=True)
)


@pytest.mark.parametrize("framed", [True, False])
@pytest.mark.parametrize("marks", [BARS, CURVE], ids=["bars", "curve"])
def test_a_chart_with_no_number_is_a_figure(marks, framed):
    data = placed([chart_page(marks, framed=framed)])
    document = read(data)
    [chart] = blocks(document, "picture")
    assert (
        chart.text
        == "Most people drive to work. % who usually go by each means. Note: Refusals are not shown."
    )
    assert chart.credit == "Travel survey, 2021."
    assert {"Car", "61", "Bicycle", "9"} <= set(chart.alt.replace(";", "").split())
    assert " ".join(prose(document)) == " ".join([PROSE] * 3)
    assert not blocks(document, "table")
    image = open_picture(load_picture(chart, data, None))
    assert 1.3 < image.width / image.height < 2.1


def test_a_shaded_table_is_no_chart():
    rows = ", ".join(f"[Port {name}], [{n * 17 + 5}], [{n * 31 + 8}]" for n, name in enumerate("ABCDEF"))
    document = read(
        typeset(
            f"{PROSE}\n#block(radius: 6pt, stroke: 1pt, inset: 5pt,"
            "table(columns: (4cm, 2cm, 3cm), stroke: none,"
            f"fill: (x, y) => if calc.even(y) {{ aqua }}, [Port], [Ships], [Tonnes], {rows}))"
        )
    )
    assert not blocks(document, "picture")
    assert len(blocks(document, "table")[0].rows) == 6


def test_a_statement_does_not_stand_under_the_auditors_report():
    document = read(
        typeset(
            f"*Item 8. Financial Statements.*\n\n{PROSE}\n#pagebreak()\n"
            f"#align(center, text(12pt)[*REPORT OF THE AUDITOR*])\n\n"
            f"*Basis for Opinion*\n\n{PROSE}\n#pagebreak()\n"
            f"#align(center)[*ALDER FOODS\\ CONSOLIDATED\\ STATEMENTS OF INCOME*]\n\n"
            f"{PROSE}\n\n_Leases_\n\n{PROSE}"
        )
    )
    title = "ALDER FOODS CONSOLIDATED STATEMENTS OF INCOME"
    assert [block.headings for block in document.blocks] == [
        ("Item 8. Financial Statements.",),
        ("REPORT OF THE AUDITOR", "Basis for Opinion"),
        (title,),
        (title, "Leases"),
    ]


def test_an_empty_item_does_not_head_the_next():
    document = read(typeset(f"*Item 6. Reserved*\n\n*Item 7. Results*\n\n{PROSE}"))
    assert [block.headings for block in document.blocks] == [("Item 7. Results",)]


def test_parts_keep_their_names_over_the_headings_that_they_share():
    shared = f"*Outlook*\n\n{PROSE}\n\n*Revenues*\n\n{PROSE}"
    parts = f"*Segments*\n\n*Ferries*\n\n{shared}\n\n*Buses*\n\n{shared}\n\n*Liquidity*\n\n{PROSE}"
    assert list(dict.fromkeys(block.headings for block in read(typeset(parts)).blocks)) == [
        *((part, heading) for part in ("Ferries", "Buses") for heading in ("Outlook", "Revenues")),
        ("Liquidity",),
    ]


@pytest.mark.parametrize(("heading", "path"), [("COVID-19", ()), ("REGIONS", ("REGIONS",))])
def test_capitals_raise_a_heading_unless_they_are_its_usual_spelling(heading, path):
    text = f"{PROSE} Fewer travelled while COVID-19 spread."
    document = read(typeset(f"*{heading}*\n\n{text}\n\n*Journeys by rail*\n\n{PROSE}"))
    assert document.blocks[-1].headings == (*path, "Journeys by rail")


def test_a_page_that_lists_the_headings_is_never_quoted_but_other_numbered_lines_are():
    titles = [f"Journeys by {mode}" for mode in ("rail", "road", "air", "sea", "bicycle")]
    contents = "\n\n".join(f"{title} #h(1fr) {page}" for page, title in enumerate(titles, 2))
    sections = "\n#pagebreak()\n".join(f"= {title}\n{PROSE}" for title in titles)
    rooms = "\n\n".join(
        f"The office for {title.lower()} is in room {room}" for room, title in enumerate(titles)
    )
    document = read(typeset(f"{contents}\n#pagebreak()\n{sections}\n#pagebreak()\n{rooms}"))
    assert {block.page for block in document.blocks if block.furniture} == {1}
    assert all(block.furniture for block in document.blocks if block.page == 1)


def test_a_heading_in_a_panel_heads_only_the_panel():
    text = f"{PROSE} {PROSE}"
    panel = f"#block(fill: silver, inset: 1cm)[*How we asked*\n\n{text}]"
    document = read(typeset(f"= Results\n{text}\n{panel}\n{text}"))
    assert [block.headings for block in document.blocks] == [
        ("Results",),
        ("Results", "How we asked"),
        ("Results",),
    ]


def test_list_items_keep_their_lead_in():
    spans = read(
        typeset("The warranty does not cover:\n\n- Frost damage.\n- Repairs by:\n  - the buyer.")
    ).spans()
    assert [(span.text, span.lead_in) for span in spans[1:]] == [
        ("Frost damage.", "The warranty does not cover:"),
        ("Repairs by:", "The warranty does not cover:"),
        ("the buyer.", "The warranty does not cover: Repairs by:"),
    ]


def test_footnote_marks_are_no_digits_and_no_powers():
    source = "#set super(typographic: false)\n"
    source += "It has 45#footnote[In May.] teachers on 900 m#super[2] "
    source += "of land#footnote[Rented.] and 2#super[8] desks."
    assert prose(read(typeset(source)))[0] == "It has 45 teachers on 900 m² of land and 2⁸ desks."


@pytest.mark.parametrize(
    "entries", ["", "/Rotate 90", "/Rotate 180", "/Rotate 270 /CropBox [50 300 500 700]"]
)
@pytest.mark.parametrize("matrix", ["1 0 0 1 0 0", "0 1 -1 0 650 300"])
def test_boxes_cover_their_own_words_as_the_page_is_shown(entries, matrix):
    y = 500 if matrix[0] == "1" else 400
    first, second = "Mill wheels turn.", "It is a little village."
    text = f"q {matrix} cm BT /F1 14 Tf 100 {y} Td 1 0 0 rg ({first} ) Tj 0 0 1 rg ({second}) Tj ET Q"
    data = placed([text], page_entries=entries)
    image = open_picture(page_picture(data, 1))
    spans = read(data).spans()
    assert [span.text for span in spans] == [first, second]
    for span, channel in zip(spans, "BR", strict=True):
        ink = image.getchannel(channel).point(lambda value: 255 * (value < 128)).getbbox()
        [box] = span.boxes
        assert box == pytest.approx(
            [side / size for side, size in zip(ink, image.size * 2, strict=True)], abs=0.012
        )


def test_cells_have_boxes():
    rows = [("Port", "Ships"), ("North", "125"), ("South", "98"), ("East", "77")]
    page = "".join(
        text_at(70, 700 - 16 * n, a) + text_at(300, 700 - 16 * n, b) for n, (a, b) in enumerate(rows)
    )
    [cell] = [span for span in read(placed([page])).spans() if span.text == "98"]
    assert cell.boxes == (pytest.approx((0.5, 0.155, 0.519, 0.168), abs=0.002),)


def test_code_keeps_its_lines_and_indentation():
    lines = [(70, 680, "class A:"), (94, 656, "def b:"), (118, 644, "pass # It is done.")]
    code = "".join(f"BT /Code 10 Tf {x} {y} Td ({text}) Tj ET\n" for x, y, text in lines)
    lead = text_at(70, 724, PROSE) + text_at(70, 712, PROSE) + text_at(70, 700, "To begin with, write")
    font = "/Resources << /Font << /F1 HELV /Code COURIER >> >>"
    for name, base in (("HELV", "Helvetica"), ("COURIER", "Courier")):
        font = font.replace(name, f"<< /Type /Font /Subtype /Type1 /BaseFont /{base} >>")
    document = read(placed([lead + code], page_entries=font))
    assert [block.text for block in blocks(document, "paragraph") if block.style == "code"] == [
        "class A:",
        "    def b:\n        pass # It is done.",
    ]


def test_a_line_of_code_that_the_typesetter_wrapped_is_rejoined():
    texts = ["run a.py␣", "˓→--out fi", "˓→le", "ls"]
    lines = [Line([Segment(text, Box(70, 0, 70 + 6 * len(text), 10))], 10, "fixed") for text in texts]
    assert listing(lines, 70) == "run a.py --out file\nls"
