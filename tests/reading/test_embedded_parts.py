"""What a file holds besides its running text is read, or else named as unread."""

import io
from email.message import EmailMessage
from zipfile import ZipFile

import docx
import pptx
import pypdfium2
import pytest
from docx.opc.packuri import PackURI as WordName
from docx.opc.part import Part as WordPart
from lxml import etree
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml

from factbound.reading import read_bytes
from factbound.reading.html.converted import attachments
from tests.support.pdfs import placed, text_at
from tests.support.reading import blocks, open_document, picture_bytes, prose, saved, zipped

OOXML = "http://schemas.openxmlformats.org"
SPACES = (
    f'xmlns:a="{OOXML}/drawingml/2006/main" xmlns:d="{OOXML}/drawingml/2006/diagram" '
    f'xmlns:r="{OOXML}/officeDocument/2006/relationships" xmlns:p="{OOXML}/presentationml/2006/main" '
    f'xmlns:w="{OOXML}/wordprocessingml/2006/main"'
)
DATA_TYPE = "application/vnd.openxmlformats-officedocument.drawingml.diagramData+xml"
DATA_LINK = f"{OOXML}/officeDocument/2006/relationships/diagramData"


def smart_art():
    runs = {
        "2": "<a:r><a:t>Build</a:t></a:r>",
        "1": '<a:r><a:t>Survey</a:t></a:r><a:r><a:rPr strike="sngStrike"/><a:t> SECRET</a:t></a:r>',
        "3": "<a:r><a:t>Sound the channel</a:t></a:r>",
        "0": "",
    }
    points = "".join(
        f'<d:pt modelId="{key}"><d:t><a:p>{text}</a:p></d:t></d:pt>' for key, text in runs.items()
    )
    links = "".join(
        f'<d:cxn srcId="{a}" destId="{b}" srcOrd="{n}"/>' for a, b, n in ("021", "010", "130", "310")
    )
    lists = f"<d:ptLst>{points}</d:ptLst><d:cxnLst>{links}</d:cxnLst>"
    return f"<d:dataModel {SPACES}>{lists}</d:dataModel>".encode()


def graphic(link):
    holder = f'<a:graphicData uri="{OOXML}/drawingml/2006/diagram"><d:relIds r:dm="{link}"/></a:graphicData>'
    return f"<a:graphic>{holder}</a:graphic>"


def deck_with_smart_art():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    part = Part(PackURI("/ppt/diagrams/data1.xml"), DATA_TYPE, deck.part.package, smart_art())
    frame = (
        '<p:nvGraphicFramePr><p:cNvPr id="9" name="Steps"/>'
        "<p:cNvGraphicFramePr/><p:nvPr/></p:nvGraphicFramePr>"
        '<p:xfrm><a:off x="1" y="1"/><a:ext cx="9" cy="9"/></p:xfrm>'
    ) + graphic(slide.part.relate_to(part, DATA_LINK))
    slide.shapes.element.append(parse_xml(f"<p:graphicFrame {SPACES}>{frame}</p:graphicFrame>"))
    return read_bytes(saved(deck), "a.pptx")


def text_with_smart_art():
    word = docx.Document()
    link = word.part.relate_to(
        WordPart(WordName("/word/diagrams/data1.xml"), DATA_TYPE, smart_art()), DATA_LINK
    )
    word.add_paragraph().add_run().element.append(
        etree.XML(f"<w:drawing {SPACES}>{graphic(link)}</w:drawing>")
    )
    return read_bytes(saved(word), "a.docx")


@pytest.mark.parametrize("read", [deck_with_smart_art, text_with_smart_art])
def test_smart_art_is_a_list(read):
    assert prose(document := read()) == ["Survey", "Sound the channel", "Build"]
    assert document.blocks[1].lead_in.startswith("Survey") and not document.blocks[2].lead_in


