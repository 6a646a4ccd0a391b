"""Where on a page tables may stand: inside grids of rulings, and where text rows line up in columns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from factbound.reading.blocks import TABLE_LABEL, is_caption
from factbound.reading.pdf.layout import is_any_caption
from factbound.reading.pdf.page import Box, around
from factbound.reading.pdf.tables.phrases import TOUCHING, Phrase, RuledLines, TextRow, rows_of

_PROSE_WORDS = 4
_MAX_GAP = 3.2  # between two rows of a table, in font sizes
_MAX_LINES_IN_A_CELL = 12
_FOOTNOTE = re.compile(r"[*†‡⁽¹²³⁴-⁹ᵃ-ᶻ^]|\(\w\)\s|See (?:accompanying )?[Nn]otes")
NOTE = re.compile(r"(?i)(?:sources?|notes?|quelle|fuente|来源|注)\s*[:：.]")


def ruled_areas(rulings: RuledLines) -> list[Box]:
    """The bounds of each group of strokes that cross one another, smallest first."""
    groups: list[tuple[set[int], list[Box]]] = []
    for x, top, bottom in rulings.upright:
        met = {
            place
            for place, (y, left, right) in enumerate(rulings.level)
            if top - TOUCHING < y < bottom + TOUCHING and left - TOUCHING < x < right + TOUCHING
        }
        boxes = [Box(x, top, x, bottom)]
        for other in [group for group in groups if group[0] & met]:
            groups.remove(other)
            met, boxes = met | other[0], boxes + other[1]
        groups.append((met, boxes))
    areas = []
    for met, uprights in groups:
        area = around(
            uprights + [Box(left, y, right, y) for y, left, right in map(rulings.level.__getitem__, met)]
        )
        if len(met) > 1 and any(area.left + 8 < box.left < area.right - 8 for box in uprights):
            areas.append(area)
    return sorted(areas, key=lambda area: area.width * area.height)


def captioned_areas(phrases: list[Phrase], rulings: RuledLines) -> Iterator[Box]:
    """Beside each table's caption, the place between level strokes of one length: a table with no sides."""
    for caption in phrases:
        if not is_caption(caption.text, TABLE_LABEL):
            continue
        over = [rule for rule in rulings.level if rule[1] < caption.right and caption.left < rule[2]]
        below = [rule for rule in over if rule[0] > caption.bottom]
        above = [rule for rule in reversed(over) if rule[0] < caption.top]
        for rules, reach in ((above, 25), (below, 110)):
            if (
                rules
                and abs(rules[0][0] - caption.top) < reach
                and (area := _between_strokes(rules, phrases))
            ):
                yield area
                break


def _between_strokes(rules: list[tuple[float, float, float]], phrases: list[Phrase]) -> Box | None:
    """From the first stroke to the last of its length that only rows of cells lead up to."""
    _, left, right = rules[0]
    heights = [y for y, start, end in rules if abs(start - left) < 4 and abs(end - right) < 4]
    near = [phrase for phrase in phrases if phrase.left < right and left < phrase.right]
    reached = heights[:1]
    for y in heights[1:]:
        band = [phrase for phrase in near if min(y, reached[-1]) < phrase.top + 3 < max(y, reached[-1])]
        has_prose = any(phrase.right - phrase.left > (right - left) * 0.8 for phrase in band)
        is_apart = any(is_any_caption(phrase.text) or NOTE.match(phrase.text) for phrase in band)
        rows = rows_of(band)
        if is_apart or (has_prose and len(reached) > 1) or (len(rows) > 2 and len(rows) == len(band)):
            break
        reached.append(y)
    return Box(left - 2, min(reached), right + 2, max(reached)) if len(reached) > 2 else None


def is_whole(area: Box, inside: list[TextRow], rest: list[Phrase], areas: list[Box]) -> bool:
    """Whether a ruled area holds a whole table, and not only its head or some of its columns."""
    others = [other for other in areas if not other.holds_centre_of(area)]
    outside = [p for p in rest if not any(other.holds_centre_of(p.box) for other in others)]
    lines = {phrase.order for row in inside for phrase in row.phrases}
    beside = {p.order for p in outside if area.top < p.top < area.bottom and len(p.words) < 9}
    if len(beside & lines) * 2 > len(inside):
        return False
    if any(row.has_amounts for row in inside[:1]):
        above = [p for p in rest if area.left < p.centre < area.right and 0 < area.top - p.top < 50]
        if any(len(row.phrases) > 2 for row in rows_of(above)):
            return False
    below = [p for p in outside if area.left < p.centre < area.right and 0 < p.bottom - area.bottom < 45]
    return sum(len(row.phrases) > 2 and row.has_amounts for row in rows_of(below)) < 2


