import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.reading import read_bytes
from factbound.reading.pdf.lines import read_page
from factbound.reading.pdf.page import opened
from factbound.reading.pdf.tables import take_tables
from tests.support.pdfs import placed, text_at, typeset
from tests.support.reading import blocks, prose

WIDTHS = {",": 2.78, ".": 2.78, " ": 2.78, "(": 3.33, ")": 3.33, "-": 3.33}  # of Helvetica; a digit has 5.56
PROSE = "The harbour board met twice in the spring and agreed to dredge the northern channel before winter."


def read(data):
    return read_bytes(data, "report.pdf")


def tables(data):
    return blocks(read(data), "table")


def right_at(x, y, text):
    width = sum(WIDTHS.get(character, 5.56) for character in text)
    return text_at(x - width, y, text.replace("(", r"\(").replace(")", r"\)"))


def rows_at(rows, top=700, rights=(400, 480, 560), step=14):
    """A label at the left and right-aligned cells; a label's leading spaces indent it."""
    content = ""
    for place, (label, *cells) in enumerate(rows):
        y = top - place * step
        content += text_at(40 + 4 * (len(label) - len(label.lstrip())), y, label.strip()) if label else ""
        content += "".join(right_at(x, y, cell) for x, cell in zip(rights, cells, strict=False) if cell)
    return content


def test_statement_with_stacked_head_groups_and_loose_signs():
    content = text_at(200, 760, r"\(in millions, except per share data\)") + text_at(
        385, 730, "Year ended June 30,"
    )
    content += rows_at(
        [
            ("", "2023", "2022"),
            ("Revenue:",),
            ("  Products", "1,200", "1,100"),
            ("  Gain or loss on the sale of ships, quays, cranes",),
            ("    and other equipment", "(35", "12"),
            ("Margin", "10.6", "9.9"),
            ("Earnings per share", "1.25", "1.10"),
        ],
        top=715,
    )
    content += text_at(340, 687, "$") + text_at(420, 687, "$") + text_at(403, 659, r"\)")
    content += text_at(410, 645, "%") + text_at(490, 645, "%") + text_at(40, 600, PROSE)
    document = read(placed([content]))
    [table] = blocks(document, "table")
    assert table.caption == "(in millions, except per share data)"
    assert table.columns == ("", "Year ended June 30, 2023", "Year ended June 30, 2022")
    assert table.rows == (
        ("Revenue:", "", ""),
        ("Products", "$1,200", "$1,100"),
        ("Gain or loss on the sale of ships, quays, cranes and other equipment", "(35)", "12"),
        ("Margin", "10.6%", "9.9%"),
        ("Earnings per share", "1.25", "1.10"),
    )
    assert prose(document) == [PROSE]
    [loss] = [span for span in document.spans() if span.text == "(35)"]
    assert (loss.value.amount, loss.value.period) == (-35e6, "Year ended June 30, 2023")


def test_head_is_carried_across_pages():
    rows = ", ".join(f"[Village {chr(65 + n % 26)}{n}], [{100 + 3 * n}], [{400 + 7 * n}]" for n in range(50))
    found = tables(
        typeset(f'#set page(paper: "a5")\n#table(columns: 3, [Village], [Wells], [Pumps], {rows})')
    )
    assert len(found) > 1
    assert {table.columns for table in found} == {("Village", "Wells", "Pumps")}
    assert [row[2] for table in found for row in table.rows] == [str(400 + 7 * n) for n in range(50)]


def test_head_is_not_carried_past_prose():
    first = rows_at([("Port", "Ships", "Tonnes"), ("North", "12", "340"), ("South", "15", "410")], top=120)
    second = "".join(text_at(40, 760 - 14 * n, f"{n + 2} times over: {PROSE}") for n in range(5))
    second += rows_at([("Pilots", "7", "9"), ("Tugs", "3", "2"), ("Cranes", "5", "6")], top=660)
    assert [table.columns for table in tables(placed([first, second]))] == [
        ("Port", "Ships", "Tonnes"),
        ("", "", ""),
    ]


