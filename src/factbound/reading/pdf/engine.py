"""Opening and drawing PDFs. pdfium is not thread-safe, so every use of it holds one lock."""

import io
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
from pypdfium2 import raw

from factbound.core.errors import UnreadableError
from factbound.reading.pdf.geometry import Box

if TYPE_CHECKING:
    from PIL.Image import Image

LOCK = threading.RLock()
_PICTURE_SIDE = 1600
_MAX_SCALE = 4


@contextmanager
def opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    with LOCK:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise UnreadableError("it is encrypted with a password; save a copy without one") from error
            raise UnreadableError("the PDF is damaged") from error
    try:
        yield document
    finally:
        with LOCK:
            document.close()


def draw(page: pdfium.PdfPage, box: Box | None = None, side: int = _PICTURE_SIDE) -> "Image":
    width, height = page.get_size()
    left, top, right, bottom = box or (0, 0, width, height)
    margins = [max(margin, 0) for margin in (left, height - bottom, width - right, top)]
    scale = min(side / max(right - left, bottom - top, 1), _MAX_SCALE)
    with closing(page.render(scale=scale, crop=margins)) as bitmap:
        image: Image = bitmap.to_pil().convert("RGB")
    return image


def page_picture(data: bytes, page: int, box: tuple[float, float, float, float] | None = None) -> bytes:
    """A page (counted from 1) as a PNG. `box` is left, top, right and bottom, in points from its top left."""
    with opened(data) as document, LOCK:
        try:
            with closing(document[page - 1]) as loaded:
                image = draw(loaded, box and Box(*box))
        except (pdfium.PdfiumError, ValueError) as error:
            raise UnreadableError(f"page {page} of the PDF cannot be drawn") from error
    image.save(buffer := io.BytesIO(), "PNG", compress_level=3)
    return buffer.getvalue()


def locator_of(page: int, box: Box | None) -> str:
    return f"page:{page}" + (":" + ",".join(f"{side:.0f}" for side in box) if box else "")


def located_picture(data: bytes, locator: str) -> bytes:
    _, page, *box = locator.split(":")
    return page_picture(data, int(page), Box(*map(float, box[0].split(","))) if box else None)
