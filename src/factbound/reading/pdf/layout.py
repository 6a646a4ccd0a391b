"""Lines become paragraphs, and paragraphs take their reading order."""

import re
from collections import Counter, defaultdict
from itertools import groupby, pairwise

from factbound.reading.blocks import FIGURE_LABEL, TABLE_LABEL, is_caption
from factbound.reading.labels import note_in
from factbound.reading.pdf.page import Box, Line, Page, Region, Segment, around
from factbound.reading.plain import BULLET

SENTENCE_END = re.compile(r"[.!?:。！？؟][\"”’)\]⁰¹²³⁴⁵⁶⁷⁸⁹]*$")
DIVISION = re.compile(
    r"(?i)(?:(part|teil|partie|exhibit)|(item|chapter|article|appendix|annex|kapitel|chapitre|capítulo))"
    r" (?:\d[\d.]*[a-c]?|[ivxl]+|[a-z])\b"
)
_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:(?:page|seite|página|p\.|第) ?)?(?:\d{1,4}|[ivx]+)(?: ?(?:of|von|de|/) ?\d+)? ?页?\W*"
)
_UNCOUNTED = re.compile(r"[\d\s]+")
_MARGIN = 0.13  # of the page's height, where running heads stand
_MIN_PROSE_LENGTH = 22


def body_type(pages: list[Page]) -> tuple[float, str]:
    """The size and font of the running text."""
    sizes: Counter[float] = Counter()
    fonts: Counter[tuple[float, str]] = Counter()
    for page in pages:
        for line in page.lines:
            sizes[line.size] += len(line.text)
            fonts[line.size, line.font] += len(line.text)
    return max(fonts, key=lambda own: (sizes[own[0]], fonts[own]), default=(10.0, ""))


def drop_running_heads(pages: list[Page], body: float) -> list[str]:
    """Remove page numbers, heads and feet, and return the commonest of those in the margins."""
    dropped: Counter[str] = Counter()
    numbered = _numbered_lines(pages, body)
    _drop(pages, [line for line in numbered if line.text.isdecimal()])  # so that the rest stand clear
    candidates = [(page, line) for page in pages for line in _in_margins(page, body)]
    seen = Counter(key for key, _ in {(_signature(line), page.number) for page, line in candidates})
    titles = Counter(title for title, _ in {(_title(line), page.number) for page, line in candidates})
    running = []
    for page, line in candidates:
        # Pages of a form letter repeat sentences that differ only in their numbers.
        is_sentence = abs(line.size - body) < 0.3 and line.text.endswith(".") and len(line.text) > 20
        words, height = _signature(line)
        repeats = sum(seen[words, height + step] for step in (-1, 0, 1)) >= (2 if len(pages) < 6 else 3)
        # Beside the title that most pages bear stands the name of a section, which may be seen only once.
        is_titled = line.face != "bold" and _title(line) and titles[_title(line)] > max(len(pages) / 2, 2)
        if _PAGE_NUMBER.fullmatch(line.text):
            running.append(line)
        elif (repeats or is_titled) and not is_sentence and len(page.lines) > 1:
            running.append(line)
            dropped.update(segment.text for segment in line.segments)
    _drop(pages, running + numbered)
    return [text for text, _ in dropped.most_common(5)]


def _drop(pages: list[Page], lines: list[Line]) -> None:
    dropped = set(map(id, lines))
    for page in pages:
        page.lines = [line for line in page.lines if id(line) not in dropped]


def _numbered_lines(pages: list[Page], body: float) -> list[Line]:
    """The outermost lines of the pages whose number counts up with them, however far from the edge.

    A filing that was printed from a web page has its feet at any height, or at the top of the next page.
    """
    alike: dict[str, list[tuple[Line, set[int]]]] = defaultdict(list)
    for page in pages:
        lines = sorted(page.lines, key=lambda line: line.box.top)
        for line in lines[:2] + lines[2:][-1:]:
            is_foot, words = line is lines[-1], _UNCOUNTED.sub("", line.text)
            is_text = line.size > body * 1.15 or len(line.segments) > 3 or is_any_caption(line.text)
            if is_text if words else not is_foot:
                continue
            # Above the text, "Week 3" is a heading: there only a number that stands apart is a page's.
            parts = line.words if is_foot and len(lines) > 1 else line.segments
            ends = [end.text for end in (parts[0], parts[-1]) if end.text.isdecimal() and len(end.text) < 6]
            alike[words].append((line, {int(end) - page.number for end in ends}))
    numbered = []
    for words, found in alike.items():
        shared = Counter(offset for _, offsets in found for offset in offsets)
        counted = [line for line, offsets in found if any(shared[offset] > 2 for offset in offsets)]
        if not words:
            numbered += counted
        elif len(counted) * 2 > len(found):
            numbered += [line for line, _ in found]
    return numbered


