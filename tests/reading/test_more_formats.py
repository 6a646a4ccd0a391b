"""OpenDocument, RTF, mail, notebooks, JATS and archives; number formats, formulas and charts."""

import base64
import io
import json
from email.message import EmailMessage

import docx
import pptx
import pytest
import xlwt
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from PIL import Image, ImageDraw, ImageFont
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

import factbound
from factbound.app.cli import main
from factbound.core.documents import Document
from factbound.core.errors import UnreadableError
from factbound.reading import find_files, load_picture, read_bytes, read_file
from factbound.reading.office import shown
from factbound.reading.pictures import open_picture
from tests.support.reading import (
    blocks,
    open_document,
    page,
    picture_bytes,
    prose,
    saved,
    values,
    workbook,
    zipped,
)

PNG = picture_bytes()


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.075, "0.0%", "7.5%"),
        (7.5, '0.0"%"', "7.5%"),
        (4_200_000, "#,##0,", "4200 thousand"),
        (4_200_000, '"$"0.0,,"M"', "$4.2 million"),
        (4.2, '"£"0.0"m"', "£4.2m"),
        (1800, "[$R$-416] #,##0", "R$1800"),
        (1800, "[$CHF-807] #,##0.00", "CHF 1800"),
        (-12.5, '#,##0.00\\ "€";[Red]\\-#,##0.00\\ "€"', "-€12.5"),
        (-35, '_("$"* #,##0_);_("$"* \\(#,##0\\)', "-$35"),
        (12, '0.0 "kg"', "12 kg"),
        (1500, "0.00E+00", "1500"),
        (0.25, "# ?/?", "0.25"),
        (3, "General", "3"),
    ],
)
def test_number_formats(value, code, text):
    assert shown(value, code) == text


def test_a_format_and_a_heading_that_name_the_same_scale():
    def fill(book, sheet):
        sheet.write_column(0, 0, ["Shop", "Northgate", "Hilltop"])
        sheet.write_column(
            0, 1, ["Sales ($ thousands)", 4_200_000, 900_000], book.add_format({"num_format": "#,##0,"})
        )

    assert values(read_bytes(workbook(fill), "a.xlsx")) == ["$4200 thousand", "$900 thousand"]


def test_percentages_in_xls_and_ods():
    sheet = (book := xlwt.Workbook()).add_sheet("Shops")
    for y, row in enumerate([("Shop", "Margin"), ("Hilltop", 0.125)]):
        for x, value in enumerate(row):
            sheet.write(y, x, value, xlwt.easyxf(num_format_str="0.0%"))
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    table = (
        f'<table:table table:name="Shops"><table:table-row>{text("Shop")}{text("Margin")}</table:table-row>'
        f"<table:table-row>{text('Hilltop')}<table:table-cell"
        f' office:value-type="percentage" office:value="0.125"/>'
        "</table:table-row></table:table>"
    )
    assert values(read_bytes(saved(book), "a.xls")) == ["12.5%"]
    assert values(read_bytes(open_document("spreadsheet", table), "a.ods")) == ["12.5%"]


@pytest.mark.parametrize(
    ("formula", "stored", "total"),
    [("=B2+C2", 0, "1200"), ("=SUM(B2:C2)", "", "1200"), ("=B2+C2", 1199, "1199"), ("=D2+1", 0, "")],
)
def test_a_formula_is_calculated_only_where_the_file_has_no_result(formula, stored, total):
    def fill(book, sheet):
        sheet.write_row(0, 0, ["Van", "Fuel ($)", "Repairs ($)", "Total cost ($)"])
        sheet.write_row(1, 0, ["Blue van", 900, 300])
        sheet.write_formula(1, 3, formula, value=stored)
        sheet.write_row(2, 0, ["Red van", 650, 120, 770])

    document = read_bytes(workbook(fill), "vans.xlsx")
    assert document.blocks[0].rows[0][3] == total
    assert document.skipped == (() if total else ("formulas without a result: 1 left out",))


@pytest.mark.parametrize(
    ("table", "language"),
    [
        ("Van,Fuel ($),Repairs ($),Total cost ($)\nBlue van,900,300,1200\nRed van,650,120,770", "en"),
        ("Region,Port,Ships\nNorth,Alder,120\nNorth,Birch,85\nSouth,Cedar,300", "en"),
        ("Filiale,Umsatz,Mitarbeiter,Gewinn vor Steuern\nHamburg,12,3,4\nBremen,9,2,1", "de"),
        ("Région,Chiffre d'affaires,Salariés\nBretagne,12,3\nNormandie,9,2", "fr"),
    ],
)
def test_the_language_of_a_small_sheet(table, language):
    assert page(table, "a.csv").source.language == language


