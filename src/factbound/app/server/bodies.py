"""What requests send and get. None has a field for an address or a key."""

from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field, field_validator, model_validator
from pydantic_core import PydanticSerializationError

from factbound.api.follow_up import LONGEST_TOPIC
from factbound.api.requests import MAX_QUESTION_CHARACTERS
from factbound.checking.results import Verification
from factbound.core.claims import Claim
from factbound.core.documents import Box, Source, TableExcerpt, Unread
from factbound.core.report import Status
from factbound.core.settings import Depth
from factbound.harness.plan import Plan

State = Literal["queued", "running", "review", "finished", "failed", "cancelled", "interrupted"]


class Body(BaseModel, extra="forbid"):
    @model_validator(mode="after")
    def _is_text(self) -> Self:
        try:
            self.model_dump_json()
        except PydanticSerializationError:
            raise ValueError("it holds half of a surrogate pair") from None
        return self


class SourceChoices(Body):
    """With no source chosen: the server's folders and library or, if it has neither, the web."""

    docs: list[str] = Field([], max_length=1000, description="The server's folders, or paths within them")
    uploads: list[str] = Field([], max_length=100, description="Uploads of documents")
    library: bool = False
    web: bool = False
    model: str | None = Field(None, description='One that the server offers, or "" for none')


class QuestionBody(SourceChoices):
    question: str = Field(min_length=1, max_length=MAX_QUESTION_CHARACTERS)
    images: list[str] = Field([], max_length=16, description="Uploads of pictures that it is about")


class AskBody(QuestionBody):
    run: str | None = Field(None, description="Answer from this finished run's sources")


class ExtractBody(SourceChoices):
    columns: list[str] = Field(min_length=1, max_length=100, description="Measures, questions or formulas")
    rows: list[str] = Field([], max_length=1000, description="Things; by default, each document")


class Approval(Body):
    plan: Plan | None = None

    @field_validator("plan")
    @classmethod
    def _has_sections(cls, plan: Plan | None) -> Plan | None:
        if plan and not plan.sections:
            raise ValueError("it has no sections")
        return plan


class Order(QuestionBody, Approval):
    depth: Depth | None = None
    words: int | None = Field(None, description="About how long the report should be")
    instructions: str | None = Field(None, description="Its audience, form and focus")
    review: bool = Field(False, description="Stop after planning, until the plan is approved")


class ExtendBody(Body):
    topic: str = Field(min_length=1, max_length=LONGEST_TOPIC)


class Renaming(Body):
    target: str = Field(description="A source's id or location")
    text: str


class EditBody(Body):
    target: str = Field(
        description="A claim's id, a cell as TABLE/ROW/COLUMN, or the removed text to restore"
    )
    text: str = Field("", description="The new words. If empty, an edit removes the old")
    keep: bool = Field(
        False, description="If the check does not pass them, keep them as the user's, unchecked"
    )


class Edited(BaseModel):
    refused: Claim | None = Field(None, description="Why nothing was stored, if so")
    correction: str = Field("", description="The words with the source's value")
    sources: list[Source] = []


class VerifyBody(SourceChoices):
    text: str | None = Field(None, min_length=1, description="A report in Markdown or plain text")
    file: str | None = Field(None, description="Or an upload of one report")


class SearchBody(Body):
    text: str = Field("", max_length=MAX_QUESTION_CHARACTERS)
    image: str | None = Field(None, description="An upload of one picture")
    images: bool = Field(False, description="Find pictures, not passages or pages")
    k: int = Field(10, ge=1, le=1000)


class SearchHit(BaseModel):
    text: str
    title: str
    location: str
    score: float
    page: int | None = None
    image: str | None = None
    image_url: str | None = None
    source: str
    spans: list[str] = []
    block: int | None = Field(None, description="Of a picture")
    table: TableExcerpt | None = None


class SourceScope(SourceChoices):
    run: str | None = Field(None, description="Also this run's stored sources and, by default, its folders")


class SourcePlace(SourceScope):
    span: list[str] = Field([], max_length=1000, description="To mark, each as BLOCK.PLACE")
    picture: int | None = Field(None, description="The block of a picture to mark")
    page: int | None = Field(None, ge=1, description="Of a PDF; by default, that of the first mark")
    start: int | None = Field(None, ge=0, description="Of another format: a view's `earlier` or `later`")


class Piece(NamedTuple):
    text: str
    marked: bool


class ShownBlock(BaseModel):
    number: int
    kind: str = Field(description="A paragraph's style, `table` or `picture`")
    headings: tuple[str, ...]
    marked: bool
    pieces: list[Piece] = Field([], description="Its text or caption")
    columns: tuple[str, ...] = ()
    rows: list[list[Piece]] = []


class SourceView(BaseModel):
    source: Source
    page: int | None = None
    pages: int = Field(0, description="Of a PDF")
    boxes: list[Box] = Field([], description="Left, top, right and bottom, as fractions of the page")
    unplaced: bool = Field(False, description="Marked words are on this page, but no box was found")
    blocks: list[ShownBlock] = []
    earlier: int | None = None
    later: int | None = None


class VerifyResult(Verification):
    page: str | None = Field(None, description="The annotated copy, as HTML")


class Upload(BaseModel):
    id: str
    files: list[str]


class ServerInfo(BaseModel):
    docs: list[str]
    library: str | None
    web: bool
    models: list[str]
    model: str | None
    depth: Depth
    upload_bytes: int
    upload_files: int


class RunSummary(BaseModel):
    id: str
    question: str
    title: str
    created: str
    state: State
    status: Status | None = Field(None, description="The report's, once there is one")
    topic: str | None = Field(None, description="Of the section that is being added")
    error: str | None = None


class RunDetail(RunSummary):
    plan: Plan | None = None
    figures: list[str] = Field([], description="Their files so far")
    sources: list[str] = Field([], description="What it researches: folders, uploads, the library, the web")
    resumable: bool = Field(False, description="Whether resuming could add to its report")
    gaps: list[str] = Field([], description="What the report lacks, and why")
    unread: list[Unread] = []
    undo: str | None = Field(None, description="The change that `undo` would take back")
    failed_topic: str | None = Field(None, description="Of a section that could not be added")


class ErrorBody(BaseModel):
    detail: str
