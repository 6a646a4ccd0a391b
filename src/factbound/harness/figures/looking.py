"""What the vision model reads in a source's picture, or in one that the user gave."""

import asyncio
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

from pydantic import BaseModel

from factbound.checking.wording import length, term_set
from factbound.core.documents import Picture
from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError, UsageError
from factbound.harness.figures.bench import MODEL_FAULTS, Bench, look, seeing
from factbound.harness.figures.finding import load
from factbound.harness.figures.memory import Candidate, SectionMemory
from factbound.harness.figures.pictures import fitted, for_model
from factbound.harness.figures.scoring import description, own_words
from factbound.harness.figures.visual import Reading
from factbound.models.chat import ChatModel
from factbound.models.prompts import clip
from factbound.reading.files import read_within
from factbound.reading.pictures import open_picture
from factbound.retrieval.fingerprints import fingerprint, same_picture

MOST_FACTS = 2
MATCHES = 3


class Sight(BaseModel):
    shows: str


async def read_closely(bench: Bench, memory: SectionMemory, chosen: Sequence[Candidate]) -> list[Candidate]:
    """The pictures that still earn a place when seen at full size, each with what was read in it."""

    async def is_clear(candidate: Candidate) -> bool:
        try:
            # With no opinion on a source's picture, the model is absent or has just failed.
            vision = await bench.trusted_vision() if candidate.approved or candidate.given else None
            if not vision:
                return True
            if candidate.key not in bench.readings:
                bench.readings[candidate.key] = asyncio.create_task(_read(bench, vision, candidate))
            reading = await bench.readings[candidate.key]
        except MODEL_FAULTS as cause:
            memory.skip("A close look at the pictures", cause)
            return True
        facts = (" ".join(fact.split()) for fact in dict.fromkeys(reading.facts))
        candidate.facts = [f for f in facts if _is_new(f, candidate.picture.text, bench.question)][
            :MOST_FACTS
        ]
        candidate.shows, candidate.approved = clip(" ".join(reading.shows.split()), 110), not reading.unclear
        return candidate.approved or candidate.given

    return list(compress(chosen, await asyncio.gather(*map(is_clear, chosen))))


async def _read(bench: Bench, vision: ChatModel, candidate: Candidate) -> Reading:
    assert candidate.image
    picture = await asyncio.to_thread(for_model, candidate.image, 1400)
    caption = clip(candidate.picture.text, 200)
    return await look(
        vision, "read", [picture], Reading, max_tokens=300, question=bench.question, caption=caption
    )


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
        image = fitted(
            await asyncio.to_thread(open_picture, data, bench.settings.picture_pixels),
            bench.settings.picture_pixels,
        )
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
    candidate.given, candidate.leads = True, " ".join(reversed(leads))
    return candidate, [lead for lead in dict.fromkeys(leads) if lead]
