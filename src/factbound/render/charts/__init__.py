"""Charts, drawn by Vega-Lite from specifications that are built here. Nothing is fetched."""

import json
import math
from functools import lru_cache

from factbound.core.errors import UsageError
from factbound.core.figures import Chart
from factbound.render.charts.plots import plot
from factbound.render.charts.rows import bars, ranges, share, timeline
from factbound.render.style import NARROW, WIDE, themed

MAX_POINTS = 2000
FORMS = {
    "bar": bars,
    "range": ranges,
    "line": plot,
    "area": plot,
    "scatter": plot,
    "share": share,
    "timeline": timeline,
}


def draw_chart(chart: Chart, language: str = "en", *, narrow: bool = False) -> str:
    """An SVG for a page or, with `narrow`, for a phone."""
    numbers = [number for point in chart.points for number in (point.value, point.x or 0, point.high or 0)]
    if not 0 < len(chart.points) <= MAX_POINTS or not all(map(math.isfinite, numbers)):
        raise UsageError(f"A chart needs 1 to {MAX_POINTS} points, with finite numbers.")
    return _draw(json.dumps(FORMS[chart.form](chart, NARROW if narrow else WIDE, language)))


@lru_cache(maxsize=64)
def _draw(specification: str) -> str:
    import vl_convert

    return themed(vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]))
