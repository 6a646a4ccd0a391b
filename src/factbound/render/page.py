"""report.html: one file that needs no network and works without JavaScript."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment
from markupsafe import Markup

from factbound.checking.figures.formulas import written
from factbound.checking.figures.queries import described
from factbound.core.claims import Claim, Evidence
from factbound.core.documents import Picture
from factbound.core.errors import UnreadableError, UsageError
from factbound.core.figures import Chart, ChartPoint, Figure
from factbound.core.report import Report
from factbound.reading import load_document
from factbound.render import citations
from factbound.render.article import Article
from factbound.render.blocks import HEADER, SIGNS, emphasised, number_and_unit, tags_of, together
from factbound.render.charts.canvas import measure_name, numeral, shown
from factbound.render.maths import as_mathml
from factbound.render.pictures import bitmap, drawing, figure_path
from factbound.render.source_pages import (
    CELL_SIDE,
    FIGURE_SIDE,
    Crop,
    MarkedPage,
    Strip,
    crops,
    evidence_boxes,
    picture_boxes,
    shows_withdrawn,
)
from factbound.render.templating import asset, direction, environment
from factbound.render.text import printable, space_after, split_at_names

STYLES = ("page.css", "exhibits.css", "evidence.css", "print.css")
PICTURE_BYTES = 1_650_000  # for all pictures; as base64, with the text, a page stays under 3 MB
BEACON = "sources/.here.svg"  # by which the page learns whether its sources are still beside it
PARAGRAPH_LETTERS = 460  # about five lines: a screen is read less patiently than paper
SHARP_SCALE, LEGIBLE_WIDTH = 0.72, 460  # a picture looks soft at its full size, and a small one needs it all
# A call, a name with an underscore, a long option, or a path of two steps or more.
CODE = re.compile(
    r"(?<![\w./:-])([A-Za-z_][\w.]*\(\)|(?=[\w.]*_)[A-Za-z_][\w.]*\w|--[a-z][\w-]*|~?(?:/[\w.-]*\w){2,}/?)",
    re.ASCII,
)
TAIL = re.compile(r"(?<= )(?=.{,22}$)\S+(?: \S+){1,2}$")
SHORT_PREFIX = re.compile(r"(?<![\w-])(\w-[A-Za-z]{1,10})\b")  # "X-ray" should not break at its hyphen
SYMBOL = re.compile(r"([A-Z])_([A-Z][a-z]+)")  # such as M_Sun, whose subscript Unicode cannot write


class EmbeddedImage(NamedTuple):
    address: str
    width: int
    height: int


@dataclass
class Card:
    """What opens when a sentence, a cell or a tile is selected."""

    number: int
    evidence: Sequence[Evidence]
    claim: Claim | None = None
    note: str = ""
    opened: bool = False  # something on the page leads to it
    figure: Figure | None = None  # a source's picture, whose caption it is
    cell: tuple[str, str] | None = None  # the name by which it is edited, and its text


class HtmlPage:
    """What the template needs beyond the article. Anchors are numbers, so no id in a report can break one."""

    def __init__(self, article: Article, folder: Path, viewer: str | None, alone: bool) -> None:
        self.offers_edits = bool(viewer) and article.report.is_final
        self.article, self.folder, self.viewer, self._alone = article, folder, viewer, alone
        self.claim_cards = {
            claim.id: Card(number, claim.evidence, claim)
            for number, claim in enumerate(article.claims.values(), 1)
            if claim.verdict != "framing" or self.offers_edits
        }
        self.cards = list(self.claim_cards.values())
        self._numbered = len(article.claims)
        figures = [numbered.figure for numbered in article.figures.values()]
        self._allowance = _allowance(
            [figure_path(one, folder).stat().st_size for one in figures if not (one.chart or one.diagram)]
        )

    def card(self, evidence: Sequence[Evidence], note: str = "", claim: Claim | None = None) -> Card:
        """The claim's own card where it is free, so that a premise leads to its cell."""
        evidence = evidence or (claim.evidence if claim else [])
        own = self.claim_cards.get(claim.id) if claim and claim.id not in self.article.placed else None
        if own and not own.opened and own.evidence == evidence:
            return own
        self._numbered += 1
        self.cards.append(Card(self._numbered, evidence, claim, note))
        return self.cards[-1]

    def open(self, card: Card, cell: tuple[str, str] | None = None) -> int:
        card.opened, card.cell = True, cell
        return card.number

    def editable(self, card: Card) -> tuple[str, str] | None:
        """The target and the text of an edit."""
        if (claim := card.claim) and self.article.report.is_editable(claim):
            return claim.id, claim.text
        return card.cell

    def figure_card(self, figure: Figure) -> Card | None:
        """What opens from the source line of a source's own picture."""
        if figure.source not in self.article.sources or figure.chart or figure.diagram:
            return None
        if not (self.viewer or self._stored(figure.source, "pdf")):
            return None
        place = Evidence(source=figure.source, quote="", span="", page=figure.page)
        card = self.card([place])
        card.figure = figure
        return card

    def link(
        self, source: str, evidence: Sequence[Evidence] = (), figure: Figure | None = None
    ) -> str | None:
        """Into the server's viewer, or else to the web or to the run's own copy."""
        if self.viewer:
            return f"{self.viewer}&{citations.viewer_query(source, evidence, _block_of(figure))}"
        stored = None if self._alone else self._stored(source, "pdf") or self._stored(source, "jpg")
        if stored and stored.endswith(".jpg"):
            return stored  # the picture that it was read from
        if evidence:
            return citations.link_to(evidence[0], self.article.sources[source], stored)
        return citations.web_address(self.article.sources[source].location) or stored

    def _stored(self, source: str, suffix: str) -> str | None:
        name = f"{source}.{suffix}"
        return f"sources/{name}" if source.isalnum() and name in self._stored_files else None

    @cached_property
    def _stored_files(self) -> set[str]:
        return {file.name for file in self.folder.glob("sources/*") if file.is_file()}

    @cached_property
    def crops(self) -> tuple[list[Strip], dict[object, Crop]]:
        """Of the cells and figures that cards cite in a PDF, by the card's number and the block."""
        wanted: dict[object, MarkedPage] = {}
        locations = {source.id: source.location for source in self.article.report.sources}
        read, document = cache(Path.read_bytes), cache(partial(load_document, self.folder))
        for card in sorted(self.cards, key=lambda card: not card.opened):
            shown, _ = citations.bearing_first(card.claim, card.evidence, self.article.claims)
            for found in citations.excerpts(shown):
                source, page = found.first.source, found.first.page
                if not ((found.cells or card.figure) and page and (stored := self._stored(source, "pdf"))):
                    continue
                if shows_withdrawn(page, locations.get(source, ""), self.article.report.unread):
                    continue
                with suppress(UnreadableError, UsageError, LookupError):  # the card still has the words
                    pdf, block = read(self.folder / stored), _block_of(card.figure)
                    picture = None if block is None else document(source).blocks[block]
                    if isinstance(picture, Picture) and picture.locator:
                        boxes = picture_boxes(pdf, picture.locator)
                    else:
                        boxes = evidence_boxes(pdf, page, found.items)
                    if boxes:
                        side = FIGURE_SIDE if card.figure else CELL_SIDE
                        wanted[card.number, found.first.span] = MarkedPage(
                            self.folder / stored, page, boxes, side
                        )
        return crops(wanted)

    def image(self, figure: Figure, *, narrow: bool = False) -> EmbeddedImage:
        if svg := drawing(figure, self.article.report.language, narrow=narrow):
            width, height = (
                round(float(re.findall(f' {side}="([^"]+)"', svg)[0])) for side in ("width", "height")
            )
            return EmbeddedImage(
                f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}", width, height
            )
        data, kind, width, height = bitmap(figure, self.folder, self._allowance)
        wide = self.article.report.layout.figure_width == "wide"
        scale = 1 if wide else min(1, max(SHARP_SCALE, LEGIBLE_WIDTH / width))
        address = f"data:image/{kind};base64,{b64encode(data).decode()}"
        return EmbeddedImage(address, round(width * scale), round(height * scale))

    def hover_rules(self) -> str:
        """CSS that shows a sentence's card on hover, for readers without JavaScript."""
        pairs = ",".join(f":has(#at-{card.number}:hover) #passage-{card.number}" for card in self.cards)
        return (
            f"@media (scripting:none) and (hover:hover){{body{pairs.replace(',', ',body')}{{display:block}}}}"
        )


