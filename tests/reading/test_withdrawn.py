"""What an author struck, hid or left unticked is in no document. Each such text here holds SECRET."""

import docx
import pptx
import pytest
import xlwt
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.shared import RGBColor

from factbound.core.errors import UnreadableError
from factbound.reading import read_bytes
from tests.support.reading import blocks, open_document, page, prose, saved, workbook

W = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
)
STRUCK_STYLE = (
    '<style:style style:name="old">'
    '<style:text-properties style:text-line-through-style="solid"/></style:style>'
)


def kept(document):
    assert "SECRET" not in document.model_dump_json()
    return prose(document)


def word_with(*paragraphs):
    word = docx.Document()
    for content in paragraphs:
        word.element.body.insert(-1, parse_xml(f"<w:p {W}>{content}</w:p>"))
    return word


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


@pytest.mark.parametrize(
    "markup",
    [
        "<s>SECRET</s>",
        "<strike>SECRET</strike>",
        "<del>SECRET</del>",
        '<span style="text-decoration-line: underline line-through">SECRET</span>',
        '<style>.c1{color:red}.c2,.c3{text-decoration:line-through}</style><span class="c1 c3">SECRET</span>',
        '<b hidden="hidden">We take SECRET offers too.</b>',
        '<em style="DISPLAY : none">We take SECRET offers too.</em>',
        '<span style="font-size:0">We take SECRET offers too.</span>',
        '<style>.off { display: none }</style><span class="off">We take SECRET offers too.</span>',
        "".join(f"{letter}\u0336" for letter in "SECRET"),
    ],
)
def test_html(markup):
    document = page(f"<p>Notice is {markup} 90 days.</p>")
    assert kept(document) == ["Notice is 90 days."]
    assert len(document.skipped) == 1


def test_what_only_a_printer_or_a_small_screen_hides_is_read():
    document = page("<style>@media print { .a { display: none } }</style><p class=a>The park is open.</p>")
    assert (prose(document), document.skipped) == (["The park is open."], ())


def test_rows_and_cells_of_an_html_table():
    document = page(
        "<table><tr><th>Item<th>Was<th>Is<tr><td>Oak<td style='text-decoration:line-through'>SECRET<td>9"
        "<tr hidden><td>SECRET<td>1<td>2<tr><td>Ash<td>3<td>4</table>"
    )
    kept(document)
    assert blocks(document, "table")[0].rows == (("Oak", "", "9"), ("Ash", "3", "4"))


def test_markdown():
    document = page(
        "Fired by [[Fuel notes#Gas|natural gas]] ~~SECRET~~"
        " in [[Oban]]. %%SECRET%%\n\n%%\nSECRET\n\nSECRET\n%%\n\n"
        "It holds {--SECRET--}{~~SECRET~>80~~} ==pots==. <!-- SECRET -->\n\n- [ ]"
        " SECRET\n- [x] The gate is new.\n\n"
        "```\n%%time\nx[[a]] %% 2\n```",
        "a.md",
    )
    assert kept(document) == [
        "Fired by natural gas in Oban.",
        "It holds 80 pots.",
        "The gate is new.",
        "%%time\nx[[a]] %% 2",
    ]
    assert set(document.skipped) == {
        "comments: 2 left out",
        "struck or deleted text: 3 left out",
        "text beside an unticked box: 1 left out",
    }


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("☐ The stall may sell SECRET.", []),
        ("The stall may sell SECRET. ☐", []),
        ("☒ The stall may sell fruit.", ["The stall may sell fruit."]),
        ("Dogs allowed: ☐ SECRET ☒ No", ["Dogs allowed: No"]),
        ("Is it a shell company? SECRET ☐ No ☒", ["Is it a shell company? No"]),
        ("Large filer ☒ SECRET filer ☐", ["Large filer"]),
        ("SECRET allowed: ☐ Yes ☐ No", []),
        ("Paid by [ ] SECRET [x] card", ["Paid by card"]),
        ("□ A square is a bullet here.", ["□ A square is a bullet here."]),
        ("An empty list is [ ] in JSON.", ["An empty list is [ ] in JSON."]),
    ],
)
def test_tick_boxes(text, read):
    assert kept(page(f"<p>The form.</p><p>{text}</p>"))[1:] == read


