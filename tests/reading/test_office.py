import io
from datetime import date

import docx
import pptx
import pytest
import xlsxwriter
from docx.oxml import parse_xml
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from factbound.core.errors import UnreadableError
from factbound.reading import load_picture, read_bytes
from tests.support.reading import blocks, picture_bytes, prose, saved, zipped

PNG = picture_bytes()


def word_file():
    word = docx.Document()
    word.add_heading("Tides", 1)
    paragraph = word.add_paragraph("About 10")
    paragraph.add_run("9").font.superscript = True
    paragraph.add_run(" litres, or ")
    paragraph._p.append(
        parse_xml(
            '<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math">'
            "<sSup><e><r><t>x</t></r></e><sup><r><t>2</t></r></sup></sSup></oMath>"
        )
    )
    word.add_picture(io.BytesIO(PNG))
    word.add_paragraph("Figure 1: The bay.", "Caption")
    for cell, text in zip(word.add_table(2, 2)._cells, ["Pier", "State", "North", "open"], strict=True):
        cell.text = text
    return saved(word)


def slides_file():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Tides", "Two a day"
    slide.notes_slide.notes_text_frame.text = "The Moon pulls."
    second = deck.slides.add_slide(deck.slide_layouts[6])
    second.shapes.add_picture(io.BytesIO(PNG), 0, 0)
    values = CategoryChartData(number_format="0%")
    values.categories = ["North", "South"]
    values.add_series("Share", [0.25, 0.75])
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 99, 99, 99, values)
    return saved(deck)


def sheet_file():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet("Ports")
        sheet.merge_range("B2:E2", "Cargo by port")
        sheet.write_row("B4", ["Port", "Share", "Opened", "Fee"])
        sheet.write("B5", "North")
        sheet.write("C5", 0.125, book.add_format({"num_format": "0.0%"}))
        sheet.write("D5", date(1962, 5, 1), book.add_format({"num_format": "dd/mm/yyyy"}))
        sheet.write("E5", 1200, book.add_format({"num_format": "$#,##0"}))
        sheet.write_row("B8", ["Ship", "Length"])
        sheet.write_row("B9", ["Ferry", 0.1 + 0.2])
    return buffer.getvalue()


def book_file():
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/content.opf"/></container>',
            "book/content.opf": """<package><title>Tides</title>
                <item id="b" href="text/b.xhtml" media-type="html"/>
                <item id="a" href="text/a.xhtml" media-type="html"/>
                <itemref idref="a"/><itemref idref="b"/></package>""",
            "book/text/b.xhtml": '<html><body><p>Second.</p><img src="../bay.png"/></body></html>',
            "book/text/a.xhtml": '<?xml version="1.0"?><html><head><title/></head><p>First.</p></html>',
            "book/bay.png": PNG,
        }
    )


def test_word():
    data = word_file()
    paragraph, picture, table = read_bytes(data, "a.docx").blocks
    assert (paragraph.text, paragraph.headings) == ("About 10⁹ litres, or x²", ("Tides",))
    assert (picture.label, picture.text, load_picture(picture, data, None)) == ("Figure 1", "The bay.", PNG)
    assert (table.columns, table.rows) == (("Pier", "State"), (("North", "open"),))


def test_slides():
    data = slides_file()
    document = read_bytes(data, "a.pptx")
    [picture], [table] = blocks(document, "picture"), blocks(document, "table")
    assert prose(document) == ["Two a day", "The Moon pulls."]
    assert (picture.page, load_picture(picture, data, None)) == (2, PNG)
    assert table.rows == (("North", "25%"), ("South", "75%"))


def test_sheet_values_are_read_as_shown():
    first, second = read_bytes(sheet_file(), "a.xlsx").blocks
    assert (first.caption, first.headings) == ("Cargo by port", ("Ports",))
    assert first.rows == (("North", "12.5%", "1962-05-01", "$1200"),)
    assert (second.columns, second.rows) == (("Ship", "Length"), (("Ferry", "0.3"),))


def test_a_stray_far_cell_is_refused_before_memory_is_spent():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1000000", 2)
    with pytest.raises(UnreadableError, match="cells"):
        read_bytes(buffer.getvalue(), "a.xlsx")


def test_epub():
    data = book_file()
    document = read_bytes(data, "a.epub")
    assert (document.source.title, prose(document)) == ("Tides", ["First.", "Second."])
    assert load_picture(document.blocks[-1], data, None) == PNG


@pytest.mark.parametrize(
    ("name", "member"),
    [("a.docx", "word/document.xml"), ("a.pptx", "ppt/presentation.xml"), ("a.xlsx", "xl/workbook.xml")],
)
def test_damaged_files_are_named(name, member):
    for data in (zipped({member: "<broken"}), zipped({member: "<empty/>"}), word_file()[:900], b"just text"):
        with pytest.raises(UnreadableError, match="damaged"):
            read_bytes(data, name)