def _in_margins(page: Page, body: float) -> list[Line]:
    """Small text at the head or foot of a page that stands clear of the rest."""
    found = []
    lines = sorted(page.lines, key=lambda line: line.box.top)
    edge = page.box.height * _MARGIN
    for ordered, is_head in ((lines, True), (lines[::-1], False)):
        group: list[Line] = []
        for line, after in zip(ordered[:6], [*ordered[1:7], None], strict=False):
            in_margin = line.box.bottom < edge if is_head else line.box.top > page.box.height - edge
            if line.size > body * 1.15 or not (
                in_margin or (not is_head and _PAGE_NUMBER.fullmatch(line.text))
            ):
                break
            if is_head and _heads_a_table(line, after):
                break
            group.append(line)
            if after is None or abs(after.box.top - line.box.top) > line.size * 1.9:
                if len(group) < 4 or line.size < body:
                    found += [own for own in group if len(own.segments) < 4]
                group = []
    return found


def _heads_a_table(line: Line, after: Line | None) -> bool:
    """Whether a line is a table's scale note or column labels, which repeat as running heads do."""
    note = note_in(line.text, is_prose=True)
    if note and note.measure.scale:
        return True
    if after is None or len(line.segments) < 2 or after.box.top - line.box.top > line.size * 3:
        return False
    # Each label stands over some of the cells. One over all of them is over a list's number and its item.
    covered = (sum(label.box.shares_columns(cell.box) for cell in after.segments) for label in line.segments)
    return all(0 < count < len(after.segments) for count in covered)


def _signature(line: Line) -> tuple[str, int]:
    return _UNCOUNTED.sub("", line.text), round(line.box.top / 12)


def _title(line: Line) -> str:
    """The first part of a line in several parts, if it has words."""
    return _UNCOUNTED.sub("", line.segments[0].text) if len(line.segments) > 1 else ""


def separate_columns(lines: list[Line]) -> list[Line]:
    """The lines in column order, where a file draws columns of prose row by row."""
    result: list[Line] = []
    for count, group in groupby(lines, key=lambda line: len(line.segments)):
        rows = list(group)
        columns = zip(*(row.segments for row in rows), strict=True)
        if 1 < count < 5 and len(rows) > 3 and all(map(_is_prose, columns)):
            rows = [row.part(row.segments[x]) for x in range(count) for row in rows]
        result += rows
    return result


def _is_prose(lines: tuple[Segment, ...]) -> bool:
    """Whether lines are long and begin in the middle of sentences, as a table's cells don't."""
    long = sum(len(line.text) > _MIN_PROSE_LENGTH for line in lines)
    continued = sum(not line.text[0].isupper() or line.text.endswith(".") for line in lines)
    return long > len(lines) * 0.7 and continued > len(lines) * 0.4


def paragraphs(lines: list[Line]) -> list[Region]:
    steps = Counter(round((line.box.top - before.box.top) / line.size, 1) for before, line in pairwise(lines))
    usual = max((step for step in steps if 0.9 < step < 2.5), key=steps.__getitem__, default=1.2)
    usual = usual if steps[usual] > 2 else min(usual, 1.4)
    regions: list[Region] = []
    for place, line in enumerate(lines):
        reach = _reach(line, lines[place : place + 4]) if line.face == "bold" else 0
        if regions and _continues(regions[-1], line, usual, reach):
            regions[-1].lines.append(line)
            regions[-1].box = around((regions[-1].box, line.box))
        else:
            regions.append(Region([line], line.box))
    return regions


