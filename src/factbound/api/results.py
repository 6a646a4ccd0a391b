"""A finished report, as Python code and notebooks get it."""

from html import escape
from pathlib import Path

from pydantic import Field

from factbound.core.report import Report


class FinishedReport(Report):
    """The fields of report.json, and where the run is."""

    folder: Path = Field(exclude=True)

    @property
    def html(self) -> Path:
        return self.folder / "report.html"

    @property
    def markdown(self) -> str:
        return (self.folder / "report.md").read_text("utf-8")

    def __repr__(self) -> str:
        return f"<Report {self.title!r}: {self.status}, {len(self.claims)} claims, in {self.folder}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        # Without a base of its own, a link to a section would load the notebook's page into it.
        page = escape(self.html.read_text("utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1))
        return (
            f'<iframe title="{escape(self.title)}" sandbox="allow-scripts allow-popups" '
            f'style="width:100%;height:80vh;border:0" srcdoc="{page}"></iframe>'
        )
