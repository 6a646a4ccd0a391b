"""A source, split into blocks and addressable spans."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

SOURCE_ID_LENGTH = 12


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

    @property
    def id(self) -> str:
        return f"{self.source}.{self.block}.{self.place}"


class _Block(BaseModel, frozen=True):
    headings: tuple[str, ...] = ()  # outermost first
    page: int | None = None
    anchor: str | None = None  # the nearest HTML id
    # Navigation, learning objectives, exercises, reading lists and the like: never worth quoting.
    furniture: bool = False


class Paragraph(_Block, frozen=True):
    kind: Literal["paragraph"] = "paragraph"
    text: str
    sentences: tuple[tuple[int, int], ...]  # offsets into `text`
    style: Literal["prose", "list_item", "definition", "code", "formula"] = "prose"


class Table(_Block, frozen=True):
    kind: Literal["table"] = "table"
    caption: str = ""
    columns: tuple[str, ...]  # one label a column, empty where the table has no header
    rows: tuple[tuple[str, ...], ...]  # each as long as `columns`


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

    def spans_of(self, number: int) -> list[Span]:
        """The spans of one block, in reading order; a span's `place` is its position in the list."""
        block, source = self.blocks[number], self.source.id
        if isinstance(block, Table):
            cells = (
                (text, row[0], label)
                for row in block.rows
                for text, label in zip(row, block.columns, strict=True)
            )
            return [
                Span(source, number, place, "cell", text, block.headings, block.page, row_label, column_label)
                for place, (text, row_label, column_label) in enumerate(cells)
            ]
        kind: Literal["sentence", "caption"] = "caption" if isinstance(block, Picture) else "sentence"
        return [
            Span(source, number, place, kind, block.text[start:end], block.headings, block.page)
            for place, (start, end) in enumerate(block.sentences)
        ]

    def spans(self) -> list[Span]:
        return [span for number in range(len(self.blocks)) for span in self.spans_of(number)]

    def span(self, span_id: str) -> Span:
        _, block, place = span_id.rsplit(".", 2)
        return self.spans_of(int(block))[int(place)]


class Unread(BaseModel, frozen=True):
    """A file or page that was left out, and why."""

    location: str
    cause: str