def _continues(region: Region, line: Line, usual: float, reach: float) -> bool:
    last = region.lines[-1]
    step = (line.box.top - last.box.top) / last.size
    ended, lower = SENTENCE_END.search(last.text) is not None, line.text[0].islower()
    widest = max(usual * 1.18, 1.35) if ended or not lower else max(usual * 1.5, 2.1)
    if not 0.5 < step < widest or not line.box.shares_columns(region.box):
        return False
    if abs(line.size - last.size) > 0.08 * last.size or line.text[0] in "☐☒☑":
        return False
    if (line.face == "fixed") != (last.face == "fixed") and step > max(usual * 1.3, 1.5):
        return False  # Code that is set off is no part of the sentence that leads to it.
    if line.head and ended:
        return False
    if lower and last.text.rfind("(") > last.text.rfind(")"):
        return True
    # A bold line that stops short of the next, with room for more, is a heading of its own.
    if last.face == "bold" and not lower and (_is_cut_short(last, line, reach) or DIVISION.match(line.text)):
        return False
    is_own_line = (
        len(region.lines) == 1 and last.face == "bold" and last.box.right < line.box.right - last.size
    )
    if line.face != last.face and (ended or not lower or is_own_line):
        # A title in italics may fill a line of a paragraph.
        is_title = {line.face, last.face} == {
            "plain",
            "italic",
        } and last.box.right > line.box.right - last.size * 4
        is_title = is_title and (len(region.lines) > 1 or len(last.text) > 70)
        return (is_title or is_any_caption(region.lines[0].text)) and not ended
    if min(len(last.segments), len(line.segments)) > 2:  # rows of a table that could not be rebuilt
        return False
    if last.face == "fixed" and line.face == "fixed":
        return True
    # Text that has run beside a figure widens below it.
    edge = region.box.right if len(region.lines) > 3 else max(region.box.right, line.box.right)
    is_short = last.box.right < edge - last.size * 5
    if BULLET.match(line.text) or is_any_caption(line.text):
        return not (ended or is_short or line.text[0] in "•◦▪●" or BULLET.match(region.lines[0].text))
    indented = line.box.left > last.box.left + last.size * 0.7 and len(region.lines) > 1
    outdented = line.box.left < last.box.left - last.size * 0.7 and len(region.lines) > 1
    return not (ended and not lower and (is_short or indented or outdented))


def _reach(line: Line, following: list[Line]) -> float:
    """Where the lines of a column end, if the line is no larger than they are."""
    alike = [
        own for own in following if abs(own.box.left - line.box.left) < 30 and own.size > line.size * 0.85
    ]
    return max(own.box.right for own in alike)


def _is_cut_short(last: Line, line: Line, reach: float) -> bool:
    is_flush = abs(last.box.left - line.box.left) < 2 and len(last.segments) < 3
    return is_flush and last.box.right + line.words[0].box.width + last.size * 8 < reach


def is_any_caption(text: str) -> bool:
    return is_caption(text, FIGURE_LABEL) or is_caption(text, TABLE_LABEL)


def reading_order(regions: list[Region], *, leftward: bool = False) -> list[Region]:
    """Cut into columns where possible; otherwise into bands, keeping together those that share columns."""
    if len(regions) < 2:
        return regions
    parts = _columns(regions)
    if len(parts) > 1:
        parts = parts[::-1] if leftward else parts
    else:
        parts = []
        for band in _split(regions, across=False):
            if parts and _share_a_gutter(parts[-1], band):
                parts[-1] += band
            else:
                parts.append(band)
        if len(parts) == 1:
            return regions
    return [region for part in parts for region in reading_order(part, leftward=leftward)]


def _columns(regions: list[Region]) -> list[list[Region]]:
    """The regions split into columns that stand side by side, or else as one part."""
    parts = _split(regions, across=True)
    boxes = [around(region.box for region in part) for part in parts] if len(parts) > 1 else []
    is_level = all(one.top < other.bottom and other.top < one.bottom for one, other in pairwise(boxes))
    return parts if is_level else [regions]


def _share_a_gutter(above: list[Region], band: list[Region]) -> bool:
    if len(above) > 500:  # keeps a page of scattered labels from taking quadratic time
        return False
    has_columns = len(_columns(above)) > 1
    is_close = min(r.box.top for r in band) - max(r.box.bottom for r in above) < 20
    return (has_columns or is_close) and len(_columns(above + band)) > 1


def _split(regions: list[Region], *, across: bool) -> list[list[Region]]:
    def extent(box: Box) -> tuple[float, float]:
        return (box.left, box.right) if across else (box.top + 1, box.bottom - 1)

    parts: list[list[Region]] = []
    reach = float("-inf")
    for region in sorted(regions, key=lambda region: extent(region.box)):
        start, end = extent(region.box)
        if start >= reach:
            parts.append([])
        parts[-1].append(region)
        reach = max(reach, end)
    return [sorted(part, key=lambda region: region.box.top) for part in parts]