def lanes(phrases: list[Phrase], width: float) -> list[list[Phrase]]:
    """Part a page at the gutters beside its columns of prose, which no table crosses."""
    gutters = []
    for x, top, bottom in _gutters(phrases, width):
        crossing = [phrase.top for phrase in phrases if phrase.left < x < phrase.right]
        if not any(top < y < bottom - 1 for y in crossing):
            start = max((y for y in crossing if y < top), default=-1)
            end = min((y for y in crossing if y > top), default=max(phrase.bottom for phrase in phrases))
            gutters.append((end - start, x, top, bottom, start, end))
    for _, x, top, bottom, start, end in sorted(gutters, reverse=True):
        left = [phrase for phrase in phrases if start < phrase.top < end and phrase.right <= x]
        right = [phrase for phrase in phrases if start < phrase.top < end and phrase.right > x]
        if left and right and (sides := _apart(left, right, top, bottom)):
            taken = set(sides[0] + sides[1])
            rest = [phrase for phrase in phrases if phrase not in taken]
            return [lane for side in (*sides, rest) if side for lane in lanes(side, width)]
    return [phrases]


def _gutters(phrases: list[Phrase], width: float) -> Iterator[tuple[float, float, float]]:
    """The place, top and bottom of each side of each narrow paragraph."""
    stacks: defaultdict[int, list[list[Phrase]]] = defaultdict(list)
    for phrase in sorted(filter(_is_wordy, phrases), key=lambda phrase: phrase.top):
        if phrase.right - phrase.left < width * 0.76:
            own = stacks[round(phrase.left / 4)]
            if not own or phrase.top - own[-1][-1].bottom > phrase.line.size * 1.3:
                own.append([])
            own[-1].append(phrase)
    paragraphs = [stack for own in stacks.values() for stack in own if len(stack) > 2 and _runs_on(stack)]
    for stack in sorted(paragraphs, key=len, reverse=True)[:8]:
        left, top, right, bottom = around(phrase.box for phrase in stack)
        yield from ((left - 4, top, bottom), (right + 4, top, bottom))


def _is_wordy(phrase: Phrase) -> bool:
    return phrase.text.count(" ") + 1 >= _PROSE_WORDS or (len(phrase.text) > 14 and phrase.text[5] > "\u2e80")


def _runs_on(phrases: list[Phrase]) -> bool:
    """Whether most phrases begin in the middle of a sentence, as lines of prose do."""
    return sum(not phrase.text[0].isupper() for phrase in phrases) * 2 >= len(phrases)


def _apart(
    left: list[Phrase], right: list[Phrase], top: float, bottom: float
) -> tuple[list[Phrase], list[Phrase]] | None:
    """Both sides, if they are separate texts: the file draws one after the other, or both are prose."""
    drawn = sorted([(phrase.order, 0) for phrase in left] + [(phrase.order, 1) for phrase in right])
    turns = sum(before[1] != after[1] for before, after in pairwise(drawn))
    if turns <= 2 + len(drawn) / 40:
        return left, right
    for side in (left, right):
        beside = [phrase for phrase in side if top - 2 < phrase.top < bottom]
        if sum(map(_is_wordy, beside)) < max(3, len(beside) * 0.7) or not _runs_on(beside):
            return None
    return left, right


def aligned_runs(rows: list[TextRow], rulings: RuledLines) -> Iterator[tuple[int, int]]:
    """The start and end of each run of text rows that may be one table, with its head."""
    floor = start = 0
    while start < len(rows):
        if not _is_split(rows[start]):
            start += 1
            continue
        end = _end(rows, start, rulings)
        yield _head_start(rows, floor, start, end, rulings), end
        floor, start = (end if end - start > 1 else floor), end


def _is_split(row: TextRow) -> bool:
    return len(row.phrases) > 1 and not is_any_caption(row.text)


def _end(rows: list[TextRow], start: int, rulings: RuledLines) -> int:
    end, split = start + 1, [rows[start]]
    data = [row for row in split if row.has_amounts]
    for place in range(start + 1, len(rows)):
        row, before = rows[place], rows[place - 1]
        gap = row.top - before.bottom
        if gap > row.size * _MAX_GAP or place - end > _MAX_LINES_IN_A_CELL or row.size > before.size * 1.35:
            break
        if is_any_caption(row.text) or (not row.has_amounts and _is_footnote(row, bool(data))):
            break
        if place == start + 1 and _is_title(before, row, rulings):
            break
        if len(row.phrases) == 1:
            if _runs_across(row, (data or split)[-4:], is_head=not data):
                break
            heads_next = gap > row.size * 1.2 and all(
                r.left > split[-1].phrases[0].right for r in rows[place : place + 2]
            )
            if data and heads_next and not row.phrases[0].is_amount and len(row.text) < 25:
                break
            is_wrapped = gap < row.size * 0.45 and (row.left > split[-1].left + 1 or row.text[0].islower())
            if (
                end == place
                and (is_wrapped or (row.phrases[0].is_amount and gap < row.size))
                and row.text[0] not in "(*†"
            ):
                end = place + 1
            continue
        if data and place - end > 2 and not row.has_amounts and row.left > data[-1].left + row.size * 5:
            break
        if data and (_starts_anew(row, data, gap) or _misfits(row, data[-4:])):
            break
        if not data and len(split) > 1 and gap > row.size * 0.8 and _misfits(row, split[-2:]):
            break
        if (
            not data
            and place - end > 1
            and len(row.phrases) != len(split[-1].phrases)
            and not row.has_amounts
            and rows[end].left <= row.left
        ):
            break
        if not data and len(split) < 3 and _is_list_item(split[0]) and not _is_list_item(row):
            break
        end = place + 1
        split.append(row)
        if row.has_amounts:
            data.append(row)
    return end


