"""An article as a flat run of plain elements, which Markdown, PDF and Word each set in their own way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from factbound.core.claims import Claim, Evidence
from factbound.core.figures import Figure, ReportTable
from factbound.core.report import Status
from factbound.render.article import Article
from factbound.render.blocks import (
    HEADER,
    SIGNS,
    ArticleBlock,
    ClaimGroup,
    NumberedFigure,
    NumberedTable,
    Prose,
    emphasised,
    tags_of,
    together,
)
from factbound.render.citations import link_to, web_address
from factbound.render.templating import direction
from factbound.render.text import one_line, printable, space_after, split_at_names, starts_right_to_left

# Text taken from a PDF may hold these. They mean something only in that file's own font.
PRIVATE_USE = re.compile("[\ue000-\uf8ff]")

InlineStyle = Literal["plain", "bold", "strong", "muted", "citation", "tag", "sign", "maths"]
ElementKind = Literal[
    "title", "question", "note", "notice", "heading", "subheading", "lead", "paragraph", "quotation",
    "item", "step", "code", "maths", "tiles", "figure", "table", "source",
]  # fmt: skip


@dataclass
class Inline:
    text: str
    look: InlineStyle = "plain"
    link: str | None = None
    source: int | None = None  # the number of the source that it cites, or is
    code: Sequence[str] = ()  # names in the text to show as code

    def __post_init__(self) -> None:
        self.text = " ".join(printable(self.text).replace("\t", " ").splitlines())
        self.text = PRIVATE_USE.sub("\ufffd", self.text)


Inlines = list[Inline]


@dataclass
class Element:
    kind: ElementKind
    words: Inlines = field(default_factory=list)  # the text, or the caption
    note: Inlines = field(default_factory=list)  # sources and credit, under a figure or table
    rows: list[list[Inlines]] = field(default_factory=list)  # the first is the header, or the tiles' values
    numeric: list[int] = field(default_factory=list)
    figure: Figure | None = None
    direction: str = "ltr"
    number: int = 0  # of a step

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


def _plain(kind: ElementKind, text: str) -> Element:
    return Element(kind, [Inline(one_line(text))])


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
    if keys := [_key(article, standing) for standing in SIGNS if standing in article.tally]:
        yield _plain("note", " ".join(keys))
    if article.answer:
        yield _plain("heading", label("in_brief" if article.is_brief else "answer"))
    yield from _answer(article)
    if tiles := article.key_figures:
        values = [[Inline(tile.value, "strong")] for tile in tiles]
        names = [[Inline(tile.label), *_citations(article, tile.evidence)] for tile in tiles]
        yield Element("tiles", rows=[values, names])
    yield from _blocks(article, article.opening)


def _answer(article: Article) -> list[Element]:
    """The answer's elements. A first sentence that stands alone above its reasons is bold."""
    elements = list(_blocks(article, article.answer, lead=True))
    if len(elements) > 1 and elements[0].kind == "lead":
        first, *others = article.answer[0].claims
        if not (others or first.quoted or first.emphasis):
            elements[0].words[0].look = "bold"
    return elements


def _chapters(article: Article) -> Iterator[Element]:
    for chapter in article.chapters:
        yield _plain("heading", chapter.title)
        yield from _blocks(article, chapter.blocks)


def _blocks(article: Article, blocks: Sequence[ArticleBlock], *, lead: bool = False) -> Iterator[Element]:
    for group in together(blocks):
        for number, block in enumerate(group, 1):
            if isinstance(block, NumberedFigure):
                yield _figure(article, block)
            elif isinstance(block, NumberedTable):
                yield _table(article, block)
            elif block.kind == "code":
                code = [Inline(line.expandtabs(4)) for line in block.claims[0].text.splitlines()]
                yield Element(
                    "code", code, [*_provenance(article, block.evidence), *_marks(article, block.claims)]
                )
            elif block.kind == "maths":
                marks = [*_citations(article, block.evidence), *_marks(article, block.claims)]
                yield Element("maths", [Inline(block.claims[0].text, "maths"), *marks])
            else:
                lines = [_run(article, run, cited=block.kind != "heading") for run in block.runs]
                spaced = [words for line in lines for words in (Inline(" "), *line)][1:]
                yield Element(_kind(block, lead), spaced, number=number)


def _kind(block: Prose, lead: bool) -> ElementKind:
    if block.kind == "paragraph":
        return "lead" if lead else "quotation" if block.quoted else "paragraph"
    return "subheading" if block.kind == "heading" else block.kind


