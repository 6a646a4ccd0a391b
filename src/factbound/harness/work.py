"""What passes from one stage to the next."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from factbound.agent.shelf import Shelf
from factbound.checking import Judgement, Statement
from factbound.checking.cells import cell_claim
from factbound.checking.statements import Kind
from factbound.core.claims import Verdict
from factbound.core.documents import Span
from factbound.harness.figures import Directive, PictureFact, SimpleDirective, Visual
from factbound.harness.plan import PlannedSection
from factbound.retrieval.corpus import Passage

Form = Literal["paragraph", "heading", "item", "step", "table"]
CLOSING = ("certainty", "conclusion")  # the ids of the sections that are written last


@dataclass(frozen=True)
class Finding:
    """Spans that belong together."""

    spans: tuple[Span, ...]
    score: float = 0

    @property
    def quotation(self) -> str:
        """A cell means nothing without its labels."""
        return " ".join(
            f"{span.row_label}, {span.column_label}: {span.text};" if span.kind == "cell" else span.text
            for span in self.spans
        )


@dataclass
class Package:
    """One section's evidence, with its researcher's word to the writer."""

    id: str
    plan: PlannedSection
    findings: list[Finding] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)  # all that was retrieved
    picture_facts: list[PictureFact] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    advice: str = ""
    arguments: list[str] = field(default_factory=list)  # that the synthesis wants made here

    @property
    def spans(self) -> list[Span]:
        return list(dict.fromkeys(span for finding in self.findings for span in finding.spans))

    @property
    def retrieved(self) -> list[Span]:
        return list(dict.fromkeys([*self.spans, *(span for found in self.passages for span in found.spans)]))


@dataclass
class Synthesis:
    thesis: str = ""
    owns: dict[str, str] = field(default_factory=dict)  # by section id
    conflicts: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    follow_ups: dict[str, list[str]] = field(default_factory=dict)  # queries, by section id
    arguments: list[str] = field(default_factory=list)  # that are left to the conclusion
    lead: list[Finding] = field(default_factory=list)  # kept out of the sections, for a quoted summary


@dataclass(eq=False)
class Grid:
    """The labels of a table. The first column heads those of the rows."""

    columns: list[str]
    rows: list[str]


class Place(NamedTuple):
    grid: Grid
    row: int
    column: int


@dataclass(eq=False)
class Sentence:
    text: str
    spans: tuple[Span, ...] = ()
    kind: Kind = "fact"
    rests_on: tuple["Sentence", ...] = ()  # sentences of other sections that it was drawn from
    picture: str | None = None  # the handle of the picture that it was read from
    workings: tuple[str, ...] = ()  # the sums behind its new numbers
    emphasis: str = ""
    code: tuple[str, ...] = ()
    place: Place | None = None  # if it is a table's cell
    premises: tuple["Sentence", ...] = ()
    checked: Statement | None = None  # what `judgement` is a judgement of
    judgement: Judgement | None = None
    removed: bool = False

    @property
    def claim(self) -> str:
        """What it says. A cell says nothing without its labels."""
        if not self.place:
            return self.text
        grid, row, column = self.place
        return cell_claim(grid.rows[row], grid.columns[column], self.text)

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict if self.judgement else Verdict.UNCHECKED

    @property
    def evidence(self) -> tuple[Span, ...]:
        return tuple(self.judgement.spans) if self.judgement and self.judgement.spans else self.spans

    @property
    def quoted(self) -> bool:
        return bool(self.judgement and self.judgement.quoted)

    def become(self, other: "Sentence") -> None:
        """Change in place, so that what rests on this sentence is judged again."""
        vars(self).update(vars(other), place=self.place)


@dataclass(eq=False)
class Paragraph:
    sentences: list[Sentence]
    form: Form = "paragraph"
    grid: Grid | None = None
    directives: list[Directive | SimpleDirective] = field(default_factory=list)
    visuals: list[Visual] = field(default_factory=list)  # shown after it

    @property
    def text(self) -> str:
        return " ".join(sentence.claim for sentence in self.sentences)

    @property
    def is_prose(self) -> bool:
        return self.form not in ("heading", "table")

    @property
    def caption(self) -> Sentence | None:
        return next((each for each in self.sentences if self.grid and not each.place), None)


@dataclass(eq=False)
class Draft:
    """A section, the summary or the conclusion, on its way through the gates."""

    id: str
    title: str
    paragraphs: list[Paragraph]
    pool: list[Span] = field(default_factory=list)  # where a miscited sentence's span may be found
    heading: Sentence | None = None  # a model's wording, which stands in for `title` once it has passed
    spare_heading: str = ""  # tried next, if that fails
    remarks: list[str] = field(default_factory=list)  # the reviewer's, on a section that it accepted
    opening: Visual | None = None  # the summary's: a section's visual that its writer wants first
    shelf: Shelf | None = None  # the handles that its writer was shown

    def __iter__(self) -> Iterator[Sentence]:
        return (sentence for paragraph in self.paragraphs for sentence in paragraph.sentences)

    @property
    def name(self) -> str:
        return self.heading.text if self.heading else self.title

    @property
    def prose(self) -> list[Sentence]:
        return [each for paragraph in self.paragraphs if paragraph.is_prose for each in paragraph.sentences]

    @property
    def tables(self) -> list[Paragraph]:
        return [paragraph for paragraph in self.paragraphs if paragraph.grid and paragraph.sentences]

    @property
    def visuals(self) -> list[Visual]:
        return [visual for paragraph in self.paragraphs for visual in paragraph.visuals]

    @property
    def text(self) -> str:
        return "\n\n".join(paragraph.text for paragraph in self.paragraphs)

    def paragraph_of(self, sentence: Sentence) -> Paragraph:
        return next(paragraph for paragraph in self.paragraphs if sentence in paragraph.sentences)

    def remove(self, sentence: Sentence) -> None:
        self.paragraph_of(sentence).sentences.remove(sentence)
        sentence.removed = True


@dataclass(frozen=True)
class Edit:
    """A hook or a repair changes sentences; it never rewrites the report."""

    target: Sentence
    action: Literal["replace", "insert_after", "delete"]
    sentence: Sentence | None = None
