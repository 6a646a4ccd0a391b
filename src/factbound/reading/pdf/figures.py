"""Figures: the graphics beside each caption, charts, and images that have none."""

from collections import Counter

from factbound.reading.blocks import FIGURE_LABEL, TABLE_LABEL, is_caption
from factbound.reading.pdf.charts import take_charts
from factbound.reading.pdf.layout import is_any_caption, paragraphs
from factbound.reading.pdf.page import Box, Page, Region, around
from factbound.reading.pdf.tables import holds_only_a_table

_MIN_SIDE = 30
_MIN_UNCAPTIONED_SIDE = 70
_NEAR = 24


def drop_repeated_images(pages: list[Page]) -> None:
    """Removes logos and ornaments: small images and shapes at one place on many pages."""
    seen = Counter(box for page in pages for box in {*page.images, *page.shapes})
    for page in pages:
        page.shapes = [box for box in page.shapes if seen[box] < max(3, len(pages) / 3)]
        page.images = [box for box in page.images if seen[box] < 2 or box.height > page.box.height * 0.15]


def take_figures(page: Page, body: float, font: str) -> list[Region]:
    """The page's figures. Their captions and the lettering inside them leave `page.lines`."""
    figures, boxes = _captioned(page, body)
    figures += take_charts(page, boxes, body, font)
    for box in page.images:
        is_backdrop = (
            box.area > page.box.area * 0.85 or sum(box.holds_centre_of(line.box) for line in page.lines) > 5
        )
        is_taken = any(other.holds_centre_of(box) for other in boxes)
        if min(box.width, box.height) >= _MIN_UNCAPTIONED_SIDE and not (is_backdrop or is_taken):
            figures.append(page.figure(box, [], []))
    return figures


def _captioned(page: Page, body: float) -> tuple[list[Region], list[Box]]:
    """The figures that have a numbered caption, and the areas of their graphics."""
    if not any(is_caption(line.text, FIGURE_LABEL) for line in page.lines):
        return [], []
    regions = paragraphs(page.lines)
    fills = [box for box, colour in zip(page.fills, page.colours, strict=True) if min(colour) < 250]
    graphics = [
        box for box in page.images + page.rules + page.shapes + fills if box.area < page.box.area * 0.85
    ]
    figures, boxes = [], []
    for caption in regions:
        if not is_caption(caption.lines[0].text, FIGURE_LABEL):
            continue
        box = _graphics_beside(caption, regions, graphics, body, page)
        if box is None and not graphics and not page.images:
            continue  # a list of figures, or a caption whose figure is on another page
        if box and holds_only_a_table(page, box):
            continue
        page.lines = [line for line in page.lines if not any(line is own for own in caption.lines)]
        figures.append(page.figure(box, caption.lines, page.take_lines(box) if box else []))
        figures[-1].box = caption.box
        if box:
            graphics = [other for other in graphics if not box.holds_centre_of(other)]
            boxes.append(box)
    return figures, boxes


def _is_wall(region: Region, body: float) -> bool:
    """Whether a region bounds a figure, as running text, headings and captions do."""
    first = region.lines[0]
    is_long = (
        sum(len(line.text) for line in region.lines) > 60
        and len(first.segments) == 1
        and len(first.text) > 30
    )
    is_body = abs(first.size - body) < body * 0.04
    return is_any_caption(first.text) or (is_long and is_body) or (is_body and first.text.endswith("."))


def _graphics_beside(
    caption: Region, regions: list[Region], graphics: list[Box], body: float, page: Page
) -> Box | None:
    walls = [region.box for region in regions if region is not caption and _is_wall(region, body)]
    lane = _lane(caption.box, walls, page)
    top = max((w.bottom for w in walls if w.shares_columns(lane) and w.bottom <= lane.top + 2), default=0)
    bottom = min(
        (w.top for w in walls if w.shares_columns(lane) and w.top >= lane.bottom - 2), default=page.box.bottom
    )
    above, below = lane._replace(top=top, bottom=lane.top), lane._replace(top=lane.bottom, bottom=bottom)
    for room in (above, below):
        inside = [box for box in graphics if room.holds_centre_of(box)]
        solid = [box for box in inside if box.height > 3]  # a rule under the running head is no part of it
        if not solid:
            continue
        box = around(solid)
        box = around([box, *(rule for rule in inside if box.grown(_NEAR / 2).holds_centre_of(rule))])
        if min(box.width, box.height) < _MIN_SIDE:
            continue
        reach = box.grown(_NEAR)
        lettering = [
            line.box
            for region in regions
            for line in region.lines
            if region is not caption and room.holds_centre_of(line.box) and reach.holds_centre_of(line.box)
            if not (line.face == "bold" and line.size >= body and line.box.bottom < box.top)
        ]
        box = around([box, *lettering]).grown(3)
        # Drawings that are clipped on the page reach further than they show.
        left, right = max(box.left, room.left - 6, 0), min(box.right, room.right + 6)
        return Box(left, max(box.top, room.top + 1), right, min(box.bottom, room.bottom - 1))
    return None


