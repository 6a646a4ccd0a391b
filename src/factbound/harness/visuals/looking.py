"""What the vision model reads in a source's picture, or in one that the user gave."""

import asyncio
from pathlib import Path

from pydantic import BaseModel, Field

from factbound.checking.wording import length, term_set
from factbound.core.documents import Picture
from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError, UsageError
from factbound.harness.visuals.bench import MODEL_FAULTS, Bench, look, seeing
from factbound.harness.visuals.finding import load
from factbound.harness.visuals.memory import Candidate, SectionMemory
from factbound.harness.visuals.pictures import fitted, for_model
from factbound.harness.visuals.scoring import description, own_words
from factbound.harness.visuals.visual import PictureFact
from factbound.models.prompts import clip
from factbound.ranking.fingerprints import fingerprint, same_picture
from factbound.reading.files import read_within
from factbound.reading.pictures import open_picture

PICTURES_READ = 2
MATCHES = 3


class Facts(BaseModel):
    facts: list[str] = Field(max_length=3)


class Sight(BaseModel):
    shows: str


async def read_pictures(bench: Bench, memory: SectionMemory, question: str) -> list[PictureFact]:
    readable = [
        each for each in memory.pictures.values() if (each.holds_data or each.given) and not each.read
    ]
    try:
        vision = await bench.trusted_vision() if readable else None
        for candidate in readable[:PICTURES_READ]:
            if vision and candidate.image:
                picture = await asyncio.to_thread(for_model, candidate.image, 1400)
                caption = clip(candidate.picture.text, 120)
                read = await look(
                    vision, "read", [picture], Facts, max_tokens=220, question=question, caption=caption
                )
                facts = [
                    " ".join(fact.split())
                    for fact in dict.fromkeys(read.facts)
                    if _is_new(fact, caption, question)
                ]
                candidate.read, candidate.facts = True, facts

    except MODEL_FAULTS as cause:
        memory.skip("Reading facts from pictures", cause)
    return [PictureFact(fact, handle) for handle, each in memory.pictures.items() for fact in each.facts]


def _is_new(fact: str, caption: str, question: str) -> bool:
    """A whole statement, that is no echo of the prompt."""
    return (
        length(fact) >= 4
        and not fact.rstrip().endswith("?")
        and bool(term_set(fact) - term_set(f"{caption} {question}"))
    )


async def user_picture(
    bench: Bench, memory: SectionMemory, number: int, file: Path
) -> tuple[Candidate, list[str]]:
    """The picture, and what it shows. A copy in the sources lends it a caption and a credit."""
    try:
        data = await asyncio.to_thread(read_within, file.resolve(), file.resolve().parent)
        image = fitted(await asyncio.to_thread(open_picture, data), bench.settings.picture_pixels)
    except UnreadableError as error:
        raise UsageError(f"The picture {file.name} cannot be read: {error}") from error
    candidate = Candidate(
        None, number, Picture(credit=file.name), image=image, fingerprint=fingerprint(image)
    )
    leads = []
    try:
        for hit in await bench.corpus.search_by_picture(data, MATCHES):
            match = Candidate(await bench.corpus.document(hit.source.id), hit.block, hit.picture)
            leads.append(description(match) if own_words(match) else hit.source.title)
            if (
                not candidate.document
                and await load(bench, memory, match)
                and same_picture(match.fingerprint, candidate.fingerprint)
            ):
                candidate, leads = match, leads[-1:]
                break
    except (OutageError, BudgetSpentError) as cause:
        memory.skip(f"The search for pictures like {file.name}", cause)
    try:
        if vision := await seeing(bench.vision):
            picture = await asyncio.to_thread(for_model, image)
            sight = await look(vision, "describe", [picture], Sight, max_tokens=150, question=bench.question)
            leads.append(clip(" ".join(sight.shows.split()), 100))
    except MODEL_FAULTS as cause:
        memory.skip(f"A look at {file.name}", cause)
    candidate.given, candidate.shows = True, " ".join(reversed(leads))
    return candidate, [lead for lead in dict.fromkeys(leads) if lead]