def test_a_chart_in_word_is_the_table_of_its_values():
    data = CategoryChartData(number_format="0.0%")
    data.categories = ["2022", "2023"]
    data.add_series("Margin", [0.075, 0.12])
    deck = pptx.Presentation()
    chart = (
        deck.slides.add_slide(deck.slide_layouts[6])
        .shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, data)
        .chart
    )
    chart.chart_title.text_frame.text = "Margin <by> year"
    word, space = docx.Document(), "http://schemas.openxmlformats.org"
    part = Part(
        PackURI("/word/charts/chart1.xml"), chart.part.content_type, chart.part.blob, word.part.package
    )
    link = word.part.relate_to(part, f"{space}/officeDocument/2006/relationships/chart")
    word.add_paragraph("Margins rose.").add_run()._r.append(
        parse_xml(
            f'<drawing xmlns="{space}/wordprocessingml/2006/main"><chart'
            f' xmlns="{space}/drawingml/2006/chart" '
            f'xmlns:r="{space}/officeDocument/2006/relationships" r:id="{link}"/></drawing>'
        )
    )
    document = read_bytes(saved(word), "a.docx")
    assert [span.meaning for span in document.spans() if span.value] == [
        "Margin <by> year: 2022, Margin: 7.5%",
        "Margin <by> year: 2023, Margin: 12%",
    ]


def test_odt():
    cells = "<table:table-cell><text:p>{}</text:p></table:table-cell>" * 2
    rows = "".join(
        f"<table:table-row>{cells.format(*row)}</table:table-row>"
        for row in [("Pier", "Length (m)"), ("North", 80)]
    )
    data = open_document(
        "text",
        '<text:h text:outline-level="1">Tides</text:h><text:p>About 10<text:span'
        ' text:style-name="up">9</text:span>'
        "<text:s/>litres<text:note><text:note-citation>1</text:note-citation><text:note-body><text:p>A guess."
        "</text:p></text:note-body></text:note> pass:</text:p><text:list>"
        "<text:list-item><text:p>at dawn</text:p>"
        f"</text:list-item></text:list><table:table>{rows}</table:table>"
        '<text:p><draw:frame><draw:image xlink:href="Pictures/a.png"/></draw:frame></text:p>',
        '<style:style style:name="up"><style:text-properties style:text-position="super 58%"/></style:style>',
    )
    document = read_bytes(data, "a.odt")
    assert prose(document) == ["About 10⁹ litres pass:", "at dawn", "A guess."]
    assert (document.source.title, values(document)) == ("Tides", ["80 m"])
    assert load_picture(blocks(document, "picture")[0], data, None) == PNG


def test_rtf():
    data = (
        rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Times;}}The caf\'e9"
        rb" holds 10{\super 3} cups \u8364?5 each:\par"
        rb"{\listtext\'b7\tab}tea\par\pard\intbl Pier\cell Length (m)\cell\row\intbl"
        rb" North\par side\cell 80\cell\row}"
    )
    document = read_bytes(data, "a.doc")
    assert [span.meaning for span in document.spans()][1:] == [
        "The café holds 10³ cups €5 each: tea",
        "Pier: North side",
        "North side, Length (m): 80 m",
    ]


