"""A report as a Word document, with real styles, tables and links."""

import io
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from factbound.core.report import Report
from factbound.render.article import Article
from factbound.render.flow import Element, Inlines, flow
from factbound.render.maths import as_word_maths
from factbound.render.pictures import pixels_for_print
from factbound.render.templating import direction, primary
from factbound.render.text import one_line, split_at_names
from factbound.runtime.own_output import AUTHOR

INK, MUTED, ACCENT, NAVY, VIOLET = "1D2430", "59626F", "1F5FA8", "12294A", "6F3A96"
TEXT_WIDTH_MM = 160
# For each kind of paragraph: Word's name for the style, font, size, colour, and the space before and after.
STYLES = {
    "paragraph": ("Normal", "Cambria", 11, INK, 0, 8),
    "title": ("Title", "Cambria", 24, NAVY, 0, 8),
    "question": ("Subtitle", "Cambria", 13, MUTED, 0, 8),
    "heading": ("Heading 1", "Cambria", 15, NAVY, 18, 6),
    "subheading": ("Heading 2", "Calibri", 12, NAVY, 12, 4),
    "lead": ("Lead", "Cambria", 12, INK, 0, 8),
    "quotation": ("Quote", "Cambria", 11, INK, 0, 8),
    "item": ("List Bullet", "Cambria", 11, INK, 0, 8),
    "step": ("List Number", "Cambria", 11, INK, 0, 8),
    "code": ("Code", "Consolas", 9, INK, 4, 2),
    "maths": ("Formula", "Cambria", 11, INK, 4, 8),
    "notice": ("Notice", "Calibri", 11, "855400", 4, 8),
    "note": ("Note", "Calibri", 9, MUTED, 3, 12),
    "caption": ("Caption", "Calibri", 10, INK, 8, 3),
    "cell": ("Table Text", "Calibri", 9.5, INK, 3, 3),
    "source": ("Bibliography", "Calibri", 9.5, INK, 0, 4),
}
LOOKS = {"strong": ACCENT, "muted": MUTED, "citation": ACCENT, "tag": VIOLET, "sign": VIOLET}


def render_word(report: Report, folder: Path) -> bytes:
    document, elements = _blank(report.language), flow(Article(report))
    properties = document.core_properties
    properties.title, properties.author, properties.comments = elements[0].text[:255], AUTHOR, ""
    steps = 0
    for element in elements:
        if element.figure:
            _figure(document, element, folder, report.language)
        elif element.rows:
            _table(document, element)
        else:
            paragraph = document.add_paragraph()
            if element.kind == "step":
                steps = _new_numbering(document) if element.number == 1 else steps
                paragraph._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = steps
            _fill(paragraph, element.words, element.kind, element.direction)
        if element.note or element.rows:  # a paragraph keeps two tables apart
            _fill(document.add_paragraph(), element.note, "note", element.direction)
    document.save(data := io.BytesIO())
    return data.getvalue()


