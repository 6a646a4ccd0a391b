"""An evaluation, a comparison and a trajectory as pages that need no script and no other file."""

import base64
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from factbound.agent.trajectory import Trajectory
from factbound.evals.comparison import Comparison
from factbound.evals.results import Metric, Score, Summary, TaskResult

BINS = 10


def summary_page(summary: Summary, rows: Sequence[TaskResult]) -> str:
    # The heading measure of each scorer is in capitals or comes first; a row has room for a few.
    names = [each.name for each in summary.measures]
    leading = [name for name in names if name.isupper() or name in (*names[:1], "score", "citation accuracy")]
    spreads = {"Seconds a task": _histogram([row.attempt.usage.seconds for row in rows], None)}
    for each in summary.measures[:1]:
        values = [_value(row.scores.get(each.name)) for row in rows]
        spreads = {
            f"Tasks by {each.name}": _histogram([v for v in values if v is not None], each.scale),
            **spreads,
        }
    return (
        _templates()
        .get_template("summary.html")
        .render(
            summary=summary,
            named=dict(zip(names, summary.measures, strict=True)),
            rows=rows,
            leading=leading,
            spreads=spreads,
        )
    )


def comparison_page(comparison: Comparison, folder: Path) -> str:
    """`folder` is where the page will lie, which its links start from."""
    name = comparison.changes[0].difference.name
    judged = [(a, b, _value(a.scores.get(name)), _value(b.scores.get(name))) for a, b in comparison.pairs]
    moved = [
        (a, b, was, now) for a, b, was, now in judged if was is not None and now is not None and was != now
    ]
    bases = [
        Path(os.path.relpath(each.folder, folder)).as_posix()
        for each in (comparison.first, comparison.second)
    ]
    return (
        _templates()
        .get_template("comparison.html")
        .render(it=comparison, name=name, moved=moved, bases=bases)
    )


def trajectory_page(trajectory: Trajectory) -> str:
    pictures = [base64.b64encode(picture).decode() for picture in trajectory.pictures]
    return _templates().get_template("trajectory.html").render(it=trajectory, pictures=pictures)


def _value(score: Score | None) -> float | None:
    return score.value / score.weight if score and score.weight else None


def _histogram(values: list[float], scale: tuple[float, float] | None) -> list[tuple[float, float, int]]:
    if not values or not (scale or any(values)):
        return []
    low, high = scale or (0, max(values))
    counts, edges = np.histogram(np.clip(values, low, high), BINS, (low, high))
    return [(float(edges[n]), float(edges[n + 1]), int(count)) for n, count in enumerate(counts)]


def _place(value: float, measure: Metric) -> str:
    low, high = measure.scale
    return f"{min(max(100 * (value - low) / (high - low), 0), 100):.2f}%"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {
        "place": _place,
        "value": _value,
        "figure": lambda value: "–" if value is None else f"{value:.2f}",
        "count": lambda value: f"{value:,.0f}",
        "link": lambda path: quote(os.fsencode(path)),
    }
    return templates