def _run(article: Article, run: ClaimGroup, *, cited: bool) -> Inlines:
    opening, closing = article.label("quoted", text="|").split("|") if run.quoted else ("", "")
    line = []
    for place, claim in enumerate(run.claims):
        before, bold, after = emphasised(claim.model_copy(update={"text": one_line(claim.text)}))
        plain = ("[…] " * run.skips_before(place) if place else opening) + before
        if bold:
            line += [*_with_maths(plain, claim), Inline(bold, "bold", code=claim.code)]
            plain = after
        plain += closing if claim is run.claims[-1] else space_after(claim.text)
        line += _with_maths(plain, claim)
    return line + _citations(article, run.evidence if cited else []) + _marks(article, run.claims)


def _with_maths(text: str, claim: Claim) -> Inlines:
    pieces = split_at_names(text, claim.maths) or [(text, False)]
    return [Inline(one, "maths") if maths else Inline(one, code=claim.code) for one, maths in pieces]


def _marks(article: Article, claims: Sequence[Claim], *, in_table: bool = False) -> Inlines:
    """The tags and signs after claims that share them. A table places its own signs of analysis."""
    line = []
    for tag in tags_of(claims[0]) if claims else []:
        if tag not in SIGNS:
            line += [Inline("\xa0"), Inline(f"({article.label(tag)})", "tag")]
        elif not (in_table and tag == "analysis"):
            line.append(Inline(SIGNS[tag], "sign"))
    return line + _citations(article, [item for claim in claims for item in claim.disputed_by])


def _key(article: Article, standing: str) -> str:
    return f"{SIGNS[standing]} {article.meaning(standing)}"


def _citations(article: Article, evidence: Sequence[Evidence]) -> Inlines:
    line = []
    for number, items in article.references(evidence).items():
        text = ", ".join(filter(None, [str(number), article.pages(items)])).replace(" ", "\xa0")
        link = link_to(items[0], article.sources[items[0].source], None)
        line.append(Inline(f"[{text}]", "citation", link, number))
    return [Inline("\xa0"), *line] if line else []


def _provenance(article: Article, evidence: Sequence[Evidence], credits: Sequence[str] = ()) -> Inlines:
    line: Inlines = []
    for items in article.references(evidence).values():
        start = "; " if line else f"{article.label('source')}: "
        line += [Inline(start + article.sources[items[0].source].title), *_citations(article, items)]
    for credit in credits:
        line.append(Inline(f" · {credit}" if line else credit))
    return line


def _caption(
    article: Article, block: NumberedFigure | NumberedTable, exhibit: Figure | ReportTable
) -> Inlines:
    if not block.number:
        return []
    name, claim = article.label(block.kind, number=block.number), article.caption_claim(exhibit)
    caption = Inline(f" {exhibit.caption}", code=claim.code if claim else ())
    return [Inline(name, "strong"), caption, *_marks(article, [claim] if claim else [])]


def _figure(article: Article, block: NumberedFigure) -> Element:
    figure = block.figure
    caption = _caption(article, block, figure)
    if figure.kind == "generated":
        caption += [Inline(" "), Inline(f"({article.label('generated')})", "tag")]
    note = _provenance(article, article.figure_evidence(figure), article.credits(figure))
    return Element("figure", caption, note, figure=figure)


def _table(article: Article, block: NumberedTable) -> Element:
    """A table's element. A single source is cited in its note, and a row's shared ones at its name."""
    several = len(article.references(block.evidence)) > 1
    rows = [[[Inline(column)] for column in block.columns]]
    for cells in block.rows:
        evidence = [item for cell in cells for item in cell.evidence]
        sources = {tuple(article.references(cell.evidence)) for cell in cells if cell.evidence}
        shared = bool(cells[0].text) and len(sources) == 1
        cited = [evidence] + [[]] * len(cells[1:]) if shared else [cell.evidence for cell in cells]
        rows.append([])
        for column, (cell, own) in enumerate(zip(cells, cited, strict=True)):
            claims = [article.claims[cell.claim]] if cell.claim and cell.claim in article.claims else []
            citations = _citations(article, own if several else [])
            words = _with_maths(cell.text, claims[0]) if claims else [Inline(cell.text)]
            rows[-1].append([*words, *citations, *_marks(article, claims, in_table=column > 0)])
    for row, column in block.analysis_marks:
        rows[row - HEADER][column].insert(1, Inline(SIGNS["analysis"], "sign"))
    note = [] if several else _provenance(article, block.evidence)
    if block.is_analysis:
        note.append(Inline(" · " * bool(note) + _key(article, "analysis")))
    return Element("table", _caption(article, block, block.table), note, rows, block.numeric_columns)


def _record(article: Article) -> Iterator[Element]:
    report, label = article.report, article.label
    tally = [f"{label(key)}: {count}. {label(f'{key}_meaning')}" for key, count in article.tally.items()]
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
        title = Inline(source.title, link=web_address(source.location))
        facts = Inline("".join(f" · {fact}" for fact in article.source_facts(source)), "muted")
        yield Element("source", [Inline(f"[{number}]", source=number), Inline(" "), title, facts])
