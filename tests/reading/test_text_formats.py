import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.errors import UnreadableError
from factbound.reading import read_bytes, read_record, read_rows, read_text
from tests.support.reading import blocks, page, prose

CLEAN = "City,Output,Share\nZürich,1234.5,12%\nKöln,87,7%\n"
ROWS = (("Zürich", "1234.5", "12%"), ("Köln", "87", "7%"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_markdown_as_editors_save_it(encoding, newline):
    text = "---\ntitle: Cafés\ndate: 2020-05-01\n---\n# Menu\n\nThe café sells “thé”\nand **tea**.\n"
    document = read_bytes(text.replace("\n", newline).encode(encoding), "a.MD")
    assert (document.source.title, document.source.published) == ("Cafés", "2020-05-01")
    assert prose(document) == ["The café sells “thé” and tea."]


def test_markdown_figures_tables_and_objectives():
    document = page(
        "# Tides\n\n## Learning objectives\n\n- Name the tides\n\nThe Moon pulls.\n\n![A bay](bay.png)\n\n"
        "*The bay at noon.*\n\nTable 1: Levels\n\n| Pier | Level |\n|-|-|\n| North | 4 |\n",
        "a.md",
    )
    objective, paragraph, picture, table = document.blocks
    assert objective.furniture
    assert (paragraph.furniture, paragraph.headings) == (False, ("Tides",))
    assert (picture.text, table.caption, table.rows) == ("The bay at noon.", "Levels", (("North", "4"),))


def test_plain_text():
    document = read_text(
        "Tides\n=====\n\nThe Moon raises two bulges of water, and the Earth turns\n"
        "beneath them.\n- high\n- low"
    )
    assert [(block.text, block.style, block.headings) for block in document.blocks] == [
        ("The Moon raises two bulges of water, and the Earth turns beneath them.", "prose", ("Tides",)),
        ("high", "list_item", ("Tides",)),
        ("low", "list_item", ("Tides",)),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", "The code is blue"), ("a.md", "# The code is blue"), ("a.md", "**The code is blue**")],
)
def test_a_file_with_one_fact(name, text):
    assert prose(page(text, name)) == ["The code is blue"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("\n", "\n\n"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "Output by city\n\n" + CLEAN,
        "Output, by city\n" + CLEAN.replace(",", ";"),
        CLEAN + "\nSource: the grid operator\n",
        CLEAN + "City,Output,Share\n",
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_csv_as_people_save_it(text):
    [table] = blocks(page(text, "a.csv"), "table")
    assert (table.columns, table.rows) == (("City", "Output", "Share"), ROWS)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("City,Output\n,GWh\nBern,1\nOslo,2\n", ("City", "Output GWh")),
        (
            ",Wind,,Solar,\nCity,Low,High,Low,High\nBern,1,2,3,4\n",
            ("City", "Wind Low", "Wind High", "Solar Low", "Solar High"),
        ),
        ("When,Cost\nYear,Pack\n2013,780\n2015,450\n", ("When Year", "Cost Pack")),
        ("City,Index\n,-\nBern,1\nOslo,2\n", ("City", "Index")),
        ("City,2020,2021\nBern,1,2\nOslo,3,4\n", ("City", "2020", "2021")),
        ("City,Output\nBern,n/a\nOslo,2\n", ("City", "Output")),
        ("City;Output, net\nBern;1,5\nOslo;2,5\n", ("City", "Output, net")),
        ("Bern,1\nOslo,2\n", ("", "")),
    ],
)
def test_csv_headers(text, columns):
    assert page(text, "a.csv").blocks[0].columns == columns


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("City,Output\nBern,1,200\nOslo,3\n", "row 2 has 3 cells"),
        ('City,Output\n"Bern,1\nOslo,3\n', "line 2 opens"),
    ],
)
def test_csv_that_would_be_misread_is_refused(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        page(text, "a.csv")


@given(
    st.lists(
        st.tuples(st.from_regex(r'[A-Z][a-z,;"]{1,6}x', fullmatch=True), st.integers().map(str)), min_size=1
    ),
    st.sampled_from(",;\t|"),
)
def test_csv_round_trip(rows, separator):
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows([("Name", "Count"), *rows])
    assert page(buffer.getvalue(), "a.csv").blocks[0].rows == tuple(rows)


def test_a_long_csv_is_one_table():
    document = page("Name,Value\n" + "".join(f"n{number},{number}\n" for number in range(100_000)), "a.csv")
    assert document.span(f"{document.source.id}.0.199999").text == "99999"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_records_survive_a_bad_line(tmp_path, pack):
    lines = [
        json.dumps({"id": 7, "contents": '"Tides"\nThey rise.'}),
        "{oops",
        "",
        '{"id": "b", "contents": "Low."}',
    ]
    (path := tmp_path / "corpus.jsonl").write_bytes(pack("\r\n".join(lines).encode("utf-8-sig")))
    documents = []
    with pytest.raises(UnreadableError, match="line 2: it is not JSON"):
        for document in (read_record(str(name), contents) for name, contents in read_rows(path)):
            documents.append(document)
    assert [(found.source.location, found.source.title, prose(found)) for found in documents] == [
        ("7", "Tides", ["They rise."]),
        ("b", "b", ["Low."]),
    ]
    assert next(read_rows(path)) == (7, '"Tides"\nThey rise.')


def test_prose_in_the_style_of_a_heading_is_not_lost():
    text = "# " + "The tide comes in twice a day. " * 10 + "The harbour dries at noon."
    assert page(text, "a.md").spans()[-1].text == "The harbour dries at noon."