def test_tick_boxes_in_a_table():
    document = page("| Done | Task |\n|-|-|\n| ☐ | SECRET |\n| ☑ | Paint |\n| ☑ | Sand |", "a.md")
    kept(document)
    assert [row[1] for row in blocks(document, "table")[0].rows] == ["Paint", "Sand"]


def test_html_form_fields():
    document = page(
        "<p><label><input type=checkbox> SECRET</label></p><p><input type=checkbox"
        " checked> Fruit is sold.</p>"
        "<p>Fee: <input value='$640'><input type=hidden value=SECRET></p>"
        "<p>Day: <select><option>SECRET<option selected>Monday</select></p>"
        "<p>A note<input type=checkbox class=margin-toggle> follows.</p>"
    )
    assert kept(document) == ["Fruit is sold.", "Fee: $640", "Day: Monday", "A note follows."]


def test_word():
    word = word_with(
        run("Notice is ") + "<w:del><w:r><w:delText>SECRET</w:delText></w:r></w:del>"
        f"<w:ins>{run('90 ')}</w:ins><w:moveFrom>{run('SECRET')}</w:moveFrom>"
        f"<w:moveTo>{run('days.')}</w:moveTo>"
    )
    paragraph = word.add_paragraph("The price is $48,000.")
    for switch in ("hidden", "strike", "double_strike"):
        setattr(paragraph.add_run("SECRET").font, switch, True)
    paragraph.add_run("SECRET").font.color.rgb = RGBColor(255, 255, 255)
    word.styles.add_style("Private", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    word.styles.add_style("Aside", WD_STYLE_TYPE.PARAGRAPH).base_style = word.styles["Private"]
    word.add_paragraph("SECRET", "Aside").add_run("It is shown.").font.hidden = False
    word.add_comment(paragraph.runs[0], "SECRET")
    document = read_bytes(saved(word), "a.docx")
    assert kept(document) == ["Notice is 90 days.", "The price is $48,000.", "It is shown."]
    assert {note.partition(":")[0] for note in document.skipped} == {
        "comments",
        "hidden text",
        "struck or deleted text",
    }


def test_word_form_fields():
    def control(properties, text):
        return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"

    def field(data, name):
        return (
            f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
            f'<w:r><w:instrText>{name}</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
        )

    choices = (
        '<w:ddList><w:result w:val="1"/><w:listEntry w:val="SECRET"/><w:listEntry w:val="Monday"/></w:ddList>'
    )
    word = word_with(
        control('<w14:checkbox><w14:checked w14:val="0"/></w14:checkbox>', "☐") + run(" SECRET"),
        control('<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>', "☒") + run(" Fruit is sold."),
        field('<w:checkBox><w:default w:val="0"/></w:checkBox>', "FORMCHECKBOX") + run(" SECRET"),
        field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>', "FORMCHECKBOX")
        + run(" Tea too."),
        run("Fee: ") + control("", "$640") + control("<w:showingPlcHdr/>", "SECRET"),
        run("Day: ") + field(choices, "FORMDROPDOWN"),
    )
    assert kept(read_bytes(saved(word), "a.docx")) == [
        "Fruit is sold.",
        "Tea too.",
        "Fee: $640",
        "Day: Monday",
    ]


def test_slides():
    deck = pptx.Presentation()
    hidden, slide = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    hidden.element.set("show", "0")
    places = [(hidden, 0), (slide, 0), (slide, deck.slide_width + 9), (slide, 0)]
    boxes = [owner.shapes.add_textbox(left, 0, 99, 99) for owner, left in places]
    for box, text in zip(boxes, ["SECRET"] * 3 + ["Sales rose."], strict=True):
        box.text = text
    boxes[1].element.find(".//{*}cNvPr").set("hidden", "1")
    struck = boxes[3].text_frame.paragraphs[0].add_run()
    struck.text = "SECRET"
    struck.font._element.set("strike", "sngStrike")
    document = read_bytes(saved(deck), "a.pptx")
    assert (kept(document), document.blocks[0].page, len(document.skipped)) == (["Sales rose."], 2, 3)


def test_xlsx():
    def fill(book, sheet):
        struck = book.add_format({"font_strikeout": True})
        for y, row in enumerate([("Item", "Price", "SECRET"), ("Oak", 900, 1), ("SECRET", 2, 3), ("", 4, 5)]):
            sheet.write_row(y, 0, row)
        sheet.write(3, 0, "SECRET", struck)
        sheet.write_rich_string(4, 0, struck, "SECRET ", "Ash")
        sheet.write(4, 1, 210)
        sheet.write(5, 0, "Elm")
        sheet.write(5, 1, "SECRET", book.add_format({"num_format": ";;;"}))
        sheet.write_comment(1, 1, "SECRET")
        sheet.set_row(2, options={"hidden": True})
        sheet.set_column(2, 16383, options={"hidden": True})
        book.add_worksheet("SECRET").hide()

    document = read_bytes(workbook(fill), "a.xlsx")
    kept(document)
    assert document.blocks[0].rows == (("Oak", "900"), ("Ash", "210"), ("Elm", ""))
    assert len(document.skipped) == 6


def test_xls():
    sheet = (book := xlwt.Workbook()).add_sheet("Prices")
    for y, row in enumerate(
        [("Item", "Price", "SECRET"), ("Oak", 900, 1), ("SECRET", 2, 3), ("Ash", 210, 4)]
    ):
        for x, value in enumerate(row):
            sheet.write(y, x, value)
    sheet.write(4, 0, "SECRET", xlwt.easyxf("font: struck_out on"))
    sheet.write_rich_text(5, 0, [("SECRET", xlwt.easyfont("struck_out on")), ("Elm", xlwt.Font())])
    sheet.write(5, 1, 5)
    sheet.row(2).hidden = sheet.col(2).hidden = True
    document = read_bytes(saved(book), "a.xls")
    kept(document)
    assert document.blocks[0].rows == (("Oak", "900"), ("Ash", "210"), ("Elm", "5"))


def test_ods():
    def row(*cells, of_row="", of_cell=""):
        cell = (
            f'<table:table-cell office:value-type="string" {of_cell}><text:p>{{}}</text:p></table:table-cell>'
        )
        return f"<table:table-row {of_row}>{''.join(map(cell.format, cells))}</table:table-row>"

    table = (
        '<table:table table:name="Prices"><table:table-column table:number-columns-repeated="2"/>'
        '<table:table-column table:visibility="collapse"/>'
        + row("Item", "Price", "SECRET")
        + row("SECRET", "2", of_row='table:visibility="collapse" table:number-rows-repeated="2"')
        + row("SECRET", "3", of_cell='table:style-name="old"')
        + row('<text:span text:style-name="old">SECRET</text:span>Oak', "900")
        + row("Ash<office:annotation><text:p>SECRET</text:p></office:annotation>", "210")
        + "</table:table>"
    )
    document = read_bytes(open_document("spreadsheet", table, STRUCK_STYLE), "a.ods")
    kept(document)
    assert document.blocks[0].rows == (("Oak", "900"), ("Ash", "210"))


def test_odt():
    body = (
        "<text:tracked-changes><text:changed-region><text:deletion><text:p>SECRET</text:p></text:deletion>"
        "</text:changed-region></text:tracked-changes><text:p>Notice is <text:span"
        ' text:style-name="old">SECRET'
        "</text:span>90 days.<office:annotation><text:p>SECRET</text:p></office:annotation></text:p>"
        '<text:section text:display="none"><text:p>SECRET</text:p></text:section>'
    )
    document = read_bytes(open_document("text", body, STRUCK_STYLE), "a.odt")
    assert (kept(document), len(document.skipped)) == (["Notice is 90 days."], 3)


def test_rtf():
    data = (
        rb"{\rtf1\ansi Notice is {\strike SECRET \'e9}\v SECRET\v0 90 {\deleted"
        rb" SECRET}\striked1 SECRET\plain days."
        rb"{\*\annotation SECRET}\par}"
    )
    assert kept(read_bytes(data, "a.rtf")) == ["Notice is 90 days."]


def test_a_file_with_nothing_else_says_so():
    with pytest.raises(UnreadableError, match="no text or pictures, but for struck or deleted text"):
        page("~~All of it.~~", "a.md")


def test_factbounds_own_pages_are_no_sources():
    markup = '<html><head><meta name="generator" content="Factbound"></head><p>The moon is cheese.</p>'
    with pytest.raises(UnreadableError, match="Factbound wrote it"):
        page(markup)
    assert prose(page(markup, draft=True)) == ["The moon is cheese."]


def test_per_cent_signs_in_two_paragraphs_enclose_no_comment():
    assert len(prose(page("Write %% for a sign.\n\nIt stays.\n\nSo does %% here.", "a.md"))) == 3
