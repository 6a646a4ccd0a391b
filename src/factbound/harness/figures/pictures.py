"""Pictures as figures: a source's own, a screenshot of a page, or a generated illustration."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise

from charset_normalizer import from_bytes

from factbound.checking.quantities import find_quantities
from factbound.checking.wording import length, without_marks
from factbound.core.claims import cite
from factbound.core.documents import Box, Picture, Span
from factbound.core.figures import Figure
from factbound.harness.context import RunContext
from factbound.harness.figures.memory import PictureCandidate, SectionMemory
from factbound.harness.figures.pixels import encode
from factbound.harness.figures.scoring import description, own_words
from factbound.harness.figures.vision import PROMPTS
from factbound.harness.figures.visual import STAGE, Visual, VisualError, save
from factbound.models.images import ImageModel
from factbound.models.prompts import clip, prompt
from factbound.reading.pictures import open_picture
from factbound.render.browser import screenshot_html
from factbound.render.templating import label

CAPTION_WORDS = 50
ALT_WORDS = range(5, 70)
_ELSEWHERE = re.compile(r"\b(?:Figure|Fig\.|Table|Chapter) \d")
_PANEL = re.compile(r"\([a-hA-H]\)|\b[b-hB-H]\) ")


async def place(
    context: RunContext, memory: SectionMemory, figure_id: str, candidate: PictureCandidate
) -> Visual:
    assert candidate.image
    memory.used.add(candidate.key)
    memory.placed[figure_id] = candidate
    settings, picture = context.visuals, candidate.picture
    data, suffix = await asyncio.to_thread(
        encode, candidate.image, settings.picture_pixels, settings.picture_kilobytes
    )
    figure = Figure(
        id=figure_id,
        section=memory.id,
        kind=candidate.origin,
        file=save(context.folder, f"{figure_id}.{suffix}", data),
        caption=without_marks(_opening(picture))
        or clip(own_words(candidate), 50)
        or candidate.context
        or picture.credit,
        alt=_alt(candidate, context.language),
        source=candidate.key[0] or None,
        location=picture.location,
        block=candidate.key[1] if candidate.key[0] else None,
        page=picture.page,
        credit=picture.credit,
        licence=picture.licence,
        evidence=candidate.evidence,
    )
    figure.alt = figure.alt or figure.caption
    return Visual(figure=figure, text=description(candidate))


def _alt(candidate: PictureCandidate, language: str) -> str:
    """The source's own, unless that says too little, or far more than a listener can hold."""
    own = candidate.picture.alt if own_words(candidate) else ""
    if candidate.shows and (length(own) not in ALT_WORDS or own == candidate.picture.text):
        return f"{candidate.shows} ({label(language, 'read_from_image')})"
    return own


def _opening(picture: Picture) -> str:
    """A caption's first sentences, up to one that names another figure. No panel is left unexplained."""
    ends = [end for _, end in picture.sentences]
    if picture.page and picture.alt and ends and not picture.label:
        return picture.text[: ends[0]]  # a chart drawn in a PDF, whose subtitle and notes are in the picture
    for end, following in pairwise(ends):
        enough = length(picture.text[:end]) >= 12 and length(picture.text[:following]) > CAPTION_WORDS
        points_away = _ELSEWHERE.search(without_marks(picture.text[end:following]))
        if (enough or points_away) and not _PANEL.search(picture.text, end):
            return picture.text[:end]
    return picture.text


ABOVE, BELOW = 130, 210  # points of the page that are shown around a span's first words


async def screenshot(context: RunContext, memory: SectionMemory, figure_id: str, span: Span) -> Visual:
    document, original = (
        await context.corpus.document(span.source),
        await context.corpus.original(span.source),
    )
    source = document.source
    if source.media_type == "application/pdf" and span.page:
        data = await asyncio.to_thread(_region, original, span.page, span.boxes)
    elif "html" in source.media_type:
        data = await screenshot_html(await asyncio.to_thread(lambda: str(from_bytes(original).best() or "")))
    else:
        raise VisualError("Only a PDF or a web page has a screenshot.")
    picture = Picture(text=source.title or source.location, page=span.page, credit=source.publisher or "")
    image = await asyncio.to_thread(open_picture, data)
    visual = await place(context, memory, figure_id, PictureCandidate(None, -1, picture, image=image))
    assert visual.figure
    visual.figure.source, visual.text = source.id, span.text
    visual.figure.evidence = [cite(span, document)] if span.page else []  # a web page's top may not show it
    return visual


def _region(data: bytes, number: int, boxes: Sequence[Box]) -> bytes:
    """The band of the page around a span, or the whole page if its place is unknown."""
    from factbound.reading.pdf.page import LOCK, opened, page_picture

    if not boxes:
        return page_picture(data, number)
    with opened(data) as pdf, LOCK, closing(pdf[number - 1]) as page:
        width, height = page.get_size()
    line = boxes[0][1] * height
    return page_picture(data, number, (0, max(line - ABOVE, 0), width, min(line + BELOW, height)))


async def paint(
    context: RunContext, memory: SectionMemory, figure_id: str, subject: str, original: bytes | None = None
) -> Visual:
    """A new illustration of the subject or, given the `original`, an edit that the subject describes."""
    if context.visuals.images is None:
        raise VisualError("No images endpoint is configured.")
    if any(each.kind == "amount" and not each.spelt for each in find_quantities(subject)):
        raise VisualError("A generated picture cannot show data: chart it instead.")
    request = prompt(PROMPTS, "illustration", subject=subject, edit=original is not None)
    async with ImageModel(context.visuals.images, context.run) as painter:
        data = await (
            painter.edit(original, request, stage=STAGE)
            if original
            else painter.generate(request, stage=STAGE)
        )
    # The subject is unchecked text, so the caption is the section's topic until a checked one replaces it.
    picture = Picture(text=memory.topic, credit=painter.name)
    image = await asyncio.to_thread(open_picture, data)
    visual = await place(context, memory, figure_id, PictureCandidate(None, -1, picture, image=image))
    assert visual.figure
    visual.figure.kind, visual.text = "generated", subject
    return visual
