"""Charts with no "Figure 3": found by their bars and curves, and grown to take in their lettering."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby, islice, pairwise
from operator import attrgetter
from statistics import median_low

from factbound.reading.pdf.layout import is_any_caption, paragraphs
from factbound.reading.pdf.page import Box, Line, Page, Region, Segment, around

_NUMBER = re.compile(r"[-+–−(<>~'’]?[$€£¥]?\d[\d.,/:-]*(?:%|[kKMBx]|bn)?\)?\*?")
_NOTE = re.compile(r"(?i)[*†(]|(?:notes?|sources?|base|data|quelle|fuente|来源|注)\b ?[:：.]")
_MAX_MARKS = 5000
_NEAR = 16  # points between the marks of one chart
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
    walls = [region.box for region in regions if _is_prose(region, body, font)]
    marks = [box for box in marks if not any(box.holds_centre_of(wall) for wall in walls)]
    clusters = _clusters(marks, _NEAR)
    walls += [*taken, *_table_rows(page.lines, clusters), *_grids(page, clusters)]
    charts = []
    for cluster in sorted(clusters, key=lambda box: -box.area):
        if max(cluster.width, cluster.height) < 20 or any(wall.holds_centre_of(cluster) for wall in walls):
            continue
        frame = _frame(cluster, clusters, page, walls)
        free = [region for region in regions if not any(wall.holds_centre_of(region.box) for wall in walls)]
        box = _grown(frame or cluster, clusters, free, walls, page, is_framed=bool(frame))
        own = [mark for mark in marks if box.holds_centre_of(mark)]
        is_set_off = (
            bool(own) and box == frame and any(_is_title(r, around(own)) for r in free if box.holds(r.box))
        )
        if own and _is_chart(box, own, bars, page, is_set_off=is_set_off):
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
    """Shaded cells are of one length, and highlighted lines touch each other."""
    gaps = [after.top - box.bottom for box, after in pairwise(sorted(boxes, key=attrgetter("top")))]
    is_spaced = sum(0.8 < gap < boxes[0].height * 6 for gap in gaps) * 3 >= len(gaps)
    lengths = {round(box.width) for box in boxes}
    return is_spaced and len(lengths) >= min(max(len(boxes) * 0.4, 2), 5) and boxes[0].height < 90


def _value_in(box: Box, page: Page) -> float:
    """The number that is a box's only text, or 0."""
    lines = (line for line in page.lines if box.top < line.box.bottom and line.box.top < box.bottom)
    inside = list(islice((word for line in lines for word in line.words if box.holds_centre_of(word.box)), 2))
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
        lines = (line for line in page.lines if box.top < line.box.bottom and line.box.top < box.bottom)
        inside = [own for line in lines for own in line.segments if box.holds_centre_of(own.box)]
        return len(inside) > 2 or any(len(re.findall(r"[^\W\d]", own.text)) > 3 for own in inside)

    return sum(map(is_cell, boxes)) * 2 >= len(boxes)


def _is_panel(box: Box, page: Page) -> bool:
    """Whether a shape or image is only the ground on which text or a table is set."""
    inside = (own.box for line in page.lines for own in line.segments if box.holds_centre_of(own.box))
    return box.area > 600 and sum(own.area for own in inside) > box.area * (
        0.12 if box in page.images else 0.3
    )


