"""An evidence table: things by questions, with each cell's verdict and evidence."""

from typing import Literal

from pydantic import BaseModel

from factbound.core.claims import Evidence, Verdict
from factbound.core.documents import Source, Unread
from factbound.core.report import Status, Usage
from factbound.core.values import Value

NOT_FOUND: Literal["not_found"] = "not_found"


class EvidenceCell(BaseModel):
    text: str
    verdict: Verdict | Literal["not_found"]
    value: float | None = None  # signed, in whole units; 7.5% is 7.5
    unit: str = ""
    scale: float = 1  # in which `text` shows it
    step: float = 1  # the worth of its last digit, in whole units
    period: str = ""
    reason: str = ""  # why it was not found, or how it was worked out
    evidence: list[Evidence] = []

    @classmethod
    def of(cls, value: Value, verdict: Verdict) -> "EvidenceCell":
        return cls(verdict=verdict, value=value.amount, **value.model_dump(exclude={"amount"}))

    @classmethod
    def missing(cls, cause: str) -> "EvidenceCell":
        return cls(text="not found", verdict=NOT_FOUND, reason=cause)

    @classmethod
    def unfinished(cls, cause: str) -> "EvidenceCell":
        """A cell that a cap or an outage left open. The next run tries it again."""
        return cls(text="not finished", verdict=Verdict.UNCHECKED, reason=cause)

    @property
    def is_open(self) -> bool:
        return self.verdict == Verdict.UNCHECKED and not self.evidence


class EvidenceColumn(BaseModel):
    name: str
    question: str = ""  # empty for a worked column
    periods_back: int = 0  # 1 asks for the period before the one that would be taken
    formula: str = ""  # in which a, b, c and so on stand for `operands`
    operands: list[int] = []  # the numbers of other columns, from 0
    note: str = ""  # says so if it mixes units or periods


class EvidenceRow(BaseModel):
    name: str
    location: str  # of its document or, for a named row, of the first that it cites
    cells: list[EvidenceCell]


class EvidenceTable(BaseModel):
    status: Status
    columns: list[EvidenceColumn]
    rows: list[EvidenceRow]
    sources: list[Source] = []
    unread: list[Unread] = []
    notes: list[str] = []
    model: str | None = None
    usage: Usage = Usage()
