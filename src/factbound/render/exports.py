"""A finished report as a PDF, a Word document, Markdown, a page to pass on, or a workbook of its data."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from factbound.core.errors import FactboundError, UsageError
from factbound.core.figures import Figure
from factbound.core.report import Report
from factbound.render import fonts
from factbound.render.article import Article
from factbound.render.flow import flow
from factbound.render.markdown import render_markdown
from factbound.render.maths import read_latex
from factbound.render.page import render_page
from factbound.render.pictures import bitmap, drawing, drawing_for_print
from factbound.render.templating import asset, direction, primary
from factbound.render.text import split_at_names
from factbound.render.workbook import report_workbook
from factbound.runtime.own_output import AUTHOR, MARKDOWN_MARK, export_marker, is_unchanged_export
from factbound.runtime.run_folder import write_whole


def _with_pieces(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(fields)
    if values.get("look") == "maths":
        values["formula"] = read_latex(values["text"])
    return values | {"pieces": split_at_names(values["text"], values["code"])} if "code" in values else values


def render_pdf(report: Report, folder: Path) -> bytes:
    import typst

    article = Article(report)
    elements = flow(article)
    text = "".join(element.text for element in elements) + "0123456789•"
    with TemporaryDirectory() as temporary:
        root, blocks = Path(temporary), []
        for number, element in enumerate(elements):
            blocks.append(block := asdict(replace(element, figure=None), dict_factory=_with_pieces))
            if not (figure := element.figure):
                continue
            if svg := drawing_for_print(figure, report.language):
                block["figure"] = {"file": f"{number}.svg", "drawn": True}
                data = svg.encode()
            else:
                data, kind, width, height = bitmap(figure, folder)
                block["figure"] = {"file": f"{number}.{kind}", "drawn": False, "size": [width, height]}
            block["figure"]["alt"] = figure.alt or element.words[0].text
            (root / block["figure"]["file"]).write_bytes(data)
        document = {
            "author": AUTHOR,
            "language": primary(report.language),
            "direction": direction("", report.language),
            "serif": fonts.families_for(text, fonts.SERIF, report.language),
            "sans": fonts.families_for(text, fonts.SANS, report.language),
            "blocks": blocks,
        }
        (root / "report.typ").write_text(asset("report.typ"), "utf-8")
        inputs = {"report": json.dumps(document)}
        try:
            return typst.compile(
                root / "report.typ", root=root, font_paths=fonts.installed_fonts(), sys_inputs=inputs
            )
        except typst.TypstError as error:
            raise FactboundError(f"The PDF could not be set: {error.message}") from error


FORMATS = {
    "pdf": "pdf",
    "docx": "docx",
    "word": "docx",
    "md": "md",
    "markdown": "md",
    "xlsx": "xlsx",
    "excel": "xlsx",
    "html": "html",
}


def export(
    report: Report, folder: Path, to: str, target: Path | None = None, *, overwrite: bool = False
) -> Path:
    """`target` is a file, or a folder to put report.<to> in; by default the run folder."""
    if not (kind := FORMATS.get(to.lower().lstrip("."))):
        raise UsageError(f"Cannot export to {to!r}: choose pdf, docx, md, xlsx or html.")
    target = target or folder
    if target.is_dir() or not target.suffix:
        target /= "report-export.html" if kind == "html" else f"report.{kind}"
    if target.resolve() == (folder / "report.html").resolve():
        raise UsageError(f"{target} is the run's own page. Name another file.")
    if FORMATS.get(target.suffix[1:].lower()) != kind:
        raise UsageError(f"The name {target.name} does not end in .{kind}.")
    is_rendering = (
        kind == "md" and target.is_file() and target.read_bytes() == render_markdown(report).encode()
    )
    require_replaceable(target, overwrite=overwrite or is_rendering)
    if kind == "pdf":
        data = render_pdf(report, folder)
    elif kind == "docx":
        from factbound.render.word import render_word

        data = render_word(report, folder)
    elif kind == "html":
        data = render_page(report, folder, alone=True).encode()
    elif kind == "xlsx":
        data = report_workbook(report)
    else:
        data = _markdown(report, folder, target).encode()
    write_export(target, data)
    return target


def require_replaceable(file: Path, *, overwrite: bool) -> None:
    """Raises `UsageError` if a file exists and is no unchanged export, unless `overwrite`."""
    if file.exists() and not overwrite and not is_unchanged_export(file.read_bytes()):
        raise UsageError(f"{file} exists, and is no unchanged export. Name another file, or add --overwrite.")


def write_export(file: Path, data: bytes) -> None:
    write_whole(export_marker(data), b"")
    write_whole(file, data)


def _markdown(report: Report, folder: Path, target: Path) -> str:
    """The report as Markdown. Outside the run folder, its figures are copied beside it."""
    if target.parent.resolve() == folder.resolve():
        return render_markdown(report)

    def copy(figure: Figure) -> str:
        svg = drawing(figure, report.language)
        data, kind = (svg.encode(), "svg") if svg else bitmap(figure, folder)[:2]
        address = f"{target.stem}-figures/{report.figures.index(figure) + 1}.{kind}"
        write_whole(target.parent / address, data)
        return address

    return f"{render_markdown(report, copy)}\n{MARKDOWN_MARK}\n"