def test_a_notebook():
    encoded = base64.b64encode(PNG).decode()
    outputs = [
        {"data": {"image/png": encoded, "text/plain": "<Figure>"}},
        {"data": {"text/html": ["<table><tr><th>Pier<th>Boats", "<tr><td>North<td>8</table>"]}},
        {"name": "stdout", "text": ["mean 4.5\n"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", "They *turn* twice."]},
        {"cell_type": "code", "source": "plot(a < b)", "outputs": outputs},
        {"cell_type": "markdown", "source": "Not shown.", "metadata": {"tags": ["remove-cell"]}},
    ]
    data = json.dumps({"cells": cells}).encode()
    document = read_bytes(data, "a.ipynb")
    assert (prose(document), values(document)) == (["They turn twice.", "plot(a < b)", "mean 4.5"], ["8"])
    assert load_picture(blocks(document, "picture")[0], data, None) == PNG
    with pytest.raises(UnreadableError, match="not a Jupyter notebook"):
        read_bytes(b"[1]", "a.ipynb")


def test_a_jats_article():
    document = page(
        '<?xml version="1.0"?><!DOCTYPE article PUBLIC "-//NLM//DTD'
        ' JATS" "JATS.dtd"><article><front><journal-meta>'
        "<journal-title>Tides</journal-title></journal-meta><article-meta>"
        "<article-title>On <italic>neaps</italic>"
        "</article-title><pub-date><month>3</month><year>2020</year></pub-date>"
        "<abstract><p>Neaps are low.</p>"
        "</abstract></article-meta></front><body><sec><title>Results</title><p>They fell 10<sup>2</sup> mm "
        '[<xref ref-type="bibr">1</xref>,<xref ref-type="bibr">2</xref>].</p>'
        "<table-wrap><label>Table 1</label>"
        "<caption><p>Falls</p></caption><table><tr><th>Pier</th><th>Fall (mm)</th>"
        "</tr><tr><td>North</td><td>80</td>"
        "</tr></table></table-wrap></sec></body><back><ref-list><ref>Ames</ref></ref-list></back></article>",
        "https://example.org/fullTextXML",
        media_type="application/xml",
    )
    source = document.source
    assert (source.title, source.published, source.publisher) == ("On neaps", "2020-03", "Tides")
    assert [(block.headings, block.text) for block in blocks(document, "paragraph")] == [
        (("Abstract",), "Neaps are low."),
        (("Results",), "They fell 10² mm."),
    ]
    assert document.spans()[-1].meaning == "Falls: North, Fall (mm): 80 mm"


def mail():
    message = EmailMessage()
    message["Subject"], message["From"] = "The roof", "Alder Roofing <office@example.org>"
    message["Date"] = "Mon, 3 May 2021 10:00:00 +0200"
    message.set_content("The café roof costs $48,000.", charset="cp1252", cte="quoted-printable")
    message.add_attachment("The work takes six weeks.", filename="../plan.txt")
    return bytes(message)


def test_mail():
    document = read_bytes(mail(), "a.eml")
    source = document.source
    assert (source.title, source.published, source.publisher) == ("The roof", "2021-05-03", "Alder Roofing")
    assert prose(document)[-1] == "The café roof costs $48,000."


def test_each_file_of_an_archive_is_a_document(tmp_path):
    members = {"a/b.md": "Tides turn.\n\n![Bay](c.png)", "a/c.png": PNG, "../up.txt": "It stays inside."}
    members |= {"in.zip": zipped({"m.eml": mail()}), "__MACOSX/b.md": "x", "d.exe": "x", "bad.zip": "x"}
    (tmp_path / "all.zip").write_bytes(zipped(members))
    files, unread = find_files([tmp_path / "all.zip"])
    documents = {file.location.removeprefix("all.zip/"): read_file(file) for file in files}
    assert list(documents) == ["a/b.md", "a/c.png", "in.zip/m.eml", "in.zip/m.eml/_plan.txt", "up.txt"]
    assert prose(documents["in.zip/m.eml/_plan.txt"]) == ["The work takes six weeks."]
    assert load_picture(blocks(documents["a/b.md"], "picture")[0], b"", tmp_path) == PNG
    assert sorted(item.location for item in unread) == ["all.zip/bad.zip", "all.zip/d.exe"]


def test_an_archive_is_cited_and_followed_when_it_changes(tmp_path):
    (draft := tmp_path / "draft.md").write_text("The kiln holds 80 pots.")
    for count, verdict in ((80, "supported"), (900, "contradicted")):
        (tmp_path / "notes.zip").write_bytes(zipped({"kiln.txt": f"It is new. The kiln holds {count} pots."}))
        found = factbound.verify(draft, docs=[tmp_path / "notes.zip"])
        assert (found.claims[0].verdict, found.sources[0].location) == (verdict, "notes.zip/kiln.txt")


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>It has 45<sup>2</sup> teachers.</p><p><sup>2</sup> Counted in May.</p>", "It has 45 teachers."),
        ("<p>It opened in 1962.<sup>1</sup> It grew.</p>", "It opened in 1962. It grew."),
        ("<p>It is 10<sup>2</sup> m<sup>2</sup>.</p><p><sup>2</sup> Roughly so.</p>", "It is 10² m²."),
        ("<p>We know that 45<sup>2</sup> is large.</p>", "We know that 45² is large."),
    ],
)
def test_a_footnote_mark_is_no_exponent(markup, text):
    assert prose(page(markup))[0] == text


