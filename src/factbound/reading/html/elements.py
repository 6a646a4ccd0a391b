"""What an HTML element is for, going by its tag, role and class names, and its text or table."""

import re
from functools import lru_cache
from typing import Literal

from lxml import etree
from lxml.html import HtmlElement

from factbound.reading.characters import tidy
from factbound.reading.grids import Grid, is_number, shape_grid
from factbound.reading.html.tree import text_of
from factbound.reading.limits import check_cells

ElementRole = Literal["chrome", "furniture", "figure", "table", "caption", "formula", "scope", "title"]

_BY_TAG: dict[str, ElementRole] = {
    "nav": "chrome",
    "footer": "chrome",
    "dialog": "chrome",
    "menu": "chrome",
    "figure": "figure",
    "figcaption": "caption",
    "section": "scope",
    "article": "scope",
    "aside": "scope",
    "details": "scope",
}
_BY_NAME: list[tuple[ElementRole, re.Pattern[str]]] = [
    (
        "chrome",
        re.compile(
            r"(?:site|page|main|top|global|doc|mobile|wy)?[-_]?(?:nav|navbar|navigation|footer|menu|banner)|"
            r"nav(?:header|footer|box|links)|breadcrumbs?|sphinxsidebar|site-header|masthead|"
            r"contentinfo|search|"
            r"(?:left|right|site|page|bd|md|sk)-sidebar(?:-\w+)?|headerlink|permalink|anchorjs-link|"
            r"hash-link|"
            r"viewcode-link|skip-?link|cookie[-_](?:banner|notice|consent)|pagination|linenos|noprint|"
            r"sr-only|visually-hidden|screen-reader-text|catlinks|indextable|mw-portlet|printfooter|"
            r"advertisement|"
            r"(?:social|share)[-_](?:buttons|links|bar)|sphx-glr-(?:download|footer|timing|signature)[\w-]*"
        ),
    ),
    (
        "furniture",
        re.compile(
            r"(?:doc-)?(?:toc|bibliography)|doc-index|toctree-wrapper|list-of-\w+|"
            r"(?:\w+-)?exercises?|(?:learning-)objectives|(?:review|\w+-thinking)-questions|quiz|"
            r"references|reflist|ref-list|citation|biblioentry|seealso|hatnote|link-to-learning|legalnotice|"
            r"sphx-glr-thumb\w+"
        ),
    ),
    ("figure", re.compile(r"(?:informal|os-)?figure|thumb|wp-caption|imageblock|gallerybox")),
    ("table", re.compile(r"(?:os-)?table")),
    ("caption", re.compile(r"(?:[\w-]*[-_]|thumb|fig)?caption(?:-text|-container)?|gallerytext")),
    ("formula", re.compile(r"(?:informal)?equation|math|formula")),
    (
        "scope",
        re.compile(
            r"section|sect\d|simplesect|note|tip|warning|caution|important|admonition|sidebar|example|topic|"
            r"(?:text)?box|callout"
        ),
    ),
    ("title", re.compile(r"title|(?:admonition|topic|sidebar)-title|rubric")),
]
_CHROME_IDS = frozenset(
    ("sidebar", "footer", "nav", "navbar", "banner", "breadcrumbs", "comments", "mw-panel")
)


@lru_cache(maxsize=4096)
def _role_of_names(names: str) -> ElementRole | None:
    words = names.lower().split()
    return next((role for role, pattern in _BY_NAME if any(map(pattern.fullmatch, words))), None)


def role_of(element: HtmlElement) -> ElementRole | None:
    tag, attributes = element.tag, dict(element.items())
    if not attributes:
        return _BY_TAG.get(tag)
    get = attributes.get
    # Sections take their ids from their headings, so only a bare container's id says what it is for.
    if tag in ("div", "ul", "aside") and get("id") in _CHROME_IDS and "section" not in get("class", ""):
        return "chrome"
    named = _role_of_names(
        f"{get('class', '')} {get('role', '')} {get('data-type', '')} {get('epub:type', '')}"
    )
    return named if named in ("chrome", "furniture") else _BY_TAG.get(tag) or named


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
    """Whether an unmarked first row is a header. Two columns of text may be names and values."""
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
