"""Scanned pages, read by the `ocr` extra."""

import os
import threading
from functools import cache
from statistics import median
from typing import TYPE_CHECKING, Any

from factbound.reading.pdf.page import Box, Line, Page, Segment

if TYPE_CHECKING:
    from PIL.Image import Image

SCAN_SIDE = 2000
_MIN_OUTLINES = 300
_LOCK = threading.Lock()


def is_scan(page: Page) -> bool:
    """Next to no text, over a large image or over letters that were turned into outlines."""
    covered = sum(box.width * box.height for box in page.images) / max(page.box.width * page.box.height, 1)
    length = sum(len(line.text) for line in page.lines)
    return (length < 40 and covered > 0.8) or (
        not length and (covered > 0.3 or len(page.drawings) > _MIN_OUTLINES)
    )


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is first imported
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error", "Global.use_cls": False})


def read_scan(image: "Image", page_width: float) -> list[Line]:
    with _LOCK:
        result = _engine()(image)
    if not getattr(result, "txts", None):
        return []
    scale = page_width / image.width
    boxes = [
        Box(*map(float, (*corners.min(axis=0), *corners.max(axis=0)))) for corners in result.boxes * scale
    ]
    usual = median(box.height for box in boxes)
    lines = []
    for text, box in zip(result.txts, boxes, strict=True):
        # Measured heights wobble with the letters in a line, so only a clear difference counts.
        size = round((usual if box.height < usual * 1.5 else box.height) * 0.8, 1)
        middle = (box.top + box.bottom) / 2
        if text.strip():
            lines.append(
                Line(
                    [Segment(text.strip(), box._replace(top=middle - size / 2, bottom=middle + size / 2))],
                    size,
                )
            )
    return lines
