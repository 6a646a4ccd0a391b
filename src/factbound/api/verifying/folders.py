"""Checks a run folder: report.json against its seal and sources, and its pages and charts against it."""

import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from factbound.checking.results import RunProblem, Verification
from factbound.checking.runs import PAGES, verify_run
from factbound.checking.wording import shortened
from factbound.core.errors import UsageError
from factbound.core.figures import Figure
from factbound.core.report import Report
from factbound.render.article import Article
from factbound.render.blocks import NumberedTable
from factbound.render.charts.canvas import numeral, shown
from factbound.render.markdown import escape
from factbound.render.page import shown_claims
from factbound.render.pictures import drawing
from factbound.render.text import one_line
from factbound.runtime.run_folder import REPORT, REQUEST, load_report

_DRAWN = re.compile(r'data:image/svg\+xml;base64,([\w+/]*={0,2})"')
_SVG_TEXT = re.compile(r">([^<>]*\d[^<>]*)<")
_MARKS = re.compile(r"(?:\[[^\]]*\]|\([^()]*\)|\W)*")  # the citations and tags after a value


class ShownValue(NamedTuple):
    text: str
    place: str  # such as: cell Oslo, Boats of table t1


def verify_folder(folder: Path) -> Verification:
    if not (folder / REPORT).exists() and not (folder / REQUEST).exists():
        raise UsageError(f"{folder} is no run folder: it has no {REPORT}. To check a report, name its file.")
    report = load_report(folder)
    verification = verify_run(report, folder)
    changed = {problem.where for problem in verification.problems}

    def text_of(name: str) -> str:
        return (folder / name).read_text("utf-8", "replace")

    def tell(where: str, says: str, values: Iterator[ShownValue]) -> None:
        reasons = dict.fromkeys(f'{says} "{shortened(each.text)}" ({each.place})' for each in values)
        verification.problems += [RunProblem(where=where, reason=reason) for reason in reasons]

    present = {name for name in changed if (folder / name).is_file()}
    for name in filter(present.__contains__, PAGES):
        tell(name, "no longer says", missing_from(name, text_of(name), report))
    for figure in report.figures:
        if figure.file in present and f"figure {figure.id}" not in changed:
            tell(figure.file, "no longer says", _undrawn(figure, text_of(figure.file), report.language))
    if PAGES[0] not in changed and any(part.startswith(("table ", "figure ", "key_")) for part in changed):
        tell(REPORT, "now says", _untabled(text_of(PAGES[0]), report, is_html=True))
    return verification


def missing_from(name: str, page: str, report: Report) -> Iterator[ShownValue]:
    """The sentences, cells, key figures and chart values of a report that one of its pages lacks."""
    ids = {each for section in report.sections for part in section.parts for each in part.ids}
    ids |= {claim.id for claim in report.summary}
    visuals = (*(f"{each.id}-" for each in report.tables), *(f"{each.id}-" for each in report.figures))
    claims = [each for each in report.claims if each.id in ids and not each.id.startswith(visuals)]
    if is_html := name.endswith(".html"):
        texts = shown_claims(page)
        lost = [each for each in claims if _letters(texts.get(each.id, "")) != _letters(each.text)]
    else:
        from markdown_it import MarkdownIt

        letters = {False: _letters(page), True: _letters(page).replace("$", "")}  # formulas gain dollar signs
        lost = [
            each for each in claims if _letters(escape(one_line(each.text))) not in letters[bool(each.maths)]
        ]
        page = MarkdownIt("commonmark").enable("table").render(page)
    yield from (ShownValue(one_line(each.text), f"claim {each.id}") for each in lost)
    yield from _untabled(page, report, is_html)
    for figure in report.figures if is_html else ():
        markup = page.partition(f'data-figure="{figure.id}"')[2].partition("</picture>")[0]
        for data, narrow in zip(_DRAWN.findall(markup), (True, False), strict=False):
            svg = b64decode(data + "===").decode(errors="replace") if len(data.rstrip("=")) % 4 != 1 else ""
            yield from _undrawn(figure, svg, report.language, narrow)


