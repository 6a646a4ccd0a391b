"""A report as a page, as Markdown and as documents, with its charts and diagrams."""

from pathlib import Path

from factbound.core.report import Report
from factbound.render.exports import export, write_export
from factbound.render.markdown import render_markdown
from factbound.render.page import BEACON, render_page
from factbound.runtime.run_folder import REPORT, write_whole

__all__ = ["export", "write_report"]


def write_report(report: Report, folder: Path, page: str | None = None) -> None:
    """`page` is one that was rendered already. report.json comes last: a folder with it has the others."""
    page = page or render_page(report, folder)
    if 'href="sources/' in page:
        write_whole(folder / BEACON, b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    write_whole(folder / "report.html", page.encode())
    write_export(folder / "report.md", render_markdown(report).encode())
    write_whole(folder / REPORT, report.model_dump_json(indent=1).encode())
