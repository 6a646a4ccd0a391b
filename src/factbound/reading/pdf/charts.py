"""Charts with no "Figure 3": found by their bars and curves, and grown to take in their lettering."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median_low

from factbound.reading.pdf.layout import is_any_caption, paragraphs
from factbound.reading.pdf.page import Box, Line, Page, Region, Segment, around
from factbound.reading.pdf.tables import holds_only_a_table

_NUMBER = re.compile(r"[-+–−(<>~'’]?[$€£¥]?\d[\d.,/:-]*(?:%|[kKMBx]|bn)?\)?\*?")
_NOTE = re.compile(r"(?i)[*†(]|(?:notes?|sources?|base|data|quelle|fuente|来源|注)\b ?[:：.]")
_MAX_MARKS = 5000
_NEAR = 16  # points between the marks of one chart
_REACH = 90  # between a chart and its title, ticks or notes
_MIN_WIDTH, _MIN_HEIGHT = 90, 45
_MAX_LETTERING = 400  # points of a frame's height that may hold no marks


def take_charts(page: Page, taken: list[Box], body: float, font: str) -> list[Region]:
    """The page's charts outside `taken`. Their text leaves `page.lines`, and their images `page.images`.

    `body` and `font` are the size and font of the document's running text.
    """
    bars = _bars(page)
    images = [box for box in page.images if min(box.width, box.height) > 30]
    others = [box for box in page.shapes[:_MAX_MARKS] + images if not _is_panel(box, page)]
    marks = [box for box in bars + others if _is_free(box, page, taken)]
    if not marks:
        return []
    regions = paragraphs(page.lines)
    walls = [line.box for region in regions if _is_prose(region, body, font) for line in region.lines]
    marks = [box for box in marks if box.area < 200 or not any(map(box.holds_centre_of, walls))]
    clusters = _clusters(marks, _NEAR)
    walls += [*taken, *_table_rows(page.lines, clusters), *_grids(page, clusters)]
    charts = []
    for cluster in sorted(clusters, key=lambda box: -box.area):
        if max(cluster.width, cluster.height) < 20 or any(wall.holds_centre_of(cluster) for wall in walls):
            continue
        frame = _frame(cluster, clusters, page, walls)
        free = [own for own in regions if not any(wall.holds_centre_of(own.lines[0].box) for wall in walls)]
        box = _grown(frame or cluster, clusters, free, walls, page, is_framed=bool(frame))
        own = [mark for mark in marks if box.holds_centre_of(mark)]
        is_set_off = (
            bool(own) and box == frame and any(_is_title(r, around(own)) for r in free if box.holds(r.box))
        )
        if (
            own
            and _is_chart(box, own, bars, page, is_set_off=is_set_off)
            and not holds_only_a_table(page, box)
        ):
            charts.append(_chart(page, box, around(own)))
            charts[-1].is_outlined = (
                _has_outlined_letters(own) and len(charts[-1].labels) < len(own) and page.is_upright
            )
            walls.append(box)
    return charts


def _is_free(box: Box, page: Page, taken: list[Box]) -> bool:
    is_inside = page.box.grown(2).holds(box) and box.area < page.box.area * 0.6
    return is_inside and not any(other.holds_centre_of(box) for other in taken)


def _bars(page: Page) -> list[Box]:
    """Rectangles of one thickness that start from one line and differ in length, and those beside them."""
    fills = _solid_fills(page)
    found: list[Box] = []
    for is_upright in False, True:
        # Upright bars are looked at lying down.
        lying = {Box(box.top, box.left, box.bottom, box.right) if is_upright else box: box for box in fills}
        bars: list[Box] = []
        for series in _alike(lying, attrgetter("height")):
            bars += _drawn_to_scale({box: _value_in(lying[box], page) for box in series})
            for own in _alike(series, attrgetter("left")) + _alike(series, attrgetter("right")):
                if _are_spaced_and_varied(own) and not _hold_words([lying[box] for box in own], page):
                    bars += own
        rows = {(round(box.top), round(box.bottom)) for box in bars}
        found += [fill for box, fill in lying.items() if (round(box.top), round(box.bottom)) in rows]
    return found


def _alike(boxes: Iterable[Box], measure: Callable[[Box], float]) -> list[list[Box]]:
    """Groups of two or more boxes that measure the same, to within a point."""
    groups: list[list[Box]] = []
    for box in sorted(boxes, key=measure):
        if not groups or measure(box) - measure(groups[-1][-1]) > 1:
            groups.append([])
        groups[-1].append(box)
    return [group for group in groups if len(group) > 1]


def _are_spaced_and_varied(boxes: list[Box]) -> bool:
    """Whether boxes have gaps and differ in length, unlike shaded cells and highlighted lines."""
    gaps = [after.top - box.bottom for box, after in pairwise(sorted(boxes, key=attrgetter("top")))]
    is_spaced = sum(0.8 < gap < boxes[0].height * 6 for gap in gaps) * 3 >= len(gaps)
    lengths = {round(box.width) for box in boxes}
    return is_spaced and len(lengths) >= min(max(len(boxes) * 0.4, 2), 5) and boxes[0].height < 90


def _value_in(box: Box, page: Page) -> float:
    """The number that is a box's only text, or 0."""
    inside = page.text_in(box)
    found = re.fullmatch(r"[$€£]?(\d+(?:\.\d+)?)%?", inside[0].text) if len(inside) == 1 else None
    return float(found[1]) if found else 0


