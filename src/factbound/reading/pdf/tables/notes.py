"""What a table takes from the text around it: its scale note, its lead-in, and the last page's head."""

import re
from collections.abc import Iterable
from itertools import pairwise

from factbound.reading.blocks import TABLE_LABEL, is_caption
from factbound.reading.characters import tidy
from factbound.reading.grids import Grid
from factbound.reading.labels import note_in
from factbound.reading.pdf.page import HYPHEN, Line, Page, Region
from factbound.reading.pdf.tables.phrases import TextRow, is_number

_DIVISION = re.compile(r"(?i)(?:item|exhibit|appendix) \w{1,4}\b")
_CURRENCY = re.compile(r"[$€£¥]")
_SENTENCE_START = re.compile(r"(?<=[a-z\d)]\.) (?=[A-Z(])")


def _states_scale(text: str) -> bool:
    note = note_in(text, is_prose=True)
    return bool(note and (note.measure.scale or 1) > 1)


def is_scale_note(text: str) -> bool:
    """Whether a line only says in what unit a table is."""
    is_bracketed = text[0] in "([" and text[-1] in ")]"
    return (is_bracketed or (len(text) < 70 and text[:3].lower() == "in ")) and _states_scale(text)


def near_rows(above: list[TextRow], first: TextRow) -> list[TextRow]:
    """The last few text rows above a table, as far as a wide gap."""
    rows = [first]
    for row in reversed(above[-6:]):
        if rows[0].top - row.bottom > row.size * 4.5 or row.has_amounts:
            break
        rows.insert(0, row)
    return rows[:-1]


def caption_in(above: list[TextRow]) -> str:
    """The nearest text that gives a table's scale, or the sentence that introduces it."""
    paragraphs = [row.text for row in above[:1]]
    for before, row in pairwise(above):
        is_open = paragraphs[-1].count("(") > paragraphs[-1].count(")")
        goes_on = is_open or row.text[0].islower() or (len(before.text) > 80 and not row.is_bold)
        if goes_on and row.top - before.bottom < row.size * 0.8:
            paragraphs[-1] += " " + row.text
        else:
            paragraphs.append(row.text)
    for distance, paragraph in enumerate(reversed(paragraphs[-4:])):
        if is_caption(paragraph, TABLE_LABEL):
            break
        sentences = _SENTENCE_START.split(tidy(paragraph.replace(HYPHEN + " ", "")))
        if scaled := [each for each in sentences[-1 if distance else 0 :] if _states_scale(each)]:
            return scaled[-1]
        if distance < 2 and sentences[-1].endswith(":") and len(sentences[-1]) > 30:
            return sentences[-1]
    return ""


def carry_headers(pages: Iterable[tuple[Page, list[Region]]]) -> None:
    """Give each table the head that it had on the page before, and a scale that was stated for its part."""
    unfinished: tuple[int, Region] | None = None
    standing = ""
    for page, regions in pages:
        tables = sorted((region for region in regions if region.grid), key=lambda region: region.box.top)
        is_at_top = tables and sum(line.box.bottom < tables[0].box.top for line in page.lines) < 4
        if is_at_top and unfinished and unfinished[0] == page.number - 1:
            if _starts_with_a_row(unfinished[1], tables[0], page):
                _lower_head(tables[0])
            continue_table(unfinished[1], tables[0])
        if tables and sum(line.box.top > tables[-1].box.bottom for line in page.lines) < 5:
            unfinished = page.number, tables[-1]
        items: list[Line | Region] = [*page.lines, *tables]
        for item in sorted(items, key=lambda item: item.box.top):
            if isinstance(item, Line):
                standing = _standing_note(item, standing, tables)
            elif standing and item.grid and _lacks_scale(item.grid):
                item.grid = item.grid._replace(title=f"{item.grid.title} {standing}".strip())


def _starts_with_a_row(before: Region, table: Region, page: Page) -> bool:
    """Whether what was taken for a head is the next row of a table that ran to the foot of the last page."""
    assert before.grid and table.grid
    head, earlier = table.grid.columns, before.grid.columns
    if len(head) != len(earlier) or not any(head) or not any(earlier) or set(head[1:]) & set(earlier[1:]):
        return False
    is_unbroken = before.box.bottom > page.box.height * 0.75 and abs(table.box.left - before.box.left) < 4
    has_title = any(line.box.bottom < table.box.top for line in page.lines)
    kinds = [
        (is_number(label), is_number(text))
        for label, text in zip(head, before.grid.rows[-1], strict=True)
        if label and text
    ]
    is_alike = all(one == other for one, other in kinds) and not any(map(is_number, filter(None, earlier)))
    return is_unbroken and is_alike and not has_title and not table.lines


def _lower_head(table: Region) -> None:
    assert table.grid
    head, top = table.grid.columns, min(box.top for box in table.cells if box)
    table.grid = table.grid._replace(columns=("",) * len(head), rows=(head, *table.grid.rows))
    table.cells[:0] = [table.box._replace(bottom=top) if text else None for text in head]


def continue_table(before: Region, table: Region) -> None:
    """Gives a table the caption and, if it has none, the head of a like one just before it."""
    assert before.grid and table.grid
    grid, columns = table.grid, before.grid.columns
    if len(grid.columns) == len(columns) and abs(table.box.width - before.box.width) < 60:
        columns = grid.columns if any(grid.columns) else columns
        caption = [line.text for line in before.lines if not table.lines and columns == before.grid.columns]
        title = grid.title or " ".join([*caption, before.grid.title]).strip()
        table.grid = grid._replace(columns=columns, title=title)


def _standing_note(line: Line, standing: str, tables: list[Region]) -> str:
    """The scale note in force after a line. One with no table under it holds to the next division."""
    if line.face == "bold" and _DIVISION.match(line.text):
        standing = ""
    if line.text[-1] != ")" or not (line.text[0] == "(" or line.face == "bold"):
        return standing
    note = line.text[line.text.find("(") :]
    is_taken = any(0 < table.box.top - line.box.top < line.size * 8 for table in tables)
    return tidy(note) if len(note) > 12 and not is_taken and is_scale_note(note) else standing


def _lacks_scale(grid: Grid) -> bool:
    has_money = any(_CURRENCY.search(text) for row in grid.rows for text in row[1:])
    return has_money and not any(map(_states_scale, [grid.title, *grid.columns]))