def test_lead_ins_in_each_format():
    word, deck = docx.Document(), pptx.Presentation()
    word.add_paragraph("Not covered:")
    frame = deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text_frame
    frame.text = "Not covered:"
    for level, text in enumerate(["Water from", "floods"]):
        word.add_paragraph(text, ["List Bullet", "List Bullet 2"][level])
        item = frame.add_paragraph()
        item.text, item.level = text, level
    files = {
        "a.md": b"Not covered:\n\n- Water from\n  - floods",
        "a.txt": b"Not covered:\n1. Water from\n(a) floods",
        "a.html": b"<p>Not covered:</p><ol><li>Water from<ul><li>floods</ul></ol>",
        "a.docx": saved(word),
        "a.pptx": saved(deck),
    }
    meanings = {name: read_bytes(data, name).spans()[-1].meaning for name, data in files.items()}
    assert meanings == dict.fromkeys(files, "Not covered: Water from: floods")


def test_a_word_file_of_millions_of_paragraphs_is_refused(monkeypatch):
    monkeypatch.setattr("factbound.reading.word._MAX_CONVERTED_TAGS", 100)
    word = docx.Document()
    for _ in range(200):
        word.add_paragraph()
    word.add_paragraph("Empty paragraphs cost nothing.")
    assert prose(read_bytes(saved(word), "a.docx")) == ["Empty paragraphs cost nothing."]
    for _ in range(50):
        word.add_paragraph("a")
    with pytest.raises(UnreadableError, match="limit of 100 XML elements"):
        read_bytes(saved(word), "a.docx")
    with pytest.raises(UnreadableError, match="limit of 3,000,000 XML elements"):
        read_bytes(zipped({"word/document.xml": b"<p/>" * 3_000_001}), "a.docx")


def test_a_huge_picture_is_reduced_as_it_is_opened():
    image = open_picture(picture_bytes(mode="RGBA", colour=(0, 0, 0, 0), size=(4001, 3001)))
    assert (image.size, image.getextrema()) == ((2001, 1501), ((255, 255),) * 3)


def test_the_read_command(tmp_path, capsys):
    file = tmp_path / "mills.md"
    file.write_text(
        "# Mills\n\n~~Old.~~\n\n(in $ thousands)\n\n| Item | 2023 |\n|-|-|\n| Net income | (350) |"
    )
    assert main(["read", str(file)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert {
        "Mills (mills.md)",
        "Not read: struck or deleted text: 1 left out",
        "Net income | -$350 thousand",
    } <= {*lines}
    assert main(["read", str(file), "--json"]) == 0
    assert Document.model_validate_json(capsys.readouterr().out).blocks[1].rows == (("Net income", "(350)"),)
    file.write_text("")
    assert main(["read", str(file)]) == 1
    assert capsys.readouterr().err == "factbound: Cannot read mills.md: it is empty.\n"


def test_a_wide_rtf_cell_moves_no_value_under_another_heading():
    data = (
        rb"{\rtf1\trowd\cellx900\cellx1800\cellx2700 Pier\cell Side\cell Boats\cell\row"
        rb"\trowd\cellx1800\cellx2700 All piers\cell 80\cell\row}"
    )
    assert read_bytes(data, "a.rtf").spans()[-1].meaning == "All piers, Boats: 80"


def test_a_slide_that_is_only_a_picture_is_read_by_ocr():
    image = Image.new("RGB", (1200, 900), "white")
    for top, text in ((300, "The kiln holds 80 pots."), (820, "This line is cropped away.")):
        ImageDraw.Draw(image).text((100, top), text, "black", ImageFont.load_default(36))
    image.save(picture := io.BytesIO(), "PNG")
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_picture(picture, 0, 0, deck.slide_width, deck.slide_height).crop_bottom = 0.2
    document = read_bytes(saved(deck), "a.pptx")
    assert [(span.text, span.page) for span in document.spans()] == [("The kiln holds 80 pots.", 1)]


def test_each_page_of_a_scan_that_was_saved_as_a_picture_is_read():
    pages = [Image.new("L", (900, 1270), "white") for _ in range(2)]
    for image, text in zip(pages, ["The kiln holds 80 pots.", "It burns natural gas."], strict=True):
        ImageDraw.Draw(image).text((100, 300), text, "black", ImageFont.load_default(24))
    pages[0].save(scan := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:])
    spans = read_bytes(scan.getvalue(), "a.tif").spans()
    assert [(span.text, span.page) for span in spans] == [
        ("The kiln holds 80 pots.", 1),
        ("It burns natural gas.", 2),
    ]