def _drawn_to_scale(values: dict[Box, float]) -> list[Box]:
    """Bars whose lengths match the numbers in them, however few they are."""
    scales = {box: box.width / value for box, value in values.items() if value}
    usual = median_low(scales.values()) if scales else 0
    true = [box for box, scale in scales.items() if abs(scale - usual) < usual * 0.04]
    return true if len(true) > len(scales) * 0.7 and len({round(box.width / 5) for box in true}) > 1 else []


def _solid_fills(page: Page) -> list[Box]:
    """Fills that are not white, with touching ones of one colour joined."""
    joined: list[tuple[tuple[int, int, int], Box]] = []
    coloured = (
        pair for pair in zip(page.colours, page.fills[:_MAX_MARKS], strict=False) if min(pair[0]) < 250
    )
    for colour, box in sorted(coloured, key=lambda pair: (pair[0], round(pair[1].top), pair[1].left)):
        own, last = joined[-1] if joined else (None, box)
        if (
            own == colour
            and abs(last.top - box.top) + abs(last.bottom - box.bottom) < 2
            and box.left < last.right + 3
        ):
            box = around([joined.pop()[1], box])
        joined.append((colour, box))
    by_colour = groupby(joined, key=lambda pair: pair[0])
    return [box for _, own in by_colour for box in _clusters([box for _, box in own], 1.1)]


def _hold_words(boxes: list[Box], page: Page) -> bool:
    def is_cell(box: Box) -> bool:
        inside = page.text_in(box)
        return len(inside) > 2 or any(len(re.findall(r"[^\W\d]", own.text)) > 3 for own in inside)

    return sum(map(is_cell, boxes)) * 2 >= len(boxes)


def _is_panel(box: Box, page: Page) -> bool:
    """Whether a shape or image is only the ground on which text or a table is set."""
    share = 0.12 if box in page.images else 0.3  # the slices of a pie hold labels
    return box.area > 600 and sum(own.box.area for own in page.text_in(box)) > box.area * share