def render_page(report: Report, folder: Path, *, viewer: str | None = None, alone: bool = False) -> str:
    """`viewer` is the address of the server's source viewer. A page that is `alone` links to no file."""
    article = Article(report, PARAGRAPH_LETTERS)
    page, templates = HtmlPage(article, folder, viewer, alone), _templates()
    values = {
        "report": report,
        "article": article,
        "page": page,
        "label": article.label,
        "direction": partial(direction, language=report.language),
    }
    body = templates.get_template("body.html").render(values)
    style = "".join(map(asset, STYLES)) + (page.hover_rules() if page.cards else "")
    script = asset("page.js")
    pictures = "data: file:" if 'href="sources/' in body else "data:"  # the script looks for BEACON
    policy = (
        f"default-src 'none'; img-src {pictures}; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    shell = templates.get_template("page.html")
    return printable(shell.render(values, body=body, style=style, script=script, policy=policy))


def shown_claims(html: str) -> dict[str, str]:
    """Each claim's text as the page shows it, by id. An id that is shown twice gets both texts."""
    from lxml import etree

    page = etree.fromstring(html.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    texts: dict[str, list[str]] = {}
    if page is not None:
        etree.strip_elements(page, "math", with_tail=False)
    for element in [] if page is None else page.iterfind(".//*[@data-claim]"):
        texts.setdefault(element.attrib["data-claim"], []).append(str(element.xpath("string()")))
    return {claim: " ".join(parts) for claim, parts in texts.items()}


def _block_of(figure: Figure | None) -> int | None:
    """The number of a figure's block in its source. Format 1 gives it only through the caption."""
    if figure and figure.block is None and figure.evidence:
        return int(figure.evidence[0].span.split(".")[-2])
    return figure.block if figure else None


def _allowance(sizes: Sequence[int]) -> int:
    """The most bytes that one picture may have: small pictures leave their share to the large."""
    left = PICTURE_BYTES
    for done, size in enumerate(sorted(sizes)):
        if size > (share := left // (len(sizes) - done)):
            return share
        left -= size
    return PICTURE_BYTES


def _sentence(claim: Claim) -> Markup:
    if claim.maths:
        return _with_maths(claim.text, claim)
    before, bold, after = emphasised(claim)
    if not bold:
        return _with_tail(before, claim.code)
    parts = _typeset(before, claim.code), _typeset(bold, claim.code), _with_tail(after, claim.code)
    return Markup("{}<strong>{}</strong>{}").format(*parts)


def _with_maths(text: str, claim: Claim) -> Markup:
    pieces = split_at_names(text, claim.maths)
    return Markup().join(_formula(one) if maths else _typeset(one, claim.code) for one, maths in pieces)


def _formula(latex: str, *, displayed: bool = False) -> Markup:
    """A formula as MathML, after its checked text, which is hidden."""
    return Markup("<span hidden>{}</span>{}").format(latex, as_mathml(latex, displayed=displayed))


def _with_tail(text: str, names: Sequence[str]) -> Markup:
    """The text as HTML, with its last words marked so that no line holds only one."""
    if not (tail := TAIL.search(text)):
        return _typeset(text, names)
    start, end = text[: tail.start()], tail[0]
    if any(text.count(name) != start.count(name) + end.count(name) for name in names):
        return _typeset(text, names)  # the tail would cut a name in two
    return Markup('{}<span class="tail">{}</span>').format(_typeset(start, names), _typeset(end, names))


def _typeset(text: str, names: Sequence[str]) -> Markup:
    """The text as HTML, with the names from programs as code."""
    pieces = split_at_names(text, names)
    return Markup().join(
        Markup("<code>{}</code>").format(one) if code else _guessed(one) for one, code in pieces
    )


def _guessed(text: str) -> Markup:
    """The text as HTML, with what looks like a name from a program as code."""
    return Markup().join(
        _name(piece) if odd % 2 else _unbroken(piece) for odd, piece in enumerate(CODE.split(text))
    )


def _unbroken(text: str) -> Markup:
    pieces, whole = enumerate(SHORT_PREFIX.split(text)), Markup('<span class="whole">{}</span>')
    return Markup().join(whole.format(piece) if odd % 2 else piece for odd, piece in pieces)


def _name(name: str) -> Markup:
    if symbol := SYMBOL.fullmatch(name):
        return Markup("{}<sub><span hidden>_</span>{}</sub>").format(*symbol.groups())
    return Markup("<code>{}</code>").format(name)


def _working(chart: Chart, point: ChartPoint) -> str:
    """How code came by a point's value, if it did."""
    if point.formula not in ("", "a"):
        return written(point.formula, [each.value.text if each.value else "…" for each in point.evidence])
    return described(chart.query) if chart.query else point.computed or ""


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def _templates() -> Environment:
    templates = environment()
    templates.filters["headline"] = lambda value: number_and_unit(value)[0]
    templates.filters["typeset"] = _sentence
    templates.filters["with_code"] = _with_maths
    templates.filters["formula"] = partial(_formula, displayed=True)
    templates.globals.update(
        excerpts=citations.excerpts,
        bearing_first=citations.bearing_first,
        number_ranges=citations.number_ranges,
        max_shown=citations.MAX_SHOWN,
        shown_location=citations.shown_location,
        web_address=citations.web_address,
        measure_name=measure_name,
        together=together,
        signs=SIGNS,
        header_row=HEADER,
        number_and_unit=number_and_unit,
        shown=shown,
        working=_working,
        space_after=space_after,
        tags_of=tags_of,
        numeral=numeral,
    )
    return templates
