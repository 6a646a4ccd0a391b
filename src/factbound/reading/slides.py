"""PowerPoint: each slide is a page, with its text, tables, charts' data, pictures and notes."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lxml import etree
from pptx import Presentation
from pptx.exc import PythonPptxError
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture

from factbound.core.errors import UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import subscript, superscript, tidy
from factbound.reading.formats import picture_type
from factbound.reading.grids import shape_grid
from factbound.reading.html.images import MEMBER
from factbound.reading.limits import check_tags, open_archive
from factbound.reading.marks import COMMENTS, STRUCK
from factbound.reading.office import chart_table, describe, diagram_items, diagram_link, member_tree
from factbound.reading.pictures import open_picture

_FILLING_SHARE = 0.6
_REPEATED_ON_SLIDES = ("sldNum", "ftr", "dt")
# python-pptx has no error of its own for parts that it does not understand.
_NOT_UNDERSTOOD = (
    KeyError,
    ValueError,
    AttributeError,
    IndexError,
    NotImplementedError,
    PythonPptxError,
    etree.XMLSyntaxError,
)


def read(data: bytes) -> DocumentBuilder:
    builder, archive = DocumentBuilder(), open_archive(data)
    check_tags(b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".xml")))
    try:
        deck = Presentation(io.BytesIO(data))
        slides = list(deck.slides)
    except _NOT_UNDERSTOOD as error:
        raise UnreadableError(f"the presentation is damaged ({error})") from error
    for builder.page, slide in enumerate(slides, 1):
        if slide.element.get("show") in ("0", "false"):
            builder.left_out["hidden slides"] += 1
            continue
        try:
            _remove_withdrawn(slide, deck.slide_width or 0, deck.slide_height or 0, builder.left_out)
            title, shapes = slide.shapes.title, list(_shapes(slide.shapes))
        except _NOT_UNDERSTOOD:
            builder.skipped.append(f"slide {builder.page}: it is damaged")
            continue
        builder.outline = ()
        heading = "" if title is None else " ".join(_paragraphs(title.element))
        builder.heading(1, heading)
        if len(heading.split()) > 5:  # on slides, the title is often the finding itself
            builder.paragraph(heading)
        start = len(builder.blocks)
        for shape in shapes:
            try:
                if shape != title:
                    _write(shape, builder)
            except _NOT_UNDERSTOOD:
                builder.skipped.append(
                    f"slide {builder.page}: {shape.name} is damaged, or linked from another file"
                )
        if {block.kind for block in builder.blocks[start:]} == {"picture"}:
            _write_pictured_text(shapes, (deck.slide_width or 0) * (deck.slide_height or 0), builder)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            _remove_struck(notes.element, builder.left_out)
            for text in _paragraphs(notes.element):
                builder.paragraph(text)
    comments = (
        member_tree(archive, name) for name in archive.namelist() if re.match(r"ppt/comments/\w+.xml", name)
    )
    builder.left_out[COMMENTS] += sum(len(tree.findall("{*}cm")) for tree in comments)
    describe(builder, archive)
    return builder


def _remove_withdrawn(slide: Any, width: int, height: int, left_out: Counter[str]) -> None:
    """Remove struck words, hidden shapes, and shapes that lie beside the slide."""
    unseen = slide.element.xpath(".//p:cNvPr[@hidden='1' or @hidden='true']/../..")
    for shape in slide.shapes:
        left, top = shape.left or 0, shape.top or 0
        is_before = left + (shape.width or 1) <= 0 or top + (shape.height or 1) <= 0
        unseen += [shape.element] if is_before or left >= width > 0 or top >= height > 0 else []
    for element in dict.fromkeys(unseen):
        left_out["hidden shapes"] += 1
        element.getparent().remove(element)
    _remove_struck(slide.element, left_out)


def _remove_struck(element: Any, left_out: Counter[str]) -> None:
    for run in element.xpath(".//a:r[a:rPr/@strike != 'noStrike']"):
        left_out[STRUCK] += 1
        run.getparent().remove(run)


def _shapes(shapes: Any) -> Iterator[Any]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        yield from _shapes(shape.shapes) if isinstance(shape, GroupShape) else [shape]


def _write(shape: Any, builder: DocumentBuilder) -> None:
    placeholder = shape.element.find(".//{*}ph")
    if placeholder is not None and placeholder.get("type") in _REPEATED_ON_SLIDES:
        return
    if isinstance(shape, Picture):
        image = shape.part.related_part(shape.element.blip_rId or "")
        if picture_type(image.blob):
            alt = shape.element.find(".//{*}cNvPr").get("descr", "")
            builder.picture(alt=alt, locator=MEMBER + image.partname.lstrip("/"))
        else:
            builder.skipped.append(
                f"slide {builder.page}: a picture of type {image.content_type} is not read"
            )
    elif getattr(shape, "has_table", False):
        builder.table(shape_grid(_table_cells(shape.table)))
    elif getattr(shape, "has_chart", False):
        title, cells = chart_table(shape.chart.element)
        builder.table(shape_grid(cells, 1), title)
    elif link := diagram_link(shape.element):
        data = etree.fromstring(shape.part.related_part(link).blob, etree.XMLParser(resolve_entities=False))
        for depth, text in diagram_items(data):
            builder.paragraph(text, "list_item", depth=depth)
    elif shape.element.find(".//{*}oleObj") is not None:
        builder.skipped.append(f"slide {builder.page}: {shape.name} is an embedded file, which is not read")
    else:
        for paragraph, text in zip(shape.element.iter("{*}p"), _paragraphs(shape.element), strict=True):
            marks = {etree.QName(mark).localname for mark in paragraph.iterfind("{*}pPr/{*}*")}
            is_item = marks & {"buChar", "buAutoNum"} or (placeholder is not None and "buNone" not in marks)
            depth = int(paragraph.xpath("string(*/@lvl)") or 0)
            builder.paragraph(text, "list_item" if is_item else "prose", depth=depth)


def _write_pictured_text(shapes: list[Any], slide_area: int, builder: DocumentBuilder) -> None:
    """Adds the text of each picture that fills the slide, by OCR."""
    from factbound.reading.pdf import write_scan

    for shape in shapes:
        area = (shape.width or 0) * (shape.height or 0)
        if isinstance(shape, Picture) and area > slide_area * _FILLING_SHARE:
            try:
                image = open_picture(shape.part.related_part(shape.element.blip_rId or "").blob)
                # What the slide crops away is not shown.
                left, right = shape.crop_left * image.width, (1 - shape.crop_right) * image.width
                top, bottom = shape.crop_top * image.height, (1 - shape.crop_bottom) * image.height
                write_scan(
                    image.crop(
                        (max(left, 0), max(top, 0), min(right, image.width), min(bottom, image.height))
                    ),
                    builder,
                )
            except (UnreadableError, *_NOT_UNDERSTOOD) as error:
                builder.skipped.append(f"slide {builder.page}: the text in its picture ({error})")


def _paragraphs(element: Any) -> list[str]:
    return ["".join(map(_run_text, paragraph)) for paragraph in element.iter("{*}p")]


def _run_text(run: Any) -> str:
    text, style = run.findtext("{*}t") or " " * run.tag.endswith("}br"), run.find("{*}rPr")
    rise = 0 if style is None else float(style.get("baseline", "0").rstrip("%"))
    return superscript(text) if rise > 0 else subscript(text) if rise < 0 else str(text)


def _table_cells(table: Any) -> list[list[str]]:
    cells: list[list[str]] = []
    for row in table.rows:
        cells.append([])
        for x, cell in enumerate(row.cells):
            own = cell._tc
            merged = cells[-2][x] if own.vMerge else cells[-1][-1] if own.hMerge else None
            cells[-1].append(tidy(" ".join(_paragraphs(own))) if merged is None else merged)
    return cells
