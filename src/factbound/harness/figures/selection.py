"""Which pictures enter a section's memory: by the vision model, or else by their captions and SigLIP."""

import asyncio
from collections.abc import Sequence
from itertools import compress

from pydantic import BaseModel

from factbound.core.errors import OutageError
from factbound.harness.figures.bench import MODEL_FAULTS, Bench, look
from factbound.harness.figures.directives import VisualNeed
from factbound.harness.figures.finding import load
from factbound.harness.figures.memory import Candidate, SectionMemory
from factbound.harness.figures.pictures import contact_sheet, is_drawing
from factbound.harness.figures.scoring import description, is_weak
from factbound.models.chat import ChatModel
from factbound.models.local import picture_encoder
from factbound.models.prompts import clip

WORTH_A_LOOK = 0.38
WORTH_A_PLACE = 0.55
RIGHT_BESIDE = 0.6
SHOWN_AT_ONCE = 6
MOST_CHOSEN = 2  # by the vision model
ENCODED_AT_MOST = 2  # SigLIP takes about half a second a picture
DECORATIONS = ("a logo", "an icon", "an advertisement", "a stock photo of people", "a decorative background")


class Choice(BaseModel):
    picture: int
    point: str = ""


class Choices(BaseModel):
    pictures: list[Choice]


async def select(
    bench: Bench,
    memory: SectionMemory,
    topic: str,
    needs: Sequence[VisualNeed],
    ranked: Sequence[Candidate],
    limit: int,
) -> list[Candidate]:
    """The best of some scored candidates, loaded and filtered."""
    try:
        if limit and ranked and (vision := await bench.trusted_vision()):
            shown = await _loaded(bench, memory, ranked, WORTH_A_LOOK, max(SHOWN_AT_ONCE, limit))
            if not shown:
                return []
            return (await _chosen(bench, vision, memory, topic, needs, shown))[:limit]
    except MODEL_FAULTS as cause:
        memory.skip("The vision model's choice of pictures", cause)
    captioned = [each for each in ranked if each.given or not is_weak(each)]
    kept = await _loaded(bench, memory, captioned, WORTH_A_PLACE, limit)
    if limit and not kept:
        kept = await _by_pixels(bench, memory, topic, [each for each in ranked if each not in captioned])
    return kept[:limit]


async def _loaded(
    bench: Bench, memory: SectionMemory, ranked: Sequence[Candidate], least: float, limit: int
) -> list[Candidate]:
    waiting = [each for each in ranked if each.given or each.score >= least]
    loaded: list[Candidate] = []
    while waiting and len(loaded) < limit:
        batch, waiting = waiting[: limit - len(loaded)], waiting[limit - len(loaded) :]
        usable = await asyncio.gather(*(load(bench, memory, candidate) for candidate in batch))
        for candidate in compress(batch, usable):
            if not any(map(candidate.repeats, [*loaded, *memory.pictures.values()])):
                loaded.append(candidate)
    return loaded


async def _chosen(
    bench: Bench,
    vision: ChatModel,
    memory: SectionMemory,
    topic: str,
    needs: Sequence[VisualNeed],
    shown: Sequence[Candidate],
) -> list[Candidate]:
    sheet = await asyncio.to_thread(contact_sheet, [each.image for each in shown if each.image])
    reply = await look(
        vision,
        "select",
        [sheet],
        Choices,
        max_tokens=50 * len(shown) + 20,
        question=bench.question,
        topic=topic,
        needs=needs,
        evidence=clip(" ".join(span.text for span in memory.spans if span.kind == "sentence"), 500),
        captions=[clip(description(each), 70) for each in shown],
    )
    points = {shown[c.picture - 1]: c.point for c in reply.pictures if 0 < c.picture <= len(shown)}
    best = [each for each in points if not each.given][:MOST_CHOSEN]
    for candidate in shown:
        candidate.approved, candidate.point = candidate in best, points.get(candidate, "")
    return [each for each in shown if each.given] + best


async def _by_pixels(
    bench: Bench, memory: SectionMemory, topic: str, weak: Sequence[Candidate]
) -> list[Candidate]:
    """Pictures with no words of their own: the text beside them must fit, and so must what a photo shows.

    SigLIP cannot tell one plot from another, so a drawing must stand right by the evidence instead.
    """
    loaded = await _loaded(bench, memory, weak, WORTH_A_PLACE, ENCODED_AT_MOST)
    photos = [each for each in loaded if each.image and not is_drawing(each.image)]
    if drawings := [each for each in loaded if each not in photos and each.nearness >= RIGHT_BESIDE]:
        return drawings
    try:
        return await asyncio.to_thread(_showing, topic, photos) if photos else []
    except OutageError as cause:
        memory.skip("Pictures without captions", cause)
        return []


def _showing(topic: str, candidates: Sequence[Candidate]) -> list[Candidate]:
    encoder = picture_encoder()
    likeness = (
        encoder.encode_pictures([each.image for each in candidates if each.image])
        @ encoder.encode_texts([topic, *DECORATIONS]).T
    )
    return [each for each, row in zip(candidates, likeness, strict=True) if row.argmax() == 0]
