"""A remembered picture as a figure, with its caption, credit and licence."""

import asyncio
import re
from itertools import pairwise

from factbound.checking.wording import length, without_marks
from factbound.core.documents import Picture
from factbound.core.figures import Figure
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.memory import Candidate, SectionMemory
from factbound.harness.figures.pictures import encode
from factbound.harness.figures.scoring import description, own_words
from factbound.harness.figures.visual import Visual
from factbound.models.prompts import clip
from factbound.render.templating import label

CAPTION_WORDS = 50
ALT_WORDS = range(5, 70)
_ELSEWHERE = re.compile(r"\b(?:Figure|Fig\.|Table|Chapter) \d")
_PANEL = re.compile(r"\([a-hA-H]\)|\b[b-hB-H]\) ")


async def place(bench: Bench, memory: SectionMemory, figure_id: str, candidate: Candidate) -> Visual:
    assert candidate.image
    memory.used.add(candidate.key)
    memory.placed[figure_id] = candidate
    settings, picture = bench.settings, candidate.picture
    data, suffix = await asyncio.to_thread(
        encode, candidate.image, settings.picture_pixels, settings.picture_kilobytes
    )
    figure = Figure(
        id=figure_id,
        section=memory.id,
        kind=candidate.origin,
        file=bench.store(f"{figure_id}.{suffix}", data),
        caption=without_marks(_opening(picture))
        or clip(own_words(candidate), 50)
        or candidate.context
        or picture.credit,
        alt=_alt(candidate, bench.language),
        source=candidate.key[0] or None,
        location=picture.location,
        page=picture.page,
        credit=picture.credit,
        licence=picture.licence,
        evidence=candidate.evidence,
    )
    figure.alt = figure.alt or figure.caption
    return Visual(figure=figure, text=description(candidate))


def _alt(candidate: Candidate, language: str) -> str:
    """The source's own, unless that says too little, or far more than a listener can hold."""
    own = candidate.picture.alt if own_words(candidate) else ""
    if candidate.shows and (length(own) not in ALT_WORDS or own == candidate.picture.text):
        return f"{candidate.shows} ({label(language, 'read_from_image')})"
    return own


def _opening(picture: Picture) -> str:
    """A caption's first sentences, up to one that names another figure. No panel is left unexplained."""
    ends = [end for _, end in picture.sentences]
    for end, following in pairwise(ends):
        enough = length(picture.text[:end]) >= 12 and length(picture.text[:following]) > CAPTION_WORDS
        points_away = _ELSEWHERE.search(without_marks(picture.text[end:following]))
        if (enough or points_away) and not _PANEL.search(picture.text, end):
            return picture.text[:end]
    return picture.text
