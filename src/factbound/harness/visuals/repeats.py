"""Charts and diagrams that two sections both asked for."""

from collections.abc import Sequence

from factbound.core.figures import Figure
from factbound.core.report import GateNote
from factbound.harness.visuals.judging import removal
from factbound.harness.visuals.visual import Visual

MOSTLY = 0.75


def among(visuals: Sequence[Visual]) -> dict[Visual, GateNote]:
    """Each drawing whose content is mostly in a fuller or earlier one, with the note of its removal."""
    drawn = [(each, each.figure, _content(each.figure)) for each in visuals if each.figure]
    kept: list[set[object]] = []
    repeats = {}
    for visual, figure, content in sorted(drawn, key=lambda each: -len(each[2])):
        if content and any(len(content & other) >= MOSTLY * len(content) for other in kept):
            repeats[visual] = removal(figure.section, figure.caption, "Another figure shows the same.")
        else:
            kept.append(content)
    return repeats


def _content(figure: Figure) -> set[object]:
    if figure.chart:
        return {(point.label.casefold(), point.value) for point in figure.chart.points}
    return {each.span for each in figure.evidence} if figure.diagram else set()
