"""An article as a flat run of plain elements, which Markdown, PDF and Word each set in their own way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from factbound.core.claims import Claim, Evidence
from factbound.core.figures import Cell, Figure, ReportTable
from factbound.core.report import Status
from factbound.render.article import Article
from factbound.render.blocks import Block, NumberedFigure, NumberedTable, Prose, Run, tags_of
from factbound.render.citations import link_to, web_address
from factbound.render.labels import direction
from factbound.render.text import one_line, printable, space_after, starts_right_to_left

# Text taken from a PDF may hold these. They mean something only in that file's own font.
PRIVATE_USE = re.compile("[\ue000-\uf8ff]")

Look = Literal["plain", "strong", "muted", "citation", "tag"]
Kind = Literal[
    "title", "question", "note", "notice", "heading", "lead", "paragraph", "quotation", "item",
    "tiles", "figure", "table", "source",
]  # fmt: skip


@dataclass
class Words:
    text: str
    look: Look = "plain"
    link: str | None = None
    source: int | None = None  # the number of the source that it cites, or is

    def __post_init__(self) -> None:
        self.text = " ".join(printable(self.text).replace("\t", " ").splitlines())
        self.text = PRIVATE_USE.sub("\ufffd", self.text)


Line = list[Words]


@dataclass
class Element:
    kind: Kind
    words: Line = field(default_factory=list)  # the text, or the caption
    note: Line = field(default_factory=list)  # sources and credit, under a figure or table
    rows: list[list[Line]] = field(default_factory=list)  # the first is the header, or the tiles' values
    numeric: list[int] = field(default_factory=list)
    figure: Figure | None = None
    direction: str = "ltr"

    @property
    def text(self) -> str:
        lines = [self.words, self.note, *(cell for row in self.rows for cell in row)]
        return "".join(words.text for line in lines for words in line)


def flow(article: Article) -> list[Element]:
    elements = [*_opening(article), *_chapters(article), *_record(article)]
    for element in elements:
        element.direction = direction(element.text, article.report.language)
        for row in element.rows if element.direction == "rtl" else []:
            for words in (cell[0] for cell in row if not starts_right_to_left(cell[0].text)):
                words.text = f"\u202a{words.text}\u202c"  # or "−63 °C" would be read out of order
    return elements


def _plain(kind: Kind, text: str) -> Element:
    return Element(kind, [Words(one_line(text))])


def _opening(article: Article) -> Iterator[Element]:
    report, label = article.report, article.label
    yield _plain("title", report.title or report.question)
    if article.shows_question:
        yield _plain("question", report.question)
    yield _plain("note", " · ".join([label("brief" if article.is_brief else "report"), *article.byline()]))
    if report.status is not Status.COMPLETE:
        yield _plain("notice", label(report.status))
    if article.is_brief and article.placed:
        yield _plain("note", label("brief_note"))
    if article.answer:
        yield _plain("heading", label("in_brief" if article.is_brief else "answer"))
    for block in article.answer:
        yield from _prose(article, block, "lead")
    if tiles := report.key_figures:
        values = [[Words(tile.value, "strong")] for tile in tiles]
        names = [[Words(tile.label), *_citations(article, tile.evidence)] for tile in tiles]
        yield Element("tiles", rows=[values, names])
    for exhibit in article.opening:
        if not isinstance(exhibit, Prose):
            yield from _block(article, exhibit)


def _chapters(article: Article) -> Iterator[Element]:
    for chapter in article.chapters:
        yield _plain("heading", chapter.title)
        for block in chapter.blocks:
            yield from _block(article, block)


def _block(article: Article, block: Block) -> Iterator[Element]:
    if isinstance(block, Prose):
        yield from _prose(article, block, "quotation" if block.quoted else "paragraph")
    else:
        yield _figure(article, block) if isinstance(block, NumberedFigure) else _table(article, block)


def _prose(article: Article, block: Prose, kind: Kind) -> Iterator[Element]:
    lines = [_run(article, run) for run in block.runs]
    if block.kind == "list":
        yield from (Element("item", line) for line in lines)
    else:
        yield Element(kind, [words for line in lines for words in (Words(" "), *line)][1:])


def _run(article: Article, run: Run) -> Line:
    text = "".join(
        "[…] " * run.skips_before(place) + one_line(claim.text) + space_after(claim.text)
        for place, claim in enumerate(run.claims)
    ).removesuffix(" ")
    line = [Words(article.label("quoted", text=text) if run.quoted else text)]
    return line + _citations(article, run.evidence) + _warnings(article, run.claims[0])


def _warnings(article: Article, claim: Claim | None) -> Line:
    if not claim:
        return []
    tags = [
        words for tag in tags_of(claim) for words in (Words("\xa0"), Words(f"({article.label(tag)})", "tag"))
    ]
    return tags + _citations(article, claim.disputed_by)


def _citations(article: Article, evidence: Sequence[Evidence]) -> Line:
    line = []
    for number, items in article.references(evidence).items():
        text = ", ".join(filter(None, [str(number), article.pages(items)])).replace(" ", "\xa0")
        link = link_to(items[0], article.sources[items[0].source], None)
        line.append(Words(f"[{text}]", "citation", link, number))
    return [Words("\xa0"), *line] if line else []


def _provenance(article: Article, evidence: Sequence[Evidence], credits: Sequence[str] = ()) -> Line:
    line: Line = []
    for items in article.references(evidence).values():
        start = "; " if line else f"{article.label('source')}: "
        line += [Words(start + article.sources[items[0].source].title), *_citations(article, items)]
    for credit in credits:
        line.append(Words(f" · {credit}" if line else credit))
    return line


def _caption(article: Article, block: NumberedFigure | NumberedTable, exhibit: Figure | ReportTable) -> Line:
    name = Words(article.label(block.kind, number=block.number), "strong")
    return [name, Words(f" {exhibit.caption}"), *_warnings(article, article.caption_claim(exhibit))]


def _figure(article: Article, block: NumberedFigure) -> Element:
    figure = block.figure
    caption = _caption(article, block, figure)
    if figure.kind == "generated":
        caption += [Words(" "), Words(f"({article.label('generated')})", "tag")]
    note = _provenance(article, article.figure_evidence(figure), article.credits(figure))
    return Element("figure", caption, note, figure=figure)


def _table(article: Article, block: NumberedTable) -> Element:
    """With one source, the note under the table cites for every cell."""
    several = len(article.references(block.evidence)) > 1

    def line(cell: Cell) -> Line:
        citations = _citations(article, cell.evidence) if several else []
        return [Words(cell.text), *citations, *_warnings(article, article.claims.get(cell.claim or ""))]

    rows = [[[Words(column)] for column in block.columns], *(list(map(line, row)) for row in block.rows)]
    caption = _caption(article, block, block.table)
    return Element("table", caption, _provenance(article, block.evidence), rows, block.numeric_columns)


def _record(article: Article) -> Iterator[Element]:
    report, label = article.report, article.label
    tally = [f"{label(key)}: {count}. {label(f'{key}_meaning')}" for key, count in article.tally().items()]
    changes = [f"{label(key)}: {count}" for key, count in article.changes().items()]
    unread = [f"{label('unread')}: {len(report.unread)}"] if report.unread else []
    lists = {
        "searched": report.searched if report.status is Status.NO_EVIDENCE else [],
        "gaps": report.gaps,
        "checks": [article.coverage()] * bool(tally) + tally + changes + unread,
    }
    for key, items in lists.items():
        if items:
            yield _plain("heading", label(key))
            yield from (_plain("item", item) for item in items)
    if article.numbers:
        yield _plain("heading", label("sources"))
    for number, source in article.numbered_sources:
        title = Words(source.title, link=web_address(source.location))
        facts = Words("".join(f" · {fact}" for fact in article.source_facts(source)), "muted")
        yield Element("source", [Words(f"[{number}]", source=number), Words(" "), title, facts])