def _lane(caption: Box, walls: list[Box], page: Page) -> Box:
    """The caption's column, or the page's width if no text stands to its side."""
    middle = page.box.width / 2
    if caption.right < middle + 10 and any(wall.left > middle - 10 for wall in walls):
        return caption._replace(left=0, right=middle)
    if caption.left > middle - 10 and any(wall.right < middle + 10 for wall in walls):
        return caption._replace(left=middle, right=page.box.right)
    return caption._replace(left=0, right=page.box.right)


def caption_tables(page: Page, tables: list[Region], regions: list[Region], body: float) -> list[Region]:
    """Give each table its caption; a caption with no table gets a picture of what stands beside it."""
    rest = []
    for region in regions:
        if not is_any_caption(region.lines[0].text):
            rest.append(region)
            continue
        free = [table for table in tables if not table.lines and table.box.shares_columns(region.box)]
        nearest = min(free, key=lambda table: table.box.distance(region.box), default=None)
        if nearest and nearest.box.distance(region.box) < body * 4:
            nearest.lines, nearest.box = region.lines, around((nearest.box, region.box))
        elif is_caption(region.lines[0].text, TABLE_LABEL) and (
            box := _unread_table(region, regions, tables, page)
        ):
            rest.append(page.figure(box.grown(4), region.lines, []))
            rest[-1].box = region.box
        else:
            rest.append(region)
    for table in tables:
        if not table.lines and (title := _ruled_off_title(table, rest, page)):
            table.parts, table.lines = title, [line for region in title for line in region.lines]
            table.box = around([table.box, title[0].box])
            rest = [region for region in rest if not any(region is own for own in title)]
    return rest


def _ruled_off_title(table: Region, regions: list[Region], page: Page) -> list[Region]:
    """The bold title and subtitle of a table that a rule sets off from the text, which they don't head."""
    above = [
        own
        for own in regions
        if own.box.shares_columns(table.box) and -2 < table.box.top - own.box.bottom < 90
    ]
    above.sort(key=lambda own: -own.box.bottom)
    depth = next((n for n, own in enumerate(above[:2], 1) if own.lines[0].face == "bold"), 0)
    if not depth or above[0].box.distance(table.box) > _NEAR:
        return []
    title = above[depth - 1]
    rules = [
        rule
        for rule in page.rules
        if 0 < title.box.top - rule.bottom < 14 and abs(rule.width - table.box.width) < 40
    ]
    is_inset = table.box.width < page.box.width * 0.6 or title.box.top > page.box.height * 0.25
    is_phrase = sum(word.text[0].islower() for line in title.lines for word in line.words) > 2
    return above[:depth][::-1] if rules and is_inset and is_phrase else []


def _unread_table(caption: Region, regions: list[Region], tables: list[Region], page: Page) -> Box | None:
    """From the rule beside a caption to the last one like it, before any other caption."""
    across = [rule for rule in page.rules if rule.width > 100 and rule.shares_columns(caption.box)]
    across = [rule for rule in across if all(table.box.distance(rule) > 8 for table in tables)]
    first = min(across, key=caption.box.distance, default=None)
    if not first or first.distance(caption.box) > _NEAR:
        return None
    others = [region.box for region in regions if is_any_caption(region.lines[0].text)]
    alike = [rule for rule in across if abs(rule.left - first.left) + abs(rule.right - first.right) < 4]
    box = around(
        [first, *(rule for rule in alike if not any(map(around([first, rule]).holds_centre_of, others)))]
    )
    return box if box.height > _MIN_SIDE else None
