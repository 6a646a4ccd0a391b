"""Learning curves, as SVG files beside the checkpoints."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from factbound.core.figures import Chart, ChartPoint
from factbound.render.charts import draw_chart
from factbound.runtime.run_folder import write_whole

MOST_POINTS = 200
CURVES = {
    "loss": {"loss": "loss"},
    "reward": {"reward": "reward", "rewards/accuracy/mean": "accuracy", "rewards/format/mean": "format"},
    "kl": {"kl": "KL"},
}


def draw_curves(logs: Sequence[Mapping[str, float]], folder: Path) -> None:
    for name, series in CURVES.items():
        points = [point for key, label in series.items() for point in _points(logs, key, label)]
        if points:
            chart = Chart(form="line", x_label="step", y_label=next(iter(series.values())), points=points)
            write_whole(folder / f"{name}.svg", draw_chart(chart).encode())


def _points(logs: Sequence[Mapping[str, float]], key: str, label: str) -> list[ChartPoint]:
    """A long run is shown as the means of stretches of steps."""
    logged = [log for log in logs if key in log]
    size, points = len(logged) // MOST_POINTS + 1, []
    for start in range(0, len(logged), size):
        stretch = logged[start : start + size]
        step, value = stretch[-1]["step"], fmean(log[key] for log in stretch)
        points.append(
            ChartPoint(
                label=f"{step:.0f}", x=step, value=value, shown=f"{value:.3g}", series=label, evidence=[]
            )
        )
    return points
