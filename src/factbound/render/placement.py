"""The parts of a report turned into blocks, with each claim, figure and table in one place only."""

from collections.abc import Sequence
from itertools import groupby

from factbound.core.claims import Claim
from factbound.core.report import SUMMARY, Part, Report
from factbound.render.blocks import LISTED, Block, NumberedFigure, Prose, paragraphs, runs
from factbound.render.tables import NumberedTable

LISTED_ANSWER = 4  # sentences


class Placement:
    def __init__(self, report: Report, paragraph_letters: int) -> None:
        self._report, self._letters = report, paragraph_letters
        self.claims = {claim.id: claim for claim in report.claims if not claim.verdict.refused}
        self.figures: dict[str, NumberedFigure] = {}
        self.tables: dict[str, NumberedTable] = {}
        self.placed: dict[str, Claim] = {}

    def summary(self) -> list[Block]:
        parts = [part for section in self._report.sections if section.id == SUMMARY for part in section.parts]
        taken = {name for part in parts for name in part.ids}
        taken |= {f"{figure.id}-caption" for figure in self._report.figures}
        answer = [claim for claim in self._report.summary if claim.id not in taken]
        return self.section(SUMMARY, [*parts, *_answer_parts(answer)])

    def section(self, section: str, parts: Sequence[Part]) -> list[Block]:
        blocks: list[Block] = []
        for _, group in groupby(parts, lambda part: part.kind if part.kind in LISTED else object()):
            found = [block for part in group for block in self._part(part)]
            # The picture that a sentence was read from follows its paragraph, or its whole list.
            claims = [claim for block in found if isinstance(block, Prose) for claim in block.claims]
            blocks += found + self._figures([claim.figure for claim in claims if claim.figure])
        # A figure or table that no part places still belongs to its section.
        blocks += self._figures([one.id for one in self._report.figures if one.section == section])
        return blocks + self._tables([one.id for one in self._report.tables if one.section == section])

    def _part(self, part: Part) -> Sequence[Block]:
        match part.kind:
            case "figure":
                return self._figures(part.ids)
            case "table":
                return self._tables(part.ids)
        claims = [self.claims[one] for one in dict.fromkeys(part.ids) if one in self.claims]
        if not (claims := [claim for claim in claims if claim.id not in self.placed]):
            return []
        self.placed |= {claim.id: claim for claim in claims}
        if part.kind in ("heading", "item", "step"):
            return [Prose(part.kind, runs(claims))]
        return paragraphs(claims, self._report.layout.sentences_per_paragraph, self._letters)

    def _figures(self, ids: Sequence[str]) -> list[Block]:
        blocks: list[Block] = []
        for figure in self._report.figures:
            if figure.id in ids and figure.id not in self.figures:
                self.figures[figure.id] = NumberedFigure(len(self.figures) + 1, figure)
                blocks.append(self.figures[figure.id])
        return blocks

    def _tables(self, ids: Sequence[str]) -> list[Block]:
        blocks: list[Block] = []
        for table in self._report.tables:
            if table.id in ids and table.id not in self.tables and table.rows:
                number = 1 + sum(bool(earlier.number) for earlier in self.tables.values())
                self.tables[table.id] = NumberedTable(number if table.caption else None, table, self.claims)
                blocks.append(self.tables[table.id])
        return blocks


def _answer_parts(answer: Sequence[Claim]) -> list[Part]:
    """A written answer is one sentence and then its reasons, which are easier to take in as a list."""
    ids = [claim.id for claim in answer]
    if all(claim.quoted for claim in answer):
        return [Part(kind="paragraph", ids=ids)]
    if len(ids) < LISTED_ANSWER:
        return [Part(kind="paragraph", ids=ids[:1]), Part(kind="paragraph", ids=ids[1:])]
    led_in = {claim.id for claim in answer[1:] if claim.emphasis and claim.text.startswith(claim.emphasis)}
    parts = [Part(kind="paragraph", ids=ids[:1])]
    for name in ids[1:]:
        if len(led_in) < 2 or name in led_in:
            parts.append(Part(kind="item", ids=[]))
        parts[-1].ids.append(name)
    return parts
