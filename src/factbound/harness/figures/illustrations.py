"""Generated pictures. They are labelled as such, and are never evidence."""

import asyncio

from factbound.checking.quantities import find_quantities
from factbound.core.documents import Picture
from factbound.harness.figures.bench import PROMPTS, Bench
from factbound.harness.figures.memory import Candidate, SectionMemory
from factbound.harness.figures.references import place
from factbound.harness.figures.visual import STAGE, RefusedError, Visual
from factbound.models.images import ImageModel
from factbound.models.prompts import prompt
from factbound.reading.pictures import open_picture


async def paint(
    bench: Bench, memory: SectionMemory, figure_id: str, subject: str, original: bytes | None = None
) -> Visual:
    """A new illustration of the subject or, given the `original`, an edit that the subject describes."""
    if bench.settings.images is None:
        raise RefusedError("No images endpoint is configured.")
    if any(each.kind == "amount" and not each.spelt for each in find_quantities(subject)):
        raise RefusedError("A generated picture cannot show data: chart it instead.")
    request = prompt(PROMPTS, "illustration", subject=subject, edit=original is not None)
    async with ImageModel(bench.settings.images, bench.run) as painter:
        data = await (
            painter.edit(original, request, stage=STAGE)
            if original
            else painter.generate(request, stage=STAGE)
        )
    # The subject is unchecked text, so the caption is the section's topic until a checked one replaces it.
    picture = Picture(text=memory.topic, credit=painter.name)
    image = await asyncio.to_thread(open_picture, data)
    visual = await place(bench, memory, figure_id, Candidate(None, -1, picture, image=image))
    assert visual.figure
    visual.figure.kind, visual.text = "generated", subject
    return visual
