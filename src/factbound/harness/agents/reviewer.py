"""The rubric half of a gate: a score from 1 to 5, and what would raise it."""

from typing import Literal

from pydantic import BaseModel, Field

from factbound.harness.agents.base import Role
from factbound.harness.roles import Opinion, Rubric
from factbound.models.prompts import clip

ACCEPTED = 4


class Review(BaseModel):
    weaknesses: list[str] = Field(max_length=3)
    score: Literal[1, 2, 3, 4, 5]


class ModelReviewer(Role):
    async def review(self, rubric: Rubric, work: str) -> Opinion:
        review = await self.ask(
            self.text("review", rubric=rubric),
            lambda tokens: self.text("review_task", work=clip(work, tokens)),
            Review,
            stage="review",
            max_tokens=300,
        )
        if review.score >= ACCEPTED:
            return Opinion(True, review.weaknesses)
        return Opinion(False, review.weaknesses or [f"It scored {review.score} of 5."])
