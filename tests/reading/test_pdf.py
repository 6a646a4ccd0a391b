from concurrent.futures import ThreadPoolExecutor

import pytest

from factbound.core.errors import UnreadableError
from factbound.reading import load_picture, read_bytes
from factbound.reading.pdf import page_picture
from factbound.reading.pictures import open_picture
from tests.support.pdfs import placed, text_at, typeset
from tests.support.reading import blocks, prose

SENTENCES = [
    f"Measurement {n} demonstrates extraordinarily uncharacteristic oscillations." for n in range(120)
]


def read(data):
    return read_bytes(data, "paper.pdf")


def test_columns_pages_hyphens_and_running_heads():
    document = read(
        typeset(
            '#set page(paper: "a5", columns: 2, numbering: "1", header: [Journal of Tides])\n'
            "#set par(justify: true)\n= Results\n" + " ".join(SENTENCES)
        )
    )
    spans = document.spans()
    assert [span.text for span in spans] == SENTENCES
    assert {span.headings for span in spans} == {("Results",)}
    assert [span.page for span in spans] == sorted(span.page for span in spans)
    assert spans[-1].page > 2


def test_columns_drawn_row_by_row():
    left = [
        "The left column begins here and",
        "runs on for several lines until",
        "it comes at last to its own",
        "end at the foot of the page.",
    ]
    right = [line.replace("left", "right") for line in left]
    rows = zip(range(600, 0, -12), left, right, strict=False)
    document = read(placed(["".join(text_at(60, y, a) + text_at(320, y, b) for y, a, b in rows)]))
    assert prose(document) == [" ".join(left), " ".join(right)]


def test_exponents_and_subscripts():
    source = "#set super(typographic: false)\n#set sub(typographic: false)\n"
    source += "A mole holds 6 × 10#super[23] molecules of H#sub[2]O, or 10#super[−3] m#super[3]."
    assert prose(read(typeset(source))) == ["A mole holds 6 × 10²³ molecules of H₂O, or 10⁻³ m³."]


def test_the_letters_of_a_formula():
    assert prose(read(typeset("Then $E = m c^2$ holds."))) == ["Then E = mc² holds."]


def test_sentences_that_differ_only_in_numbers_are_no_running_heads():
    facts = [f"Station {number} measured {number * 7} millimetres of rain." for number in range(1, 9)]
    assert (
        prose(read(placed([text_at(70, 760, fact) + text_at(300, 30, n) for n, fact in enumerate(facts)])))
        == facts
    )


def test_table_cells_and_vector_figure():
    data = typeset(
        f"""{" ".join(SENTENCES[:4])}
        #figure(rect(width: 6cm, height: 3cm, fill: rgb("#0000ff"))[Axis label], caption: [The basin.])
        {" ".join(SENTENCES[4:8])}
        #figure(table(columns: (3cm, 3cm, 3cm), align: left, [Port], [Depth (m)], [Note],
          [North], [12.5], [dredged every second year], [South], [], [silted], [East], [9], [new]),
          caption: [Ports.])"""
    )
    document = read(data)
    [picture], [table] = blocks(document, "picture"), blocks(document, "table")
    assert (picture.label, picture.text, picture.page) == ("Figure 1", "The basin.", 1)
    image = open_picture(load_picture(picture, data, None))
    assert image.getpixel((image.width // 2, image.height * 3 // 4)) == (0, 0, 255)
    assert 1.7 < image.width / image.height < 2.1
    assert (table.caption, table.columns) == ("Ports.", ("Port", "Depth (m)", "Note"))
    assert table.rows == (
        ("North", "12.5", "dredged every second year"),
        ("South", "", "silted"),
        ("East", "9", "new"),
    )
    assert " ".join(prose(document)) == " ".join(SENTENCES[:8])


def test_a_rotated_page():
    content = "q 0 1 -1 0 600 0 cm " + text_at(70, 400, "Upright when shown.") + "Q"
    assert prose(read(placed([content], page_entries="/Rotate 90"))) == ["Upright when shown."]


def test_one_corrupt_page_is_named():
    document = read(placed([text_at(70, 500, "First."), None, text_at(70, 500, "Third.")]))
    assert [(block.text, block.page) for block in document.blocks] == [("First.", 1), ("Third.", 3)]
    assert document.skipped == ("page 2: damaged",)


def test_encrypted_and_damaged_files():
    key = "<" + "ab" * 32 + ">"
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >> /ID [{key} {key}]"
    with pytest.raises(UnreadableError, match="password"):
        read(placed([text_at(70, 500, "Secret.")], trailer=lock))
    with pytest.raises(UnreadableError, match="damaged"):
        read(b"%PDF-1.4 and nothing more")


def test_threads_share_pdfium_safely():
    data = typeset(" ".join(SENTENCES))
    with ThreadPoolExecutor(6) as pool:
        results = list(
            pool.map(lambda _: (read(data).blocks, page_picture(data, 1, (0, 0, 99, 99))), range(12))
        )
    assert results == [results[0]] * 12
