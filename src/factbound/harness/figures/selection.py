"""Loads pictures and chooses those for a section's memory: by the vision model, or by captions and SigLIP."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import chain, compress, zip_longest
from pathlib import Path
from typing import NamedTuple

from PIL.Image import Image
from pydantic import BaseModel

from factbound.checking.wording import length, term_set
from factbound.core.documents import Picture
from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError, UsageError
from factbound.harness.context import RunContext
from factbound.harness.figures.directives import VisualNeed
from factbound.harness.figures.memory import PictureCandidate, SectionMemory
from factbound.harness.figures.pixels import contact_sheet, fitted, flaw, for_model, is_drawing
from factbound.harness.figures.scoring import description, is_weak, own_words
from factbound.harness.figures.vision import PictureReading, look, seeing, trusted_vision
from factbound.harness.figures.visual import MODEL_FAULTS
from factbound.models.chat import ChatModel
from factbound.models.local import picture_encoder
from factbound.models.prompts import clip
from factbound.reading.files import read_within
from factbound.reading.pictures import open_picture
from factbound.retrieval.fingerprints import fingerprint, same_picture
from factbound.runtime.batching import Batcher

WORTH_A_LOOK = 0.38
WORTH_A_PLACE = 0.55
RIGHT_BESIDE = 0.6
SHORTLISTED = 6  # for a section
SECTIONS_A_CALL, TILES_A_SHEET = 3, 12  # a call has one sheet, since some servers take only one picture
FINDINGS_TOKENS = 170  # of a section's evidence, the most important first
MOST_CHOSEN = 2  # by the vision model
ENCODED_AT_MOST = 2  # SigLIP takes about half a second a picture
DECORATIONS = ("a logo", "an icon", "an advertisement", "a stock photo of people", "a decorative background")


class PictureChoice(BaseModel):
    picture: int
    section: int = 1
    point: str = ""


class PictureChoices(BaseModel):
    pictures: list[PictureChoice]


class PictureShortlist(NamedTuple):
    """The pictures that the vision model may choose among for one section."""

    topic: str
    needs: Sequence[VisualNeed]
    evidence: str
    pictures: Sequence[PictureCandidate]


Points = dict[PictureCandidate, str]  # the chosen pictures, best first, with the finding that each shows
# Sections that gather their pictures with `CHOICES.together` share their calls to the vision model.
CHOICES: Batcher[PictureShortlist, Points] = Batcher()


async def select(
    context: RunContext,
    memory: SectionMemory,
    topic: str,
    needs: Sequence[VisualNeed],
    ranked: Sequence[PictureCandidate],
    limit: int,
) -> list[PictureCandidate]:
    """The best of some scored candidates, loaded and filtered."""
    try:
        if limit and ranked and (vision := await trusted_vision(context, memory)):
            shown = await _loaded(context, memory, ranked, WORTH_A_LOOK, max(SHORTLISTED, limit))
            if not shown:
                return []
            evidence = " ".join(span.text for span in memory.spans if span.kind == "sentence")
            return (await _chosen(context, vision, PictureShortlist(topic, needs, evidence, shown)))[:limit]
    except MODEL_FAULTS as cause:
        memory.skip("The vision model's choice of pictures", cause)
    captioned = [each for each in ranked if each.given or not is_weak(each)]
    kept = await _loaded(context, memory, captioned, WORTH_A_PLACE, limit)
    if limit and not kept:
        kept = await _by_pixels(context, memory, topic, [each for each in ranked if each not in captioned])
    return kept[:limit]


async def _loaded(
    context: RunContext, memory: SectionMemory, ranked: Sequence[PictureCandidate], least: float, limit: int
) -> list[PictureCandidate]:
    waiting = [each for each in ranked if each.given or each.score >= least]
    loaded: list[PictureCandidate] = []
    while waiting and len(loaded) < limit:
        batch, waiting = waiting[: limit - len(loaded)], waiting[limit - len(loaded) :]
        usable = await asyncio.gather(*(load(context, memory, candidate) for candidate in batch))
        for candidate in compress(batch, usable):
            if not any(map(candidate.repeats, [*loaded, *memory.pictures.values()])):
                loaded.append(candidate)
    return loaded


async def _chosen(
    context: RunContext, vision: ChatModel, shortlist: PictureShortlist
) -> list[PictureCandidate]:
    async def choose(shortlists: list[PictureShortlist]) -> list[Points]:
        starts = range(0, len(shortlists), SECTIONS_A_CALL)
        calls = (_choose(context, vision, shortlists[start : start + SECTIONS_A_CALL]) for start in starts)
        return list(chain.from_iterable(await asyncio.gather(*calls)))

    (points,) = await CHOICES.request([shortlist], choose)
    best = [each for each in points if not each.given][:MOST_CHOSEN]
    for candidate in shortlist.pictures:
        candidate.approved, candidate.point = candidate in best, points.get(candidate, "")
    return [each for each in shortlist.pictures if each.given] + best


async def _choose(
    context: RunContext, vision: ChatModel, shortlists: Sequence[PictureShortlist]
) -> list[Points]:
    """One call, which shows each picture once, and every section's best before any section's next."""
    by_rank = filter(None, chain.from_iterable(zip_longest(*(each.pictures for each in shortlists))))
    tiles = list({each.key: each for each in by_rank}.values())[:TILES_A_SHEET]
    numbers = {tile.key: number for number, tile in enumerate(tiles, 1)}
    offered = [{numbers[p.key]: p for p in each.pictures if p.key in numbers} for each in shortlists]
    sheet = await asyncio.to_thread(contact_sheet, [tile.image for tile in tiles if tile.image])
    reply = await look(
        vision,
        "select",
        [sheet],
        PictureChoices,
        max_tokens=50 * len(tiles) + 20,
        question=context.question,
        sections=[
            (each.topic, each.needs, clip(each.evidence, FINDINGS_TOKENS), list(own))
            for each, own in zip(shortlists, offered, strict=True)
        ],
        captions=[clip(description(tile), 45) for tile in tiles],
    )
    return [
        {own[c.picture]: c.point for c in reply.pictures if c.section == number and c.picture in own}
        for number, own in enumerate(offered, 1)
    ]


async def _by_pixels(
    context: RunContext, memory: SectionMemory, topic: str, weak: Sequence[PictureCandidate]
) -> list[PictureCandidate]:
    """Pictures with no words of their own: the text beside them must fit, and so must what a photo shows.

    SigLIP cannot tell one plot from another, so a drawing must stand right by the evidence instead.
    """
    loaded = await _loaded(context, memory, weak, WORTH_A_PLACE, ENCODED_AT_MOST)
    photos = [each for each in loaded if each.image and not is_drawing(each.image)]
    if drawings := [each for each in loaded if each not in photos and each.nearness >= RIGHT_BESIDE]:
        return drawings
    try:
        return await asyncio.to_thread(_showing, topic, photos) if photos else []
    except OutageError as cause:
        memory.skip("Pictures without captions", cause)
        return []


def _showing(topic: str, candidates: Sequence[PictureCandidate]) -> list[PictureCandidate]:
    encoder = picture_encoder()
    likeness = (
        encoder.encode_pictures([each.image for each in candidates if each.image])
        @ encoder.encode_texts([topic, *DECORATIONS]).T
    )
    return [each for each, row in zip(candidates, likeness, strict=True) if row.argmax() == 0]


MOST_FACTS = 2
MATCHES = 3


class PictureDescription(BaseModel):
    shows: str


async def read_closely(
    context: RunContext, memory: SectionMemory, chosen: Sequence[PictureCandidate]
) -> list[PictureCandidate]:
    """The pictures that still earn a place when seen at full size, each with what was read in it."""

    async def is_clear(candidate: PictureCandidate) -> bool:
        try:
            # With no opinion on a source's picture, the model is absent or has just failed.
            vision = await trusted_vision(context, memory) if candidate.approved or candidate.given else None
            if not vision:
                return True
            reading = await memory.once(candidate.key, partial(_reading, context, vision, candidate))
        except MODEL_FAULTS as cause:
            memory.skip("A close look at the pictures", cause)
            return True
        facts = (" ".join(fact.split()) for fact in dict.fromkeys(reading.facts))
        candidate.facts = [f for f in facts if _is_new(f, candidate.picture.text, context.question)][
            :MOST_FACTS
        ]
        candidate.shows, candidate.approved = clip(" ".join(reading.shows.split()), 110), not reading.unclear
        candidate.box = reading.box
        return candidate.approved or candidate.given

    return list(compress(chosen, await asyncio.gather(*map(is_clear, chosen))))


async def _reading(context: RunContext, vision: ChatModel, candidate: PictureCandidate) -> PictureReading:
    assert candidate.image
    picture = await asyncio.to_thread(for_model, candidate.image, 1400)
    caption = clip(candidate.picture.text, 200)
    return await look(
        vision, "read", [picture], PictureReading, max_tokens=300, question=context.question, caption=caption
    )


def _is_new(fact: str, caption: str, question: str) -> bool:
    """A whole statement, that is no echo of the prompt."""
    return (
        length(fact) >= 4
        and not fact.rstrip().endswith("?")
        and bool(term_set(fact) - term_set(f"{caption} {question}"))
    )


async def user_picture(
    context: RunContext, memory: SectionMemory, number: int, file: Path
) -> tuple[PictureCandidate, list[str]]:
    """The picture, and what it shows. A copy in the sources lends it a caption and a credit."""
    try:
        data = await asyncio.to_thread(read_within, file.resolve(), file.resolve().parent)
        image = fitted(
            await asyncio.to_thread(open_picture, data, context.visuals.picture_pixels),
            context.visuals.picture_pixels,
        )
    except UnreadableError as error:
        raise UsageError(f"The picture {file.name} cannot be read: {error}") from error
    candidate = PictureCandidate(
        None, number, Picture(credit=file.name), image=image, fingerprint=fingerprint(image)
    )
    leads = []
    try:
        for hit in await context.corpus.search_by_picture(data, MATCHES):
            match = PictureCandidate(await context.corpus.document(hit.source.id), hit.block, hit.picture)
            leads.append(description(match) if own_words(match) else hit.source.title)
            if (
                not candidate.document
                and await load(context, memory, match)
                and same_picture(match.fingerprint, candidate.fingerprint)
            ):
                candidate, leads = match, leads[-1:]
                break
    except (OutageError, BudgetSpentError) as cause:
        memory.skip(f"The search for pictures like {file.name}", cause)
    try:
        if vision := await seeing(context.vision):
            picture = await asyncio.to_thread(for_model, image)
            sight = await look(
                vision, "describe", [picture], PictureDescription, max_tokens=150, question=context.question
            )
            leads.append(clip(" ".join(sight.shows.split()), 100))
    except MODEL_FAULTS as cause:
        memory.skip(f"A look at {file.name}", cause)
    candidate.given, candidate.leads = True, " ".join(reversed(leads))
    return candidate, [lead for lead in dict.fromkeys(leads) if lead]


async def load(context: RunContext, memory: SectionMemory, candidate: PictureCandidate) -> bool:
    """Fetch and filter a picture. Its pixels are kept, so a host that goes away later loses nothing."""
    if candidate.image:
        return True

    async def fetch() -> tuple[Image | None, bytes]:
        data = await context.corpus.picture(*candidate.key)
        return await asyncio.to_thread(_open, candidate.picture, data, context.visuals.picture_pixels)

    try:
        candidate.image, candidate.fingerprint = await memory.once(("pixels", candidate.key), fetch)
    except (UnreadableError, OutageError, BudgetSpentError) as cause:
        memory.skip(f"The picture “{candidate.picture.location or candidate.caption[:80]}”", cause)
    return candidate.image is not None


def _open(picture: Picture, data: bytes, side: int) -> tuple[Image | None, bytes]:
    """Its pixels and their fingerprint, unless it is unfit to show."""
    image = open_picture(data, side)
    if flaw(image, data, captioned=bool(picture.text)):
        return None, b""
    image = fitted(image, side)
    return image, fingerprint(image)
