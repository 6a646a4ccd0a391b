"""A report arranged for reading: numbered, grouped and cited. Every output format starts from it."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, partial

from factbound.checking.wording import shortened
from factbound.core.claims import Claim, Evidence, Verdict
from factbound.core.documents import Source, Unread
from factbound.core.figures import ChartPoint, Figure, KeyFigure, ReportTable
from factbound.core.report import GateNote, Report, StageUsage
from factbound.render.blocks import (
    MARKED,
    ArticleBlock,
    Chapter,
    ClaimGroup,
    NumberedFigure,
    NumberedTable,
    Placement,
    Prose,
)
from factbound.render.citations import NUMBER, shown_location, web_address
from factbound.render.templating import label
from factbound.render.text import reading_length, text_width

WRITING_STAGES = ("writing", "refine")
LETTERS_A_MINUTE = 1400
PARAGRAPH_LETTERS = 900
HALF_COLUMN = 350  # pixels, as text_width overestimates them
# A first sentence, which does not end at an initial or a short abbreviation.
HEADLINE = re.compile(r".{15,140}?(?:(?<![A-Z.]\w)(?<![A-Z])[.!?](?= [A-Z(])|。(?=.))")
NAMED_ID = re.compile(
    r"\b(?:claim|figure|table|section|chart|source)s?[ /](\w+(?:-\w+)*)(?:\.(?:png|jpg|svg|json))?"
    r"|\b(\w+(?:-\w+)+)"
)
CHANGES = ("repaired", "replaced", "removed")
VISUAL_STAGES = ("visuals", "image_refine")


def _titled(source: Source, language: str) -> Source:
    """The source with the title to show, without a chapter number that would look like a citation."""
    title = re.sub(r"^\d{1,2}(?:\.\d+)*\.\s+(?=\D)", "", source.title)
    title = label(language, "earlier_version", title=title) if source.superseded else title
    return source.model_copy(update={"title": title})


def _draws(point: ChartPoint, tile: KeyFigure) -> bool:
    """Whether a chart's point and a key figure have the same numbers from the same span."""
    same_place = {item.span for item in point.evidence} & {item.span for item in tile.evidence}
    return bool(same_place) and NUMBER.findall(point.shown) == NUMBER.findall(tile.value) != []


