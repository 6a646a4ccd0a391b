"""A draft: typed blocks of sentences, each with its evidence and its judgement."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from factbound.checking import Judgement, Statement
from factbound.checking.statements import Kind, cell_claim
from factbound.core.claims import Claim, Verdict
from factbound.core.documents import Span
from factbound.core.figures import Cell, KeyFigure, ReportTable
from factbound.harness.figures import Directive, SimpleDirective, Visual

LEAST_FILLED = 0.6  # of a table's cells

Form = Literal["paragraph", "heading", "item", "step", "table", "code", "maths"]
CLOSING = ("certainty", "conclusion")  # the ids of closing sections; the first is only in older runs


@dataclass(eq=False)
class TableLabels:
    """The labels of a table. The first column heads those of the rows."""

    columns: list[str]
    rows: list[str]


class CellPosition(NamedTuple):
    labels: TableLabels
    row: int
    column: int


@dataclass(eq=False)
class Sentence:
    text: str
    spans: tuple[Span, ...] = ()
    kind: Kind = "fact"
    rests_on: tuple["Sentence", ...] = ()  # sentences of other sections that it was drawn from
    workings: tuple[str, ...] = ()  # the sums behind its new numbers
    emphasis: str = ""
    code: tuple[str, ...] = ()
    maths: tuple[str, ...] = ()
    notation: str = ""  # "code" or "maths", if all of it is that
    picture: str | None = None  # the handle of the picture that it was read from
    place: CellPosition | None = None  # if it is a table's cell
    premises: tuple["Sentence", ...] = ()
    checked: Statement | None = None  # what `judgement` is a judgement of
    judgement: Judgement | None = None
    removed: bool = False

    @property
    def claim(self) -> str:
        """What it says. A cell says nothing without its labels."""
        if not self.place:
            return self.text
        labels, row, column = self.place
        return cell_claim(labels.rows[row], labels.columns[column], self.text)

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict if self.judgement else Verdict.UNCHECKED

    @property
    def evidence(self) -> tuple[Span, ...]:
        return tuple(self.judgement.spans) if self.judgement and self.judgement.spans else self.spans

    @property
    def reason(self) -> str:
        return self.judgement.reason if self.judgement else ""

    @property
    def correction(self) -> str:
        return self.judgement.correction if self.judgement and not self.notation else ""

    @property
    def quoted(self) -> bool:
        return bool(self.judgement and self.judgement.quoted)

    def become(self, other: "Sentence") -> None:
        """Change in place, so that what rests on this sentence is judged again."""
        vars(self).update(vars(other), place=self.place)


@dataclass(eq=False)
class DraftBlock:
    sentences: list[Sentence]
    form: Form = "paragraph"
    labels: TableLabels | None = None
    directives: list[Directive | SimpleDirective] = field(default_factory=list)
    visuals: list[Visual] = field(default_factory=list)  # shown after it

    @property
    def text(self) -> str:
        return " ".join(sentence.claim for sentence in self.sentences)

    @property
    def is_prose(self) -> bool:
        return self.form in ("paragraph", "item", "step")

    @property
    def caption(self) -> Sentence | None:
        return next((each for each in self.sentences if self.labels and not each.place), None)


@dataclass(eq=False)
class Draft:
    """A section, the summary or the conclusion, on its way through the gates."""

    id: str
    title: str
    blocks: list[DraftBlock]
    pool: list[Span] = field(default_factory=list)  # where a miscited sentence's span may be found
    heading: Sentence | None = None  # a model's wording, which stands in for `title` once it has passed
    spare_heading: str = ""  # tried next, if that fails
    opening: Visual | None = None  # the summary's: a section's visual that its writer wants first

    def __iter__(self) -> Iterator[Sentence]:
        return (sentence for block in self.blocks for sentence in block.sentences)

    @property
    def name(self) -> str:
        return self.heading.text if self.heading else self.title

    @property
    def prose(self) -> list[Sentence]:
        return [each for block in self.blocks if block.is_prose for each in block.sentences]

    @property
    def has_claims(self) -> bool:
        return any(sentence.evidence or sentence.premises for sentence in self.prose)

    @property
    def tables(self) -> list[DraftBlock]:
        return [block for block in self.blocks if block.labels and block.sentences]

    @property
    def visuals(self) -> list[Visual]:
        return [visual for block in self.blocks for visual in block.visuals]

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.blocks)

    def block_of(self, sentence: Sentence) -> DraftBlock:
        return next(block for block in self.blocks if sentence in block.sentences)

    def remove(self, sentence: Sentence) -> None:
        self.block_of(sentence).sentences.remove(sentence)
        sentence.removed = True


@dataclass
class SummaryDrafts:
    """What is written last, from the checked sections."""

    summary: Draft  # its title is the report's
    closing: list[Draft] = field(default_factory=list)
    key_figures: list[KeyFigure] = field(default_factory=list)


@dataclass(frozen=True)
class Edit:
    """A hook or a repair changes sentences; it never rewrites the report."""

    target: Sentence
    action: Literal["replace", "insert_after", "delete"]
    sentence: Sentence | None = None


def is_too_thin(table: DraftBlock) -> bool:
    """Empty rows and columns are left out, and don't count."""
    rows, columns = _filled(table)
    cells = sum(bool(sentence.place) for sentence in table.sentences)
    return len(rows) < 2 or cells < LEAST_FILLED * len(rows) * len(columns)


def claim_ids(draft: Draft, table: DraftBlock) -> dict[Sentence, str]:
    name = _table_id(draft, table)
    return {
        each: f"{name}-r{each.place.row + 1}c{each.place.column}" if each.place else f"{name}-caption"
        for each in table.sentences
    }


def as_table(draft: Draft, table: DraftBlock, claims: Mapping[Sentence, Claim]) -> ReportTable:
    assert table.labels
    rows, columns = _filled(table)
    cells = {
        each.place[1:]: Cell(text=each.text, evidence=claims[each].evidence, claim=claims[each].id)
        for each in table.sentences
        if each.place
    }
    return ReportTable(
        id=_table_id(draft, table),
        section=draft.id,
        caption=table.caption.text if table.caption else "",
        columns=[table.labels.columns[column] for column in (0, *columns)],
        rows=[
            [
                Cell(text=table.labels.rows[row]),
                *(cells.get((row, column), Cell(text="")) for column in columns),
            ]
            for row in rows
        ],
    )


def _table_id(draft: Draft, table: DraftBlock) -> str:
    return f"{draft.id}-t{draft.tables.index(table) + 1}"


def _filled(table: DraftBlock) -> tuple[list[int], list[int]]:
    places = [sentence.place for sentence in table.sentences if sentence.place]
    return sorted({place.row for place in places}), sorted({place.column for place in places})
