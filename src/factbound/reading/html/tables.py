"""A <table> as a grid, with merged cells repeated in each place that they cover."""

from lxml import etree
from lxml.html import HtmlElement

from factbound.reading.characters import tidy
from factbound.reading.grids import Grid, is_number, shape_grid
from factbound.reading.html.roles import role_of
from factbound.reading.html.tree import text_of
from factbound.reading.limits import check_cells

_ROWS = etree.XPath("./tr | ./thead/tr | ./tbody/tr | ./tfoot/tr")
_BREAKS = frozenset(("p", "div", "br", "li", "dt", "dd", "tr", "td", "th", "pre", "cite", "figcaption"))
_MAX_SPAN = 1000
_MAX_CELL_LENGTH = 3000


def line_of(element: HtmlElement) -> str:
    """All the visible text of an element on one line, with a space wherever a block ends."""
    if not len(element):
        return tidy(element.text or "")
    pieces = []
    walker = etree.iterwalk(element, events=("start", "end"))
    for event, inner in walker:
        if inner.tag in _BREAKS:
            pieces.append(" ")
        if event == "end":
            pieces.append("" if inner is element else inner.tail or "")
        elif inner is not element and is_unseen(inner):
            walker.skip_subtree()
        else:
            pieces.append(inner.text or "")
    return tidy("".join(pieces))


def is_unseen(element: HtmlElement) -> bool:
    return element.text == "¶" or role_of(element) == "chrome"


def read_table(table: HtmlElement) -> Grid | None:
    """None for a table that only lays a page out."""
    rows = [list(row.iterchildren("td", "th")) for row in _ROWS(table)]
    rows = [row for row in rows if row]
    if len(rows) < 2 or table.get("role") == "presentation":
        return None
    marked = next((count for count, row in enumerate(rows) if not _is_head(row)), None)
    if max(map(len, rows)) == 1 and (not marked or len(rows) == 2):
        return None
    if not marked and next(table.iterdescendants("table", "h1", "h2", "h3", "pre"), None) is not None:
        return None
    cells = _spread(rows)
    if not marked and any(len(text) > _MAX_CELL_LENGTH for row in cells for text in row):
        return None
    is_headed = marked or "data-headed" in table.attrib or _looks_headed(rows, cells)
    grid = shape_grid(cells, (marked or None) if is_headed else 0)
    return grid if len(grid.columns) * len(grid.rows) > 1 else None


def _is_head(row: list[HtmlElement]) -> bool:
    if row[0].getparent().getparent().tag == "thead":
        return True
    return all(cell.tag == "th" or not text_of(cell).strip() for cell in row) and (
        len(row) == 1 or any(cell.tag == "th" for cell in row[1:])
    )


def _looks_headed(rows: list[list[HtmlElement]], cells: list[list[str]]) -> bool:
    """Two columns of text are as often names and values as a table with an unmarked head."""
    bold = all(cell.tag == "th" or cell.xpath(".//b | .//strong") for cell in rows[0])
    return bold or len(cells[-1]) > 2 or all(any(map(is_number, row)) for row in cells[2:] or cells[1:])


def _spread(rows: list[list[HtmlElement]]) -> list[list[str]]:
    placed: list[dict[int, str]] = [{} for _ in rows]
    count = 0
    for y, row in enumerate(rows):
        x = 0
        for cell in row:
            while x in placed[y]:
                x += 1
            text, across, down = line_of(cell), _span(cell, "colspan"), _span(cell, "rowspan")
            count += across * down
            check_cells(count)
            for covered in placed[y : y + down]:
                covered.update(dict.fromkeys(range(x, x + across), text))
            x += across
    return [[row.get(x, "") for x in range(max(row) + 1)] for row in placed]


def _span(cell: HtmlElement, name: str) -> int:
    value = cell.get(name, "").strip()[:9]
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
