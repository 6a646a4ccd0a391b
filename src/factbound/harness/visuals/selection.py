"""Which pictures enter a section's memory: by their captions, by SigLIP, or by the vision model."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel

from factbound.harness.visuals.finding import load
from factbound.harness.visuals.memory import Candidate, SectionMemory
from factbound.harness.visuals.workshop import Workshop
from factbound.models.prompts import clip
from factbound.ranking.relevance import relevance

WORTH_A_LOOK = 0.15
WORTH_A_PLACE = 0.3
SHORTLIST = 12


class Opinion(BaseModel):
    picture: int
    shows: str
    keep: bool
    role: str = ""


class Opinions(BaseModel):
    pictures: list[Opinion]


def description(candidate: Candidate) -> str:
    return f"{candidate.context}. {clip(candidate.caption, 70)}"


def weigh(topic: str, candidates: Sequence[Candidate]) -> None:
    for candidate, match in zip(
        candidates, relevance(topic, list(map(description, candidates))), strict=True
    ):
        candidate.score = float(match) * (0.8 + 0.2 * candidate.nearness)


async def select(
    shop: Workshop, memory: SectionMemory, topic: str, found: Sequence[Candidate], limit: int
) -> list[Candidate]:
    await asyncio.to_thread(weigh, topic, found)
    loaded: list[Candidate] = []
    for candidate in sorted(found, key=lambda each: -each.score):
        if len(loaded) == limit or candidate.score < WORTH_A_PLACE:
            break
        if await load(shop, memory, candidate) and not any(map(candidate.repeats, loaded)):
            loaded.append(candidate)
    return loaded
