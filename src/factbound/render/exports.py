"""A finished report as a PDF, a Word document or Markdown."""

from pathlib import Path

from factbound.core.errors import UsageError
from factbound.core.figures import Figure
from factbound.core.report import Report
from factbound.render.markdown import render_markdown
from factbound.render.pdf import render_pdf
from factbound.render.pictures import bitmap, drawing
from factbound.runtime.run_folder import write_whole

FORMATS = {"pdf": "pdf", "docx": "docx", "word": "docx", "md": "md", "markdown": "md"}


def export(report: Report, folder: Path, to: str, target: Path | None = None) -> Path:
    """`target` is a file, or a folder to put report.<to> in; by default the run folder."""
    if not (kind := FORMATS.get(to.lower().lstrip("."))):
        raise UsageError(f"Cannot export to {to!r}: choose pdf, docx or md.")
    target = target or folder
    if target.is_dir() or not target.suffix:
        target /= f"report.{kind}"
    if FORMATS.get(target.suffix[1:].lower()) != kind:
        raise UsageError(f"The name {target.name} does not end in .{kind}.")
    if kind == "pdf":
        data = render_pdf(report, folder)
    elif kind == "docx":
        from factbound.render.word import render_word

        data = render_word(report, folder)
    else:
        data = _markdown(report, folder, target).encode()
    write_whole(target, data)
    return target


def _markdown(report: Report, folder: Path, target: Path) -> str:
    """Away from the run folder, Markdown takes its figures along."""
    if target.parent.resolve() == folder.resolve():
        return render_markdown(report)

    def copy(figure: Figure) -> str:
        svg = drawing(figure, report.language)
        data, kind = (svg.encode(), "svg") if svg else bitmap(figure, folder)[:2]
        address = f"{target.stem}-figures/{report.figures.index(figure) + 1}.{kind}"
        write_whole(target.parent / address, data)
        return address

    return render_markdown(report, copy)
