"""Where a PDF's words begin and end, and which of its lines are no part of the text."""

import pytest

from factbound.reading import read_bytes
from factbound.reading.characters import unwrapped
from tests.support.pdfs import placed, text_at, typeset
from tests.support.reading import blocks, prose

PROSE = "The survey asked adults in every region about their daily journeys to work and back again."
PORTS = ["Orlin", "Vessby", "Torsk", "Halm", "Brygge", "Sund"]


def read(data):
    return read_bytes(data, "report.pdf")


def report_on(port, top=600):
    return text_at(70, top, f"The harbour of {port} was dredged, and its old pier was closed to ships.")


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (
            ["In 2017 , sales were $4 billion", ". It grew ( 5% ) :"],
            "In 2017, sales were $4 billion. It grew (5%):",
        ),
        (["from 1990–", "2000"], "from 1990–2000"),
        (["a mix of 1 : 2 at .5 bar"], None),
        (["and so on . . . until"], None),
        (["Run pip install . again"], None),
    ],
)
def test_punctuation_stands_by_its_word(lines, text):
    assert unwrapped(lines) == (text or lines[0])


def test_spaces_before_punctuation_leave_prose_and_cells():
    table = "#table(columns: 2, [Port], [Ships], [North , old], [125], [South], [98], [East], [77])"
    document = read(typeset(f"Sales rose in 2017 , compared to 2016 .\n{table}"))
    assert prose(document) == ["Sales rose in 2017, compared to 2016."]
    assert blocks(document, "table")[0].rows[0] == ("North, old", "125")


@pytest.mark.parametrize("align", ["top", "horizon", "bottom"])
@pytest.mark.parametrize("stroke", ["1pt", "none"])
@pytest.mark.parametrize(
    "halves", [("1,234,5", "67"), ("1,234,", "567"), ("12,34", "5"), ("(4,310", ")"), ("7,250.", "75")]
)
def test_a_number_that_wraps_in_its_cell_is_one_number(halves, stroke, align):
    wrapped = '[#"{}"\\ #"{}"]'.format(*halves)
    source = f"""#set par(leading: 0.4em)
        #table(columns: (3cm, 2cm, 2cm), stroke: {stroke}, align: right + {align}, [Port], [2020], [2021],
        [North], [1,125], [1,310], [South], {wrapped}, [980], [East], [770], {wrapped})"""
    document, whole = read(typeset(source)), "".join(halves)
    [table] = document.blocks
    assert table.rows == (("North", "1,125", "1,310"), ("South", whole, "980"), ("East", "770", whole))


@pytest.mark.parametrize("column", [["12,5", "13", "9,75", "8"], ["1,250", "300", "12", "3,456"]])
def test_the_numbers_of_a_column_stay_apart(column):
    page = "".join(
        text_at(x, 700 - 14 * y, text)
        for x, texts in ((70, ["Port", *PORTS[:4]]), (300, ["Depth", *column]))
        for y, text in enumerate(texts)
    )
    [table] = read(placed([page])).blocks
    assert [row[1] for row in table.rows] == column


def test_the_close_lines_of_a_centred_cell_stay_apart():
    source = """#set par(leading: 0.4em)
        #table(columns: 3, align: horizon, [Port], [Town], [Ships], [North], [Old\\ Orlin], [125],
        [South], [Torsk], [98], [East], [Halm], [77])"""
    assert read(typeset(source)).blocks[0].rows[0] == ("North", "Old Orlin", "125")


def test_a_tightly_set_heading_keeps_its_spaces():
    words = [(72, "Our"), (105.3, "dredged"), (174.7, "harbours")]
    heading = "".join(f"BT /F1 20 Tf -1 Tc {x} 700 Td ({word}) Tj 0 Tc ET\n" for x, word in words)
    hidden = "1 g " + text_at(70, 300, "Unseen words.")
    [block] = read(placed([heading + report_on("Orlin", 670) + hidden])).blocks
    assert block.text.endswith("closed to ships.")
    assert block.headings == ("Our dredged harbours",)


def test_a_space_that_takes_no_room_parts_no_words():
    page = "BT /F1 10 Tf -2.78 Tw 70 600 Td (NO TE) Tj 0 Tw ( that it is so.) Tj ET"
    assert prose(read(placed([page]))) == ["NOTE that it is so."]


def alternating_heads(n):
    left, right = (n, "21-131") if n % 2 else ("21-131", n)
    return text_at(70, 680, left) + text_at(250, 680, "Opinion of the Court") + text_at(480, 680, right)


def feet_at_any_height(n):
    return text_at(70, 780 if n == 6 else 500 - 40 * n, f"{n + 10} ALDER, INC.")


def heads_with_their_sections(n):
    return text_at(70, 760, "Guide to the harbours") + text_at(450, 760, PORTS[n - 1])


@pytest.mark.parametrize("furniture", [alternating_heads, feet_at_any_height, heads_with_their_sections])
def test_running_heads_that_change_are_left_out(furniture):
    document = read(placed([furniture(n) + report_on(port) for n, port in enumerate(PORTS, 1)]))
    assert [(block.headings, block.text) for block in document.blocks] == [
        ((), f"The harbour of {port} was dredged, and its old pier was closed to ships.") for port in PORTS
    ]


def test_a_numbered_line_above_the_text_is_no_running_head():
    pages = [text_at(70, 640, f"Week {n}") + report_on(port) for n, port in enumerate(PORTS, 1)]
    assert prose(read(placed(pages)))[::2] == [f"Week {n}" for n in range(1, 7)]


@pytest.mark.parametrize("gap", ["#h(1em)", " "])
def test_a_run_in_head_heads_its_paragraph(gap):
    document = read(typeset(f"= Methods\n*Data sets*{gap}{PROSE}\n\n{PROSE}"))
    assert [(block.headings, block.text) for block in document.blocks] == [
        (("Methods", "Data sets"), PROSE),
        (("Methods",), PROSE),
    ]


@pytest.mark.parametrize("start", ["*Alder* Foods sold", "*Net sales:* The firm sold", "*Alder* sold"])
def test_bold_words_of_a_sentence_stay_in_it(start):
    text = f"{start} more fish in the north than in any year before."
    assert prose(read(typeset(text))) == [text.replace("*", "")]