def test_a_file_inserted_into_word_is_named():
    word = docx.Document()
    word.add_paragraph("The terms follow.")
    word.element.body.insert(1, etree.XML(f'<w:altChunk {SPACES} r:id="rId99"/>'))
    assert read_bytes(saved(word), "a.docx").skipped[0].startswith("inserted files (1)")


def test_a_pdfs_xfa_form_and_attached_files_are_named():
    form = "/AcroForm << /Fields [] /XFA [(template) 6 0 R] >> /NeedsRendering true"
    stream = "<< /Length 4 >>\nstream\n<a/>\nendstream"
    pdf = pypdfium2.PdfDocument(placed([text_at(50, 700, "Please wait.")], catalog=form, more=[stream]))
    pdf.new_attachment("terms.txt").set_data(b"Rent is due monthly.")
    causes = [cause.partition(":")[0] for cause in read_bytes(saved(pdf), "a.pdf").skipped]
    assert causes == ["its XFA form", "attached files (1)"]


def test_an_rtf_footnote_follows_the_text_and_a_picture_is_named():
    data = (
        rb"{\rtf1 Rent is 900{\super\chftn{\*\footnote\pard\plain{\super\chftn} Heating is {\b extra}."
        rb"{\strike  SECRET}}} a month.\par{\*\shppict{\pict\pngblip 89}}{\nonshppict{\pict\wmetafile8 01}}}"
    )
    assert prose(document := read_bytes(data, "a.rtf")) == ["Rent is 900 a month.", "Heating is extra."]
    assert document.skipped[0].startswith("pictures (1)")


def test_the_objects_in_an_open_document():
    rows = "".join(
        "<table:table-row>"
        + "".join(f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>" for cell in row)
        + "</table:table-row>"
        for row in (("", "Boats"), ("North", 12), ("South", 7))
    )
    title = "<c:title><text:p>Moorings</text:p></c:title>"
    chart = f"<c:chart xmlns:c='c'>{title}<table:table>{rows}</table:table></c:chart>"
    frames = [f'<draw:frame><draw:object xlink:href="./Object {n}"/></draw:frame>' for n in (1, 2, 3)]
    body = "<text:p>{}</text:p><text:p>The area is {} here.</text:p><text:p>{}<draw:control/></text:p>"
    outer, inner = (
        ZipFile(io.BytesIO(open_document(*each)))
        for each in (("text", body.format(*frames)), ("chart", chart))
    )
    formula = "<msup><mi>r</mi><mn>2</mn></msup><annotation>r^2</annotation>"
    members = {name: outer.read(name) for name in outer.namelist()} | {
        "Object 1/content.xml": inner.read("content.xml"),
        "Object 2/content.xml": f'<math xmlns="http://www.w3.org/1998/Math/MathML"><semantics>{formula}</semantics></math>',
    }
    document = read_bytes(zipped(members), "a.odt")
    [table] = blocks(document, "table")
    assert (table.columns, table.rows) == (("", "Boats"), (("North", "12"), ("South", "7")))
    assert "The area is r² here." in prose(document) and "Moorings" in document.model_dump_json()
    assert [cause.partition(":")[0] for cause in document.skipped] == [
        "an embedded file",
        "form controls (1)",
    ]


def test_a_file_within_a_mails_body_is_an_attachment_and_its_pictures_are_named():
    mail = EmailMessage()
    mail.set_content("See the terms.")
    mail.add_alternative('<p>See the terms.</p><img src="cid:logo">', subtype="html")
    rich = mail.get_payload()[1]
    rich.add_related(picture_bytes(), "image", "png", cid="<logo>", filename="logo.png")
    rich.add_attachment(b"%PDF-", "application", "pdf", filename="terms.pdf", disposition="inline")
    assert attachments(bytes(mail)) == {"terms.pdf": b"%PDF-"}
    assert read_bytes(bytes(mail), "a.eml").skipped[0].startswith("pictures in the body (1)")
