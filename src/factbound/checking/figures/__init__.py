"""Chart points, table cells, diagram edges and key figures, checked against their spans by rules alone."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from factbound.checking.figures.charts import check_chart
from factbound.checking.figures.diagrams import check_diagram
from factbound.checking.figures.stored import MismatchError, Stored
from factbound.checking.figures.tables import check_key_figure, check_table
from factbound.core.claims import Claim
from factbound.core.documents import Document
from factbound.core.figures import Figure
from factbound.core.report import Report

__all__ = ["VisualProblem", "check_visuals"]


class VisualProblem(NamedTuple):
    id: str  # a figure's or table's, or "key-1" for the first key figure
    reason: str


def check_visuals(report: Report, documents: Mapping[str, Document]) -> list[VisualProblem]:
    """The first fault of each visual. The claims behind edges and captions are the checker's to judge."""
    stored, claims = Stored(documents), {claim.id: claim for claim in report.claims}
    checks: list[tuple[str, Callable[[], None]]] = [
        *((each.id, partial(_check_figure, each, claims, stored)) for each in report.figures),
        *((each.id, partial(check_table, each, claims, stored)) for each in report.tables),
        *(
            (f"key-{n}", partial(check_key_figure, each, stored))
            for n, each in enumerate(report.key_figures, 1)
        ),
    ]
    problems = []
    for name, check in checks:
        try:
            check()
        except MismatchError as mismatch:
            problems.append(VisualProblem(name, str(mismatch)))
    return problems


def _check_figure(figure: Figure, claims: Mapping[str, Claim], stored: Stored) -> None:
    stored.spans(figure.evidence)
    if figure.kind == "generated" and figure.evidence:
        raise MismatchError("A generated picture is never evidence.")
    if figure.chart:
        check_chart(figure.chart, stored, claims)
    if figure.diagram:
        check_diagram(figure.diagram, claims)
