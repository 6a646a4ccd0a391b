"""A source, split into blocks and addressable spans."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from factbound.core.values import ColumnMeaning, RowMeaning, Value, value_of

SOURCE_ID_LENGTH = 12

# Left, top, right and bottom, as fractions of the page as it is shown, from its top left corner.
Box = tuple[float, float, float, float]


class Source(BaseModel, frozen=True):
    """A file or page. Its id is the start of the SHA-256 of its bytes."""

    id: str
    title: str
    location: str  # a URL, or a path relative to the folder that the user named
    sha256: str
    retrieved: str  # ISO 8601
    published: str | None = None
    publisher: str | None = None
    language: str = "en"
    media_type: str = "text/plain"
    undated: bool = False  # it passed a filter on dates only because it states none
    subject: str = ""  # whom it is by or about, and so who "we" and "the Company" are
    period: str = ""  # the time that it covers: "fiscal year ended August 29, 2021"
    superseded: bool = False  # in a report: its file has since been found to hold something else
    transcribed: bool = False  # its text is what a vision model read from a picture in the source

    @property
    def identity(self) -> str:
        """The title, with the subject and the period or date where the title doesn't give them."""
        more = (self.subject, self.period or (self.published or "")[:10])
        return ", ".join([self.title, *(each for each in more if each.lower() not in self.title.lower())])

    @property
    def name(self) -> str:
        """The identity as it is shown to people and models, with a file's name beside it."""
        is_file = self.location and "://" not in self.location and self.location != self.title
        return f"{self.identity} ({self.location})" if is_file else self.identity


class Span(NamedTuple):
    """The unit of evidence: a sentence, a table cell or a sentence of a caption, in the source's words."""

    source: str
    block: int
    place: int  # the sentence's number in its block, or the cell's, counted row by row
    kind: Literal["sentence", "cell", "caption"]
    text: str
    headings: tuple[str, ...] = ()
    page: int | None = None
    row_label: str = ""
    column_label: str = ""
    lead_in: str = ""  # what introduces a list item, or a table's caption
    row_group: str = ""  # the label above a group of rows: "Current assets"
    value: Value | None = None  # of a cell that holds one number
    boxes: tuple[Box, ...] = ()  # on `page`

    @property
    def id(self) -> str:
        return f"{self.source}.{self.block}.{self.place}"

    @property
    def shown(self) -> str:
        """The text, or a number's value in words: "-$35 million" for "(35)"."""
        return self.value.text if self.value else self.text

    @property
    def labels(self) -> str:
        """A cell's row group, row and column, and its period where these don't name it."""
        row = "" if self.row_label == self.text else self.row_label
        named = ", ".join(filter(None, (self.row_group, row, self.column_label)))
        period = self.value.period if self.value else ""
        return named if period in named else ", ".join(filter(None, (named, period)))

    @property
    def meaning(self) -> str:
        """The span as it reads alone: a list item after its lead-in, a cell after its caption and labels."""
        stated = f"{labels}: {self.shown}" if (labels := self.labels) else self.shown
        if not self.lead_in:
            return stated
        return f"{self.lead_in}{'' if self.lead_in[-1] in '.:!?。：' else ':'} {stated}"


class _Block(BaseModel, frozen=True):
    headings: tuple[str, ...] = ()  # outermost first
    page: int | None = None
    anchor: str | None = None  # the nearest HTML id
    # Navigation, learning objectives, exercises, reading lists and the like: never worth quoting.
    furniture: bool = False
    boxes: tuple[tuple[Box, ...], ...] = ()  # of each span, in a PDF

    def boxes_of(self, place: int) -> tuple[Box, ...]:
        return self.boxes[place] if place < len(self.boxes) else ()


class Paragraph(_Block, frozen=True):
    kind: Literal["paragraph"] = "paragraph"
    text: str
    sentences: tuple[tuple[int, int], ...]  # offsets into `text`
    style: Literal["prose", "list_item", "definition", "code", "formula"] = "prose"
    lead_in: str = ""  # of a list item: the sentence, and the outer items, that introduce it