def _node(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


def _new_numbering(document: Any) -> int:
    """The id of a new numbering, so that a list starts from 1."""
    numbering = document.part.numbering_part.element
    usual = numbering.num_having_numId(document.styles["List Number"].element.pPr.numPr.numId.val)
    own = numbering.add_num(usual.abstractNumId.val)
    own.add_lvlOverride(0).add_startOverride(1)
    return int(own.numId)


def _resize(font: Any, size: float) -> None:
    """Sets a font's size, and the second size that Word keeps for scripts such as Arabic."""
    font.size = Pt(size)
    font.element.rPr.sz.addnext(_node("szCs", val=str(round(2 * size))))


def _blank(language: str) -> Any:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm((210 - TEXT_WIDTH_MM) / 2)
    for name, font, size, colour, before, after in STYLES.values():
        if name not in document.styles:
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles["Normal"]
        style = document.styles[name]
        style.element.get_or_add_rPr().clear()  # the template's theme fonts would win over ours
        style.font.name, style.font.color.rgb = font, RGBColor.from_string(colour)
        style.font.bold = style.font.cs_bold = name in ("Title", "Heading 1", "Heading 2", "Notice")
        _resize(style.font, size)
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
    document.styles["Formula"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    document.styles["Quote"].paragraph_format.left_indent = Mm(6)
    code = primary(language)
    scripts = {"eastAsia": {"zh": "zh-CN", "ja": "ja-JP", "ko": "ko-KR"}.get(code, "zh-CN"), "bidi": code}
    latin = "en" if code in ("zh", "ja", "ko") else code  # or Latin words would break at any letter
    document.styles["Normal"].element.rPr.append(_node("lang", val=latin, **scripts))
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(_node("fldSimple", instr="PAGE"))
    return document


def _fill(paragraph: Paragraph, line: Inlines, kind: str, runs: str) -> Paragraph:
    # By its id: python-docx searches every style to set one by name.
    paragraph._p.style = STYLES[kind][0].replace(" ", "")
    if runs == "rtl":
        paragraph._p.get_or_add_pPr().append(_node("bidi"))
    pieces = [(words, *piece) for words in line for piece in split_at_names(words.text, words.code)]
    for words, text, code in pieces:
        if words.look == "maths":
            paragraph._p.append(parse_xml(as_word_maths(text)))
            continue
        run = paragraph.add_run(f"\n{text}" if kind == "code" and words is not line[0] else text)
        if code:
            run.font.name = "Consolas"
        if runs == "rtl":
            run.font.rtl = direction(text, "ar") == "rtl"
        if colour := ACCENT if words.link else LOOKS.get(words.look):
            run.font.color.rgb = RGBColor.from_string(colour)
        if words.look in ("citation", "tag"):
            _resize(run.font, 8.5)
        if words.look in ("bold", "strong"):
            run.font.bold = run.font.cs_bold = True
        if words.link or words.look == "citation":
            run._r.addprevious(link := _link(paragraph, words.link, words.source))
            link.append(run._r)
        elif words.source:
            run._r.addprevious(_node("bookmarkStart", id=str(words.source), name=f"source_{words.source}"))
            run._r.addnext(_node("bookmarkEnd", id=str(words.source)))
    return paragraph


def _link(paragraph: Paragraph, address: str | None, source: int | None) -> Any:
    if not address:
        return _node("hyperlink", anchor=f"source_{source}")
    link = _node("hyperlink")
    link.set(qn("r:id"), paragraph.part.relate_to(address, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
    return link


def _figure(document: Any, element: Element, folder: Path, language: str) -> None:
    assert element.figure
    data, _, width, height = pixels_for_print(element.figure, folder, language)
    tallest = 190 if element.figure.chart or element.figure.diagram else 90
    holder = document.add_paragraph()
    holder.alignment, holder.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    holder.paragraph_format.space_before, holder.paragraph_format.space_after = Pt(10), Pt(0)
    size = Mm(min(TEXT_WIDTH_MM, width / 4, tallest * width / height))
    shape = holder.add_run().add_picture(io.BytesIO(data), size, round(size * height / width))
    shape._inline.docPr.set("descr", one_line(element.figure.alt or element.figure.caption))
    caption = _fill(document.add_paragraph(), element.words, "caption", element.direction)
    caption.paragraph_format.keep_with_next = bool(element.note)


def _table(document: Any, element: Element) -> None:
    if element.words:
        caption = _fill(document.add_paragraph(), element.words, "caption", element.direction)
        caption.paragraph_format.keep_with_next = True
    table = document.add_table(len(element.rows), len(element.rows[0]))
    if element.direction == "rtl":
        table.table_direction = True
    for number, (row, lines) in enumerate(zip(table.rows, element.rows, strict=True)):
        row._tr.get_or_add_trPr().append(_node("cantSplit" if number else "tblHeader"))
        for column, (cell, line) in enumerate(zip(row.cells, lines, strict=True)):
            paragraph = _fill(cell.paragraphs[0], line, "cell", element.direction)
            if column in element.numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if element.kind == "tiles":
                cell._tc.get_or_add_tcPr().append(_node("shd", val="clear", fill="F4F6F9"))
            else:
                cell._tc.get_or_add_tcPr().append(borders := _node("tcBorders"))
                borders.append(_node("bottom", val="single", sz="4", color="D5DAE1" if number else MUTED))
            for run in [] if number else paragraph.runs:
                run.font.bold = run.font.cs_bold = True
                if element.kind == "tiles":
                    _resize(
                        run.font, 11.5 if len(lines) * max(len(one[0].text) for one in lines) > 44 else 15
                    )