def _is_prose(region: Region, body: float, font: str) -> bool:
    """Running text and numbered captions, which bound a chart."""
    first, lines = region.lines[0], region.lines
    if is_any_caption(first.text):
        return True
    if sum(len(line.segments) > 2 for line in lines) * 2 > len(lines) or _NOTE.match(first.text):
        return False
    count = max(sum(len(line.words) for line in lines), len(region.text) // 8)  # Chinese has no spaces
    is_body = abs(first.size - body) < body * 0.04 and any(line.font == font for line in lines)
    if is_body and first.face != "bold":
        return count > 9 or (count > 3 and lines[-1].text[-1] in ".:")
    return first.size > body * 0.96 and first.face == "plain" and count > 40


def _clusters(marks: list[Box], gap: float) -> list[Box]:
    count = 0
    while count != len(marks):
        count, joined = len(marks), list[Box]()
        for mark in sorted(marks, key=lambda box: box.top):
            reach = mark.grown(gap)
            near = [box for box in joined if box.overlaps(reach)]
            joined = [*(box for box in joined if box not in near), around([mark, *near])]
        marks = joined
    return marks


def _table_rows(lines: list[Line], clusters: list[Box]) -> list[Box]:
    """Rows of a label and numbers that stand above or below the marks, with the head over them."""
    wide = [line for line in lines if len(line.segments) > 2]
    wide = [line for line in wide if not any(box.overlaps(line.box) for box in clusters)]
    rows = [
        line.box
        for line in wide
        if re.search(r"[^\W\d]{3}", line.segments[0].text) and _count_numbers(line.segments) > 2
        if _NUMBER.fullmatch(line.segments[-1].text.replace(" ", ""))
    ]
    near = [line.box for line in wide if any(0 <= row.top - line.box.top < line.size * 2.5 for row in rows)]
    return near if len(rows) > 1 else []


def _grids(page: Page, clusters: list[Box]) -> list[Box]:
    """Ruled tables: rules that cross each other, around more text than marks."""
    found = []
    for box in _clusters(page.rules[:_MAX_MARKS], 1.5):
        if min(box.width, box.height) < 20:
            continue
        upright = {round(rule.left) for rule in page.rules if rule.height > 8 and box.holds_centre_of(rule)}
        marked = sum(own.area for own in clusters if own.overlaps(box))
        if len(upright) > 2 and len(page.text_in(box)) > 5 and marked < box.area * 0.1:
            found.append(box)
    return found


def _count_numbers(labels: list[Segment]) -> int:
    """Of the numbers that stand alone or after a short name, as a chart's values and ticks do."""
    count = 0
    for words in (label.text.split() for label in labels):
        found = sum(bool(_NUMBER.fullmatch(word)) for word in words)
        count += found if found == len(words) else len(words) < 4 and bool(_NUMBER.fullmatch(words[-1]))
    return count


def _frame(cluster: Box, clusters: list[Box], page: Page, walls: list[Box]) -> Box | None:
    """The widest panel, or pair of rules above and below, that holds the marks and no running text."""
    across = [box for box in page.rules if box.left < cluster.left + 3 and box.right > cluster.right - 3]
    frames = [box for box in page.fills if box.grown(1).holds(cluster) and box.area > cluster.area * 1.2]
    for rule in across:
        pair = [box for box in across if abs(box.left - rule.left) + abs(box.right - rule.right) < 6]
        above = max((box.top for box in pair if box.top < cluster.top), default=None)
        below = min((box.bottom for box in pair if box.bottom > cluster.bottom), default=None)
        if rule.top == above and below:
            frames.append(rule._replace(bottom=below))

    def fits(frame: Box) -> bool:
        marked = around(box for box in [cluster, *clusters] if frame.grown(3).holds_centre_of(box))
        is_tight = frame.height - marked.height < _MAX_LETTERING and frame.area < page.box.area * 0.8
        return is_tight and not any(
            frame.holds_centre_of(wall) and frame.grown(20).holds(wall) for wall in walls
        )

    return max(filter(fits, frames), key=lambda box: (round(box.width / 6), box.height), default=None)


def _grown(
    box: Box, clusters: list[Box], regions: list[Region], walls: list[Box], page: Page, *, is_framed: bool
) -> Box:
    """The box with what stands close around it, up to a title above and the notes below."""
    longest = 2.5 * max(box.width, box.height)
    axes = [own for own in page.rules if own.overlaps(box.grown(4)) and max(own.width, own.height) < longest]
    others = [Region([], own) for own in [*clusters, *axes, *(word.box for word in page.turned)]]
    marked = around(own for own in clusters if box.grown(3).holds_centre_of(own))
    is_titled = any(box.holds_centre_of(own.box) and _is_title(own, marked) for own in regions)
    is_closed = is_framed and is_titled
    pending = [own for own in regions + others if not box.holds(own.box)]
    while pending:
        own = min(pending, key=lambda region: box.distance(region.box))
        pending = [region for region in pending if region is not own]
        if box.distance(own.box) > _REACH:
            break
        is_note = bool(own.lines and _NOTE.match(own.lines[0].text)) and own.box.top > marked.bottom
        is_above, wider = own.box.bottom <= box.top + 2, around([box, own.box])
        is_blocked = any(wider.grown(-2).overlaps(wall) > box.grown(-2).overlaps(wall) for wall in walls)
        if is_blocked or (is_above and is_titled) or (is_closed and not is_note):
            continue
        if _is_attached(own, box, is_note=is_note):
            box, is_titled = wider, is_titled or (is_above and _is_title(own, marked))
            marked = marked if own.lines or is_framed else around([marked, own.box])
    return box


def _is_attached(region: Region, chart: Box, *, is_note: bool) -> bool:
    gap, size = chart.distance(region.box), region.lines[0].size if region.lines else 9
    if chart.top + 2 < region.box.bottom and region.box.top < chart.bottom - 2:  # beside it
        return gap < 45 and (len(region.lines) < 4 or region.box.width < chart.width)
    if not region.box.shares_columns(chart):
        return False
    if _is_set_as_title(region) and not is_note:  # below a chart, it is the next heading
        return region.box.top < chart.top
    # A plot may be mostly empty, so that its ticks and notes stand far from the marks.
    is_axis = all(_NUMBER.fullmatch(word.text) for line in region.lines for word in line.words)
    return (
        gap < size * 2.4
        or is_note
        or (is_axis and region.box.width > chart.width * 0.6 and bool(region.lines))
    )


def _is_title(region: Region, marked: Box) -> bool:
    return region.box.bottom <= marked.top + 2 and _is_set_as_title(region)


def _is_set_as_title(region: Region) -> bool:
    """A phrase in bold or large type; the bold name of a series or a panel is shorter or smaller."""
    if not region.lines or any(len(line.segments) > 1 for line in region.lines):
        return False
    first = region.lines[0]
    stands_out = first.size > 11.5 or (first.face == "bold" and len(first.text) > 24)
    return stands_out and len(first.text) > 14 and not first.text[0].islower()


def _is_chart(box: Box, marks: list[Box], bars: list[Box], page: Page, *, is_set_off: bool) -> bool:
    """Whether a box holds a chart. `is_set_off` says that it has a frame with a title in it."""
    if box.width < _MIN_WIDTH or box.height < _MIN_HEIGHT:
        return False
    labels, marked = page.text_in(box), around(marks)
    numbers, lettered = _count_numbers(labels), sum(own.box.area for own in labels) / box.area
    is_outlined = _has_outlined_letters(marks)
    if any(box.holds_centre_of(bar) for bar in bars):
        return (numbers > 1 or is_outlined) and lettered < 0.4
    pictured = sum(mark.area for mark in marks if mark in page.images) / box.area
    is_pie = numbers > 1 and max(mark.area for mark in marks) > 2500
    if is_set_off and (is_outlined or is_pie or pictured > 0.25):
        return lettered < 0.3
    if pictured > 0.1:  # a picture, unless its values are text
        return _count_numbers(page.text_in(marked)) > max(2, len(labels) / 4)
    is_drawn = any(mark.width > 25 and mark.height > 4 for mark in marks) or len(marks) > 7
    is_spread = marked.area > box.area * 0.08 and lettered < 0.3
    return is_drawn and is_spread and numbers > max(2, len(labels) / 6)


def _has_outlined_letters(marks: list[Box]) -> bool:
    """Whether many small marks differ in size, as letters do and the dots of a plot don't."""
    small = [mark for mark in marks if 3 < mark.height < 12 and mark.width < 12]
    return len(small) > 30 and len({(round(mark.width * 2), round(mark.height * 2)) for mark in small}) > 9


def _chart(page: Page, box: Box, marked: Box) -> Region:
    """A chart's region: its title, subtitle and notes as the caption, and other text as labels."""
    inside = page.take_lines(box)
    page.images = [image for image in page.images if not box.holds_centre_of(image)]
    regions = sorted(paragraphs(inside), key=lambda region: region.box.top)
    caption: list[Region] = []
    for region in regions:
        first, count = region.lines[0], sum(len(line.words) for line in region.lines)
        is_text = all(len(line.segments) == 1 for line in region.lines) and not _NUMBER.fullmatch(first.text)
        if region.box.top > marked.bottom - 2:
            is_text = bool(_NOTE.match(first.text)) or (is_text and count > 7)
        elif region is not regions[0] or region.box.top > marked.top:
            is_under_title = len(caption) == 1 and region.box.bottom < marked.top and first.face != "bold"
            is_text = is_text and (
                count > 14 or (is_under_title and count > 3 and _are_aligned(caption[0].box, region.box))
            )
        if is_text:
            caption.append(region)
    lines = [line for region in caption for line in region.lines]
    used = set(map(id, lines))
    figure = page.figure(box.grown(3), lines, [line for line in inside if id(line) not in used])
    figure.parts = caption
    return figure


def _are_aligned(box: Box, other: Box) -> bool:
    return abs(box.left - other.left) < 4 or abs(box.left + box.right - other.left - other.right) < 8