def _untabled(html: str, report: Report, is_html: bool) -> Iterator[ShownValue]:
    """Each table of the report is compared with the page's table that is most like it."""
    grids = _grids(html)
    for wanted in _tables(report, is_html):
        nearest = min(grids, key=lambda grid: len(_differences(wanted, grid)), default=[])
        grids = [grid for grid in grids if grid is not nearest]
        yield from _differences(wanted, nearest)


def _differences(wanted: Sequence[Sequence[ShownValue]], grid: Sequence[Sequence[str]]) -> list[ShownValue]:
    def in_row(values: Sequence[ShownValue], row: Sequence[str]) -> list[ShownValue]:
        texts = zip(values, map(_letters, (*row, *[""] * len(values))), strict=False)
        return [value for value, text in texts if not _shows(text, _letters(value.text))]

    if len(wanted) == len(grid):
        return [value for pair in zip(wanted, grid, strict=True) for value in in_row(*pair)]
    return [value for row in wanted for value in min((in_row(row, each) for each in (*grid, [])), key=len)]


def _shows(text: str, wanted: str) -> bool:
    return text.startswith(wanted) and _MARKS.fullmatch(text, len(wanted)) is not None


def _tables(report: Report, is_html: bool) -> Iterator[list[list[ShownValue]]]:
    """The rows that a page shows of the key figures, of each table, and of each chart's data."""
    article = Article(report)
    tiles = [
        [ShownValue(text, f"key figure {number}, {tile.label}") for text in (tile.value, tile.label)]
        for number, tile in enumerate(article.key_figures, 1)
    ]
    if tiles:
        yield tiles if is_html else list(map(list, zip(*tiles, strict=True)))
    blocks = (
        *article.opening,
        *article.answer,
        *(each for chapter in article.chapters for each in chapter.blocks),
    )
    for block in (each for each in blocks if isinstance(each, NumberedTable)):
        name, columns = f"table {block.table.id}", block.columns
        header = [[ShownValue(each, f"header of {name}") for each in columns]] * (any(columns) or not is_html)
        yield header + [
            [
                ShownValue(cell.text, f"{name}: {row[0].text}, {label}")
                for cell, label in zip(row, columns, strict=True)
            ]
            for row in block.rows
        ]
    for figure in (each.figure for each in article.figures.values() if is_html):
        if chart := figure.chart:
            has_series, rows = any(point.series for point in chart.points), []
            for point in chart.points:
                across = ["" if point.x is None else numeral(point.x)] * (chart.form == "scatter")
                texts = (point.label, *[point.series] * has_series, *across, shown(point))
                rows.append([ShownValue(text, f"chart {figure.id}: {point.label}") for text in texts])
            yield rows


def _grids(html: str) -> list[list[list[str]]]:
    root = etree.fromstring(html.encode() or b"<p>", etree.HTMLParser(encoding="utf-8", huge_tree=True))
    if root is None:
        return []
    for mark in root.xpath("//sup | //*[contains(@class, 'flag')]"):
        mark.clear(keep_tail=True)
    tables = [[row.xpath("th | td") for row in table.iter("tr")] for table in root.iter("table")]
    tiles = [
        tile.xpath(".//b | .//b/following-sibling::*")
        for tile in root.xpath("//ul[contains(@class, 'tiles')]/li")
    ]
    return [[[str(cell.xpath("string()")) for cell in row] for row in grid] for grid in (tiles, *tables)]


def _undrawn(figure: Figure, svg: str, language: str, narrow: bool = False) -> Iterator[ShownValue]:
    """The values that a chart's drawing should print, and does not."""
    if figure.chart:
        right = drawing(figure, language, narrow=narrow) or ""
        lost = Counter(_SVG_TEXT.findall(right)) - Counter(_SVG_TEXT.findall(svg))
        for point in figure.chart.points:
            if any(text in lost for text in (shown(point), numeral(point.value))):
                yield ShownValue(shown(point), f"chart {figure.id}: {point.label}")


def _letters(text: str) -> str:
    """Without what Markdown adds for escapes, emphasis and code, and marks of direction."""
    return re.sub(r"[\s\\*`\u202a\u202c\u2060]", "", text).replace("&lt;", "<")