def _is_prose(region: Region, body: float, font: str) -> bool:
    first, count = region.lines[0], sum(len(line.words) for line in region.lines)
    if is_any_caption(first.text):
        return True
    count = max(count, sum(len(line.text) for line in region.lines) // 8)  # Chinese has no spaces
    if sum(len(line.segments) > 2 for line in region.lines) * 2 > len(region.lines) or _NOTE.match(
        first.text
    ):
        return False
    if (
        abs(first.size - body) < body * 0.04
        and first.face != "bold"
        and any(line.font == font for line in region.lines)
    ):
        return count > 9 or (count > 3 and region.lines[-1].text[-1] in ".:")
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
        upright = {round(rule.left) for rule in page.rules if rule.height > 8 and box.holds_centre_of(rule)}
        marked = sum(own.area for own in clusters if own.overlaps(box))
        cells = sum(box.holds_centre_of(own.box) for line in page.lines for own in line.segments)
        if len(upright) > 2 and cells > 5 and marked < box.area * 0.1:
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
    axes = [
        rule
        for rule in page.rules
        if rule.overlaps(box.grown(4)) and max(rule.width, rule.height) < 2.5 * max(box.width, box.height)
    ]
    pending = [
        *regions,
        *(Region([], own) for own in [*clusters, *axes, *(word.box for word in page.turned)]),
    ]
    marked = (
        around(own for own in [box, *clusters] if own is not box and box.holds_centre_of(own))
        if is_framed
        else box
    )
    is_titled = any(box.holds_centre_of(own.box) and _is_title(own, marked) for own in regions)
    is_closed = is_framed and is_titled
    pending = [own for own in pending if not box.holds(own.box)]
    while pending:
        own = min(pending, key=lambda region: box.distance(region.box))
        pending = [region for region in pending if region is not own]
        gap, size = box.distance(own.box), own.lines[0].size if own.lines else 9
        if gap > 60:
            break
        is_note = bool(own.lines and _NOTE.match(own.lines[0].text)) and own.box.top > marked.bottom
        is_above, is_below = own.box.bottom <= box.top + 2, own.box.top >= box.bottom - 2
        if is_above or is_below:
            reach = 32 if is_note else size * (3 if is_above and _is_title(own, marked) else 2)
            is_heading = (
                is_below
                and not is_note
                and bool(own.lines)
                and _is_title(own, own.box._replace(top=own.box.bottom))
            )
            fits = (
                gap < reach
                and own.box.shares_columns(box)
                and not (is_above and is_titled)
                and not is_heading
            )
        else:
            fits = gap < 45 and (len(own.lines) < 4 or own.box.width < box.width)
        wider = around([box, own.box])
        is_blocked = any(
            wider.grown(-2).overlaps(wall) and not box.grown(-2).overlaps(wall) for wall in walls
        )
        if fits and not is_blocked and (is_note or not is_closed):
            box, is_titled = wider, is_titled or (is_above and _is_title(own, marked))
            marked = marked if own.lines or is_framed else around([marked, own.box])
    return box


def _is_title(region: Region, marked: Box) -> bool:
    """A phrase in bold or large type above the marks; the bold name of a series or a panel is shorter."""
    if (
        not region.lines
        or region.box.bottom > marked.top + 2
        or any(len(line.segments) > 1 for line in region.lines)
    ):
        return False
    first = region.lines[0]
    return (
        (first.face == "bold" or first.size > 11.5) and len(first.text) > 14 and not first.text[0].islower()
    )


def _is_chart(box: Box, marks: list[Box], bars: list[Box], page: Page, *, is_set_off: bool) -> bool:
    """`is_set_off` says that it has a frame with a title in it, so that numbers need not show it."""
    if box.width < _MIN_WIDTH or box.height < _MIN_HEIGHT:
        return False
    labels = [own for line in page.lines for own in line.segments if box.holds_centre_of(own.box)]
    numbers, lettered = _count_numbers(labels), sum(own.box.area for own in labels) / box.area
    is_outlined = _has_outlined_letters(marks)
    if any(box.holds_centre_of(bar) for bar in bars):
        return (numbers > 1 or is_outlined) and lettered < 0.4
    images = sum(mark.area for mark in marks if mark in page.images) / box.area
    if is_set_off and (
        is_outlined or images > 0.25 or (numbers > 1 and max(own.area for own in marks) > 2500)
    ):
        return lettered < 0.3
    if images > 0.1:  # a picture, unless its values are text
        return _count_numbers([own for own in labels if around(marks).holds_centre_of(own.box)]) > max(
            2, len(labels) / 4
        )
    is_drawn = any(mark.width > 25 and mark.height > 4 for mark in marks) or len(marks) > 7
    return (
        is_drawn
        and around(marks).area > box.area * 0.08
        and lettered < 0.3
        and numbers > max(2, len(labels) / 6)
    )


def _has_outlined_letters(marks: list[Box]) -> bool:
    """Many small shapes of differing sizes; the dots of a plot are all alike."""
    small = [mark for mark in marks if 3 < mark.height < 12 and mark.width < 12]
    return len(small) > 30 and len({(round(mark.width * 2), round(mark.height * 2)) for mark in small}) > 9


def _chart(page: Page, box: Box, marked: Box) -> Region:
    """The title, the line under it and the notes make the caption; the other text is labels."""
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
                count > 14 or (is_under_title and count > 2 and _are_aligned(caption[0].box, region.box))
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
