"""The plan of a report. A user may edit it before the research starts."""

from typing import Literal

from pydantic import BaseModel, Field

from factbound.harness.figures import VisualNeed

MAX_SECTIONS = 20


class PlannedSection(BaseModel, extra="forbid"):
    title: str = Field(min_length=1, max_length=300)
    goal: str = ""
    key_points: list[str] = []
    open_questions: list[str] = []
    queries: list[str] = Field(default=[], max_length=10)
    visuals: list[VisualNeed] = []

    @property
    def searches(self) -> list[str]:
        return [query for query in dict.fromkeys(self.queries) if query.strip()] or [self.title]


class Plan(BaseModel, extra="forbid"):
    format: Literal[1] = 1
    title: str
    overview: str = ""
    sections: list[PlannedSection] = Field(max_length=MAX_SECTIONS)