class Table(_Block, frozen=True):
    kind: Literal["table"] = "table"
    caption: str = ""  # without its label
    label: str = ""  # such as "Table 3"
    columns: tuple[str, ...]  # one label a column, empty where the table has no header
    rows: tuple[tuple[str, ...], ...]  # each as long as `columns`
    # How to read the numbers. Rows share their meanings, so that a long sheet stores few.
    column_meanings: tuple[ColumnMeaning, ...] = ()
    row_meanings: tuple[RowMeaning, ...] = (RowMeaning(),)
    row_kinds: tuple[int, ...] = ()  # each row's place in `row_meanings`; empty if there is only one
    grouped_by_column: bool = False  # the first column repeats a group, and the second names the row

    def meaning_of(self, row: int) -> RowMeaning:
        return self.row_meanings[self.row_kinds[row] if self.row_kinds else 0]

    def values_of(self, row: int) -> list[Value | None]:
        """The value of each cell of a row that holds one number."""
        if not self.column_meanings:
            return [None] * len(self.columns)
        cells, meaning = list(zip(self.rows[row], self.column_meanings, strict=True)), self.meaning_of(row)
        period = " ".join([text for text, column in cells if column.holds == "periods" and text])
        return [value_of(text, column, meaning, period) for text, column in cells]


class Picture(_Block, frozen=True):
    """A figure in a source. Its bytes are loaded only when they are needed."""

    kind: Literal["picture"] = "picture"
    text: str = ""  # the caption, without its label
    sentences: tuple[tuple[int, int], ...] = ()
    label: str = ""  # such as "Figure 3"
    alt: str = ""
    credit: str = ""
    licence: str = ""
    location: str | None = None  # a URL, or a path relative to the folder that the user named
    locator: str | None = None  # how the reader finds a picture that lies inside the source


Block = Annotated[Paragraph | Table | Picture, Field(discriminator="kind")]


class Document(BaseModel, frozen=True):
    source: Source
    blocks: tuple[Block, ...]
    skipped: tuple[str, ...] = ()  # parts that could not be read, each with its cause
    shows: tuple[str, ...] = ()  # the location of every local picture file that it uses, icons too

    def spans_of(self, number: int) -> list[Span]:
        """The spans of one block, in reading order; a span's `place` is its position in the list."""
        block, source = self.blocks[number], self.source.id
        if isinstance(block, Table):
            return [span for row in range(len(block.rows)) for span in self.row_spans(number, row)]
        kind: Literal["sentence", "caption"] = "caption" if isinstance(block, Picture) else "sentence"
        lead_in = block.lead_in if isinstance(block, Paragraph) else ""
        return [
            Span(
                source,
                number,
                place,
                kind,
                block.text[start:end],
                block.headings,
                block.page,
                lead_in=lead_in,
                boxes=block.boxes_of(place),
            )
            for place, (start, end) in enumerate(block.sentences)
        ]

    def row_spans(self, number: int, row: int) -> list[Span]:
        """The cells of one row of a table, at a cost that does not grow with the table."""
        table, source = self.blocks[number], self.source.id
        assert isinstance(table, Table)
        cells, first = table.rows[row], row * len(table.columns)
        name, group, values = cells[0], table.meaning_of(row).group, table.values_of(row)
        if table.grouped_by_column and cells[1]:
            name, group = cells[1], ": ".join(filter(None, (group, name)))
        return [
            Span(
                source,
                number,
                place,
                "cell",
                text,
                table.headings,
                table.page,
                name,
                label,
                table.caption,
                group,
                value,
                table.boxes_of(place),
            )
            for place, (text, label, value) in enumerate(
                zip(cells, table.columns, values, strict=True), first
            )
        ]

    def spans(self) -> list[Span]:
        return [span for number in range(len(self.blocks)) for span in self.spans_of(number)]

    def span(self, span_id: str) -> Span:
        _, block, place = span_id.rsplit(".", 2)
        found = self.blocks[int(block)]
        if isinstance(found, Table):
            row, column = divmod(int(place), len(found.columns))
            return self.row_spans(int(block), row)[column]
        return self.spans_of(int(block))[int(place)]


class TableExcerpt(BaseModel):
    """Rows of a table, for showing."""

    caption: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]


def grid_of(spans: Sequence[Span], document: Document) -> TableExcerpt | None:
    """The rows that a passage's cells are in. None for any other passage."""
    table = document.blocks[spans[0].block] if spans else None
    if not isinstance(table, Table):
        return None
    rows = dict.fromkeys(span.place // len(table.columns) for span in spans if span.block == spans[0].block)
    return TableExcerpt(caption=table.caption, columns=table.columns, rows=[table.rows[row] for row in rows])


class Unread(BaseModel, frozen=True):
    """A file or page that was left out, and why."""

    location: str
    cause: str
    public: bool = False  # a report's readers are shown its name; of a user's file, they get only a count