def test_ruled_table_with_spanning_and_wrapped_cells():
    [table] = tables(
        typeset(
            """#table(columns: (3cm, 2cm, 2cm, 2cm), table.cell(rowspan: 2)[Port],
            table.cell(rowspan: 2)[Cargo],
            table.cell(colspan: 2)[Tonnes in 2020], [In], [Out],
            table.cell(rowspan: 2)[North Quay And Old Basin], [Coal], [12], [7], [Grain], [30], [],
            [South], [Ore], [5], [9])"""
        )
    )
    assert table.columns == ("Port", "Cargo", "Tonnes in 2020 In", "Tonnes in 2020 Out")
    assert table.rows == (
        ("North Quay And Old Basin", "Coal", "12", "7"),
        ("North Quay And Old Basin", "Grain", "30", ""),
        ("South", "Ore", "5", "9"),
    )


def test_repeated_labels_share_the_heading_above_them():
    content = text_at(285, 715, "Imports") + text_at(445, 715, "Exports")
    rows = [
        ("", "2021", "2020", "2021", "2020"),
        ("Coal", "10", "11", "12", "13"),
        ("Ore", "20", "21", "22", "23"),
    ]
    [table] = tables(placed([content + rows_at(rows, rights=(280, 360, 440, 520))]))
    assert table.columns == ("", "Imports 2021", "Imports 2020", "Exports 2021", "Exports 2020")


def test_heading_over_three_headings():
    years = ["2021", "2020"] * 3
    content = text_at(363, 726, "Tonnes") + "".join(
        text_at(x, 714, name) for x, name in ((268, "Coal"), (370, "Ore"), (466, "Grain"))
    )
    rows = [("", *years), ("North", *"123456"), ("South", *"654321")]
    [table] = tables(placed([content + rows_at(rows, rights=range(265, 516, 50))]))
    assert table.columns[1::2] == ("Tonnes Coal 2021", "Tonnes Ore 2021", "Tonnes Grain 2021")


def test_exhibit_that_is_a_table():
    rows = "[Port], [Ships], [North], [12], [South], [15], [East], [9]"
    document = read(typeset(f"{PROSE}\n\nExhibit 3. Calls\n#table(columns: (4cm, 4cm), {rows})\n{PROSE}"))
    assert [(table.caption, len(table.rows)) for table in blocks(document, "table")] == [
        ("Exhibit 3. Calls", 3)
    ]
    assert blocks(document, "picture") == []


def test_footnote_mark_is_no_loss_and_a_loss_is_no_mark():
    rows = [
        ("", "2021", "2020"),
        ("Fees", "1,364", "(2)"),
        ("Dues", "1,181", "(7)"),
        ("Rent", "1,050", "(1)"),
    ]
    [table] = tables(placed([text_at(402, 690, r"\(3\)", size=6) + rows_at(rows, rights=(400, 430))]))
    assert table.rows == (("Fees", "1,364⁽³⁾", "(2)"), *rows[2:])


def test_panels_side_by_side_are_one_table():
    [table] = tables(
        typeset(
            "#table(columns: 4, [Age], [People], [Age], [People],"
            " [One], [10], [Three], [30], [Two], [20], [], [])"
        )
    )
    assert (table.columns, table.rows) == (("Age", "People"), (("One", "10"), ("Two", "20"), ("Three", "30")))


def test_scale_stated_for_a_part_reaches_its_later_tables():
    opening = text_at(40, 700, r"\(amounts in millions, except per share data\)") + text_at(40, 670, PROSE)
    fees = rows_at([("", "2021", "2020"), ("Fees", "$3,877", "$3,541")], top=500)
    [cell] = [span for span in read(placed([opening, fees])).spans() if span.text == "$3,877"]
    assert cell.value.amount == 3877e6


