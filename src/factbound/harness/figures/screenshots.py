"""A region of a PDF page, or the top of a web page, as a figure."""

import asyncio
from contextlib import closing

from charset_normalizer import from_bytes

from factbound.core.claims import cite
from factbound.core.documents import Picture, Span
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.memory import Candidate, SectionMemory
from factbound.harness.figures.references import place
from factbound.harness.figures.visual import RefusedError, Visual
from factbound.reading.pictures import open_picture
from factbound.render.browser import screenshot_html

ABOVE, BELOW = 130, 210  # points of the page that are shown around a span's first words


async def screenshot(bench: Bench, memory: SectionMemory, figure_id: str, span: Span) -> Visual:
    document, original = await bench.corpus.document(span.source), await bench.corpus.original(span.source)
    source = document.source
    if source.media_type == "application/pdf" and span.page:
        data = await asyncio.to_thread(_region, original, span.page, span.text)
    elif "html" in source.media_type:
        data = await screenshot_html(await asyncio.to_thread(lambda: str(from_bytes(original).best() or "")))
    else:
        raise RefusedError("Only a PDF or a web page has a screenshot.")
    picture = Picture(text=source.title or source.location, page=span.page, credit=source.publisher or "")
    image = await asyncio.to_thread(open_picture, data)
    visual = await place(bench, memory, figure_id, Candidate(None, -1, picture, image=image))
    assert visual.figure
    visual.figure.source, visual.text = source.id, span.text
    visual.figure.evidence = [cite(span, document)] if span.page else []  # a web page's top may not show it
    return visual


def _region(data: bytes, number: int, text: str) -> bytes:
    """The band of the page around the text, or the whole page if the text isn't found there once."""
    from factbound.reading.pdf.engine import LOCK, opened, page_picture

    with opened(data) as pdf, LOCK, closing(pdf[number - 1]) as page, closing(page.get_textpage()) as words:
        with closing(words.search(" ".join(text.split()[:5]))) as search:
            found = search.get_next()
            if not found or search.get_next() or page.get_rotation():
                return page_picture(data, number)
        (width, height), line = page.get_size(), page.get_bbox()[3] - words.get_charbox(found[0])[3]
    return page_picture(data, number, (0, max(line - ABOVE, 0), width, min(line + BELOW, height)))
