"""PowerPoint: each slide is a page, with its text, tables, charts' data, pictures and notes."""

import io
from collections.abc import Iterator
from typing import Any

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
from factbound.reading.limits import open_archive
from factbound.reading.office import describe
from factbound.reading.sheets import shown

_REPEATED_ON_SLIDES = ("sldNum", "ftr", "dt")
# python-pptx has no error of its own for parts that it does not understand.
_NOT_UNDERSTOOD = (KeyError, ValueError, AttributeError, IndexError, NotImplementedError, PythonPptxError)


def read(data: bytes) -> DocumentBuilder:
    builder = DocumentBuilder()
    try:
        slides = list(Presentation(io.BytesIO(data)).slides)
    except _NOT_UNDERSTOOD as error:
        raise UnreadableError(f"the presentation is damaged ({error})") from error
    for builder.page, slide in enumerate(slides, 1):
        title = slide.shapes.title
        builder.outline = ()
        heading = "" if title is None else " ".join(_paragraphs(title.element))
        builder.heading(1, heading)
        if len(heading.split()) > 5:  # on slides, the title is often the finding itself
            builder.paragraph(heading)
        for shape in _shapes(slide.shapes):
            try:
                if shape != title:
                    _write(shape, builder)
            except _NOT_UNDERSTOOD:
                builder.skipped.append(
                    f"slide {builder.page}: {shape.name} is damaged, or linked from another file"
                )
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            for text in _paragraphs(notes.element):
                builder.paragraph(text)
    describe(builder, open_archive(data))
    return builder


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
    elif getattr(shape, "has_table", False):
        builder.table(shape_grid(_table_cells(shape.table)))
    elif getattr(shape, "has_chart", False):
        _write_chart(shape.chart.element, builder)
    else:
        for text in _paragraphs(shape.element):
            builder.paragraph(text, "prose" if placeholder is None else "list_item")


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


def _write_chart(chart: Any, builder: DocumentBuilder) -> None:
    """A chart is read as the table of the values that it stores."""
    header: list[str] = [""]
    rows: dict[tuple[int, str], dict[int, str]] = {}
    for series in chart.iter("{*}ser"):
        labels = _points(series, "cat") or _points(series, "xVal")
        number_format = series.findtext("{*}val//{*}formatCode") or ""
        for place, value in (_points(series, "val") or _points(series, "yVal")).items():
            row = rows.setdefault((place, labels.get(place, "")), {})
            row[len(header)] = shown(float(value), number_format)
        header.append(series.findtext("{*}tx//{*}v") or "")
    body = [[label, *(row.get(x, "") for x in range(1, len(header)))] for (_, label), row in rows.items()]
    title = chart.find("{*}chart/{*}title")
    builder.table(shape_grid([header, *body], 1), "" if title is None else " ".join(_paragraphs(title)))


def _points(series: Any, name: str) -> dict[int, str]:
    found = reversed(series.findall(f"{{*}}{name}//{{*}}pt"))  # the innermost level of categories wins
    return dict(sorted({int(point.get("idx")): point.findtext("{*}v") for point in found}.items()))