def _is_footnote(row: TextRow, follows_amounts: bool) -> bool:
    is_marked = len(row.phrases) < 3 and _FOOTNOTE.match(row.text) and len(row.phrases[-1].words) > 2
    return bool(NOTE.match(row.text) or (follows_amounts and is_marked))


def _is_title(row: TextRow, below: TextRow, rulings: RuledLines) -> bool:
    """Whether a line in two parts, such as a title and the company's name, stands clear of the head below."""
    is_ruled_off = len(below.phrases) == 1 and any(
        left < row.left + 2 and right > row.right - 2
        for left, right in rulings.between(row.middle, below.middle)
    )
    is_clear = (is_ruled_off or below.top - row.bottom > row.size) and not below.has_amounts
    is_words = len(row.phrases) == 2 and min(len(phrase.words) for phrase in row.phrases) > 2
    return is_clear and is_words and row.text[0] != "(" and below.left > row.left + row.size * 3


def _is_list_item(row: TextRow) -> bool:
    return len(row.phrases) == 2 and len(row.phrases[0].text) < 5 and _is_wordy(row.phrases[1])


def _runs_across(row: TextRow, others: list[TextRow], *, is_head: bool) -> bool:
    """Whether a lone phrase starts among the labels and runs on under the other columns, as prose does."""
    widest = max(others, key=lambda other: len(other.phrases))
    second = widest.phrases[1]
    reach = second.right if second.is_number or is_head else second.left + row.size
    return row.left < widest.phrases[0].right and row.right > reach and len(row.text) > 30


def _starts_anew(row: TextRow, data: list[TextRow], gap: float) -> bool:
    """Whether a row is the head of another table: words or years stand over the columns of amounts."""
    if row.has_amounts:
        return False
    if gap > row.size and row.is_bold and len(data) > 1 and not all(other.is_bold for other in data):
        return True
    amounts = [phrase for other in data[-3:] for phrase in other.phrases[1:] if phrase.is_amount]
    words = [phrase for other in data for phrase in other.phrases[1:] if not phrase.is_amount]
    over = [p for p in row.phrases if p.left > data[-1].left + row.size and _meets(p, amounts)]
    fresh = [phrase for phrase in over if not _meets(phrase, words)]
    return len(fresh) > (gap < row.size * 0.6) and (len(data) > 1 or gap > row.size)


def _meets(phrase: Phrase, others: list[Phrase]) -> bool:
    return any(other.left < phrase.right and phrase.left < other.right for other in others)


def _misfits(row: TextRow, others: list[TextRow]) -> bool:
    """Whether one of a row's phrases covers two columns of each of the rows above."""
    return all(
        any(
            sum(phrase.left < other.right and other.left < phrase.right for other in above.phrases) > 1
            and len(phrase.words) > 5
            for phrase in row.phrases
        )
        for above in others
    )


def _head_start(rows: list[TextRow], floor: int, start: int, end: int, rulings: RuledLines) -> int:
    """Take in the lone phrases above a run that head its columns, but not its title."""
    split = [row for row in rows[start:end] if len(row.phrases) > 1]
    left, right = min(row.left for row in split), max(row.right for row in split)
    labelled = [row for row in split if row.left < left + (right - left) * 0.15]
    stub = median(row.phrases[0].right for row in labelled)
    second = min(row.phrases[1].left for row in labelled)
    first, size = start, max(row.size for row in split)
    for place in range(start - 1, max(floor, start - 8) - 1, -1):
        row, below = rows[place], rows[place + 1]
        strokes = rulings.between(row.middle, below.middle)
        is_closed = any(a < left + row.size and b > right - row.size for a, b in strokes)
        is_headless = first == start and rows[start].has_amounts
        if below.top - row.bottom > row.size * 1.7 or row.size > size * 1.12 or is_any_caption(row.text):
            break
        if row.right < second and row.left < stub:
            if (
                is_closed
                or len(row.text) > 60
                or row.text.endswith(".")
                or not (is_headless or below.left > stub)
            ):
                break
            if place == start - 1 and is_headless and (row.text.endswith(":") or below.left > row.left + 2):
                first = place
            continue
        if len(row.phrases[0].words) > 11 and row.text.endswith((":", ".")):
            break
        if row.left < stub or row.right > right + row.size * 2 or (is_closed and not is_headless):
            break
        centre = (row.left + row.right) / 2
        is_underlined = any(stub < a < centre < b and b - a > row.right - row.left + 4 for a, b in strokes)
        off_table, off_values = abs(centre - (left + right) / 2), abs(centre - (second + right) / 2)
        if not is_underlined and off_table < min(row.size * 1.5, off_values):
            break
        first = place
    return first