def test_repeated_note_and_head_are_no_running_heads():
    def page(name):
        rows = [("Port", "2021", "2020"), (f"{name} Quay", "12", "14"), (f"{name} Basin", "15", "16")]
        return text_at(40, 780, r"\(In millions\)") + rows_at(rows, top=755, step=22)

    found = tables(placed([page(name) for name in ("North", "South", "East")]))
    assert [(table.caption, table.columns) for table in found] == [
        ("(In millions)", ("Port", "2021", "2020"))
    ] * 3


def test_table_beside_a_column_of_prose():
    lines = [
        "The channel was dredged twice in",
        "the spring, and the board agreed to",
        "do it again before the winter came,",
    ]
    lines.append("although the cost had nearly doubled.")
    content = "".join(text_at(40, 700 - 14 * n, line) for n, line in enumerate(lines))
    rows = [("Port", "Ships"), ("North", "12"), ("South", "15"), ("East", "9")]
    content += "".join(
        text_at(340, 700 - 14 * n, a) + right_at(480, 700 - 14 * n, b) for n, (a, b) in enumerate(rows)
    )
    document = read(placed([content]))
    assert [(table.columns, *table.rows) for table in blocks(document, "table")] == [tuple(rows)]
    assert prose(document) == [" ".join(lines)]


BARS = list(zip(range(700, 0, -20), ("North", "South", "East", "West"), (80, 55, 40, 20), strict=False))
LOOKALIKES = {
    "contents": rows_at([("Introduction", "1"), ("The harbour", "4"), ("Dredging", "9"), ("Accounts", "15")]),
    "list": "".join(
        text_at(40, 700 - 14 * n, f"{n + 1}.") + text_at(80, 700 - 14 * n, PROSE) for n in range(5)
    ),
    "formulas": "".join(text_at(200, y, f"x = {n} y") + right_at(500, y, f"({n})") for y, _, n in BARS),
    "bars": "".join(
        f"0.8 g 120 {y - 3} {4 * n} 14 re f 0 g " + text_at(40, y, name) + text_at(125, y, n)
        for y, name, n in BARS
    ),
}


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_lookalikes_are_no_tables(kind):
    assert tables(placed([LOOKALIKES[kind]])) == []


AMOUNTS = st.integers(-99_999, 99_999).map(lambda n: f"({-n:,}.5)" if n < 0 else f"{n:,}.0")
LABELS = st.sampled_from(["Sales", "Cost of sales", "Other, net", "Total assets", "Notes due 2027"])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(LABELS, AMOUNTS, AMOUNTS | st.just(""), AMOUNTS), min_size=2, max_size=12),
    st.integers(55, 110),
    st.integers(11, 26),
)
def test_every_amount_keeps_its_row_and_column(rows, pitch, step):
    head = ("Item", "2023", "2022", "2021")
    [table] = tables(placed([rows_at([head, *rows], rights=(300, 300 + pitch, 300 + 2 * pitch), step=step)]))
    assert (table.columns, table.rows) == (head, tuple(rows))


PIECES = st.sampled_from(["Total", "net sales", "12", "2021", "3.5", "$", "%", "-", "....", "Table 2.", "*"])


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.tuples(st.integers(0, 4), st.integers(0, 7)), PIECES, min_size=4, max_size=30),
    st.lists(st.tuples(*[st.integers(0, 5)] * 4), max_size=8),
)
def test_scattered_text_is_never_lost(pieces, frames):
    content = "".join(text_at(50 + 90 * x, 600 - 15 * y, text) for (x, y), text in sorted(pieces.items()))
    content += "".join(f"{45 + 90 * x} {611 - 15 * y} {90 * w} {-15 * h} re S " for x, y, w, h in frames)
    with opened(placed([content])) as document:
        page = read_page(document[0], 1)
    before = words(line.text for line in page.lines)
    grids = [table.grid for table in take_tables(page)]
    assert all(len(row) == len(grid.columns) for grid in grids for row in grid.rows)
    cells = [text for grid in grids for row in ([grid.title], grid.columns, *grid.rows) for text in row]
    assert before <= words([*cells, *(line.text for line in page.lines)])


def words(texts):
    return set(re.findall(r"\w+", " ".join(texts)))