class Article:
    def __init__(self, report: Report, paragraph_letters: int = PARAGRAPH_LETTERS) -> None:
        """Longer paragraphs are broken."""
        self.report = report
        self.label = partial(label, report.language)
        self.sources = {source.id: _titled(source, report.language) for source in report.sources}
        placement = Placement(report, paragraph_letters)
        self.claims, self.placed, self.figures = placement.claims, placement.placed, placement.figures

        summary = placement.summary()
        self.answer = [block for block in summary if isinstance(block, Prose)]
        self.overview = [block for block in summary if isinstance(block, NumberedTable)]
        pictures = [block for block in summary if isinstance(block, NumberedFigure)]
        self.opening: list[ArticleBlock] = [*self.overview, *pictures]
        chapters = [Chapter(one.title, placement.section(one.id, one.parts)) for one in report.sections]
        self.chapters = [chapter for chapter in chapters if chapter.blocks]

        cited = [item.source for item in self._evidence_in_reading_order()]
        order = [source for source in dict.fromkeys([*cited, *self.sources]) if source in self.sources]
        self.numbers = {source: number for number, source in enumerate(order, 1)}

    @cached_property
    def key_figures(self) -> list[KeyFigure]:
        """Without those that the opening's chart draws.

        None where the opening's table has them all, or where one would stand alone above more data.
        """
        charts = [block.figure.chart for block in self.opening if isinstance(block, NumberedFigure)]
        points = [point for chart in charts if chart for point in chart.points]
        tiles = [tile for tile in self.report.key_figures if not any(_draws(one, tile) for one in points)]
        in_table = [NUMBER.findall(cell.text) for block in self.overview for cell in block.values.values()]
        repeated = all(NUMBER.findall(tile.value) in filter(None, in_table) for tile in tiles)
        return [] if repeated or (len(tiles) == 1 and self.opening) else tiles

    @property
    def numbered_sources(self) -> list[tuple[int, Source]]:
        return [(number, self.sources[source]) for source, number in self.numbers.items()]

    @property
    def has_short_titles(self) -> bool:
        """Whether the contents fit in two columns with no title wrapped."""
        return all(text_width(chapter.title) <= HALF_COLUMN for chapter in self.chapters)

    @property
    def is_brief(self) -> bool:
        rewritten = any(claim.edited == "itself" and not claim.quoted for claim in self.report.claims)
        return self.report.model is None and not rewritten

    @property
    def named_unread(self) -> list[Unread]:
        """The unread sources that the page may name: public ones, and the user's files that it cites."""
        cited = {source.location for source in self.report.sources}
        return [each for each in self.report.unread if each.public or each.location in cited]

    @property
    def shows_question(self) -> bool:
        title, question = (
            text.casefold().strip(" ?？؟") for text in (self.report.title, self.report.question)
        )
        return title not in ("", question)

    def byline(self) -> list[str]:
        letters = sum(reading_length(claim.text) for claim in self.placed.values())
        minutes = math.ceil(letters / LETTERS_A_MINUTE)
        # A local server may name its model by the path of the weights.
        model = re.split(r"[/\\]", self.report.model or "")[-1]
        wrote = any(self.report.usage.stages.get(stage, StageUsage()).model_calls for stage in WRITING_STAGES)
        facts = [
            self.report.created[:10],
            self.label("reading_time", count=minutes) if minutes else "",
            self.label("written_by", model=model) if model and wrote else "",
        ]
        return [fact for fact in facts if fact]

    def source_facts(self, source: Source) -> list[str]:
        facts = [
            source.transcribed and self.label("read_from_image"),
            *(each for each in (source.subject, source.period) if each.lower() not in source.title.lower()),
            source.publisher != source.subject and source.publisher,
            self.label("undated") if source.undated else "",
            source.published and self.label("published", date=source.published[:10]),
            shown_location(source),
            web_address(source.location) and self.label("retrieved", date=source.retrieved[:10]),
        ]
        return [fact for fact in facts if fact]

    def place(self, claim: Claim) -> ClaimGroup:
        self.placed[claim.id] = claim
        return ClaimGroup([claim])

    def references(self, evidence: Iterable[Evidence]) -> dict[int, list[Evidence]]:
        """The evidence under its sources' numbers, in their order."""
        grouped: dict[int, list[Evidence]] = {}
        for item in evidence:
            if item.source in self.numbers:
                grouped.setdefault(self.numbers[item.source], []).append(item)
        return dict(sorted(grouped.items()))

    def pages(self, evidence: Iterable[Evidence]) -> str:
        pages = sorted({item.page for item in evidence if item.page})
        return self.label("page", number=", ".join(map(str, pages))) if pages else ""

    def figure_evidence(self, figure: Figure) -> list[Evidence]:
        points = figure.chart.points if figure.chart else []
        evidence = figure.evidence + [item for point in points for item in point.evidence]
        evidence += ClaimGroup(self.link_claims(figure)).evidence
        if figure.source and all(item.source != figure.source for item in evidence):
            evidence.append(Evidence(source=figure.source, quote="", span="", page=figure.page))
        return evidence

    def credits(self, figure: Figure) -> list[str]:
        facts = {"credit": figure.credit, "licence": figure.licence}
        named = [f"{self.label(key)}: {fact}" for key, fact in facts.items() if fact]
        return named + [self.label("cropped")] * figure.cropped

    def caption_claim(self, exhibit: Figure | ReportTable) -> Claim | None:
        """The caption's claim, with the first of several sentences emphasised."""
        claim = self.claims.get(f"{exhibit.id}-caption")
        if claim and not claim.emphasis and (headline := HEADLINE.match(claim.text)):
            return claim.model_copy(update={"emphasis": headline[0]})
        return claim

    def is_read_from(self, figure: Figure) -> bool:
        return any(claim.figure == figure.id for claim in self.claims.values())

    def link_claims(self, figure: Figure) -> list[Claim]:
        ids = dict.fromkeys(edge.claim for edge in figure.diagram.edges) if figure.diagram else {}
        return [self.claims[claim] for claim in ids if claim in self.claims]

    @cached_property
    def tally(self) -> dict[str, int]:
        """How many statements are of each kind, by the key of its label."""
        counts = Counter(map(self.standing, self.claims.values()))
        return {key: counts[key] for key in ("supported", "quotation", *MARKED) if counts[key]}

    def coverage(self) -> str:
        total = sum(self.tally.values())
        return self.label("checked", checked=total - self.tally.get("unchecked", 0), total=total)

    def meaning(self, standing: str) -> str:
        return f"{self.label(standing)}: {self.label(f'{standing}_meaning')}"

    def notes(self) -> dict[str, list[GateNote]]:
        """What the gates did, by the key of its label. Only a change to a statement counts as a change."""
        groups: dict[str, list[GateNote]] = {key: [] for key in (*CHANGES, "left_out", "rejected", "skipped")}
        for note in self.report.checks:
            key = {"quoted": "replaced", "unreviewed": "skipped"}.get(note.action, note.action)
            if key == "removed" and note.stage in VISUAL_STAGES:
                key = "left_out"
            if key in groups:
                groups[key].append(note)
        return {key: notes for key, notes in groups.items() if notes}

    def in_plain_words(self, text: str) -> str:
        """The text with the name that a reader knows in place of each id."""
        names = {name: f"“{shortened(claim.text, 60)}”" for name, claim in self.claims.items()}
        names |= {
            each.id: f"“{shortened(each.caption or ', '.join(each.columns), 60)}”"
            for each in self.report.tables
        }
        names |= {name: self.label("figure", number=each.number) for name, each in self.figures.items()}
        names |= {each.id: f"“{each.title}”" for each in self.report.sections}
        names |= {name: f"“{source.title}”" for name, source in self.sources.items()}
        return NAMED_ID.sub(lambda found: names.get(found[1] or found[2], found[0]), text)

    def changes(self) -> dict[str, int]:
        return {key: len(notes) for key, notes in self.notes().items() if key in CHANGES}

    @staticmethod
    def standing(claim: Claim) -> str:
        return "quotation" if claim.quoted and claim.verdict is Verdict.SUPPORTED else claim.verdict.value

    def _evidence_in_reading_order(self) -> list[Evidence]:
        evidence = [item for block in self.answer for item in block.evidence]
        evidence += [item for tile in self.key_figures for item in tile.evidence]
        for block in [*self.opening, *(block for chapter in self.chapters for block in chapter.blocks)]:
            evidence += (
                self.figure_evidence(block.figure) if isinstance(block, NumberedFigure) else block.evidence
            )
        return evidence
