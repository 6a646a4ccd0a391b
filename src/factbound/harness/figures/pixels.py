"""Filters, encodes and tiles the pixels of pictures."""

from collections.abc import Sequence
from io import BytesIO
from math import ceil

from PIL import Image, ImageDraw, ImageFont, ImageStat

SHORTEST_SIDE = 200
LONGEST_RATIO = 3
LEAST_BYTES = 5 * 1024
# A captioned figure is often a wide diagram, or a drawing that compresses to almost nothing.
CAPTIONED_SHORTEST_SIDE = 80
CAPTIONED_LONGEST_RATIO = 8


def flaw(image: Image.Image, data: bytes, *, captioned: bool) -> str | None:
    """Why a picture can't be a figure, whatever it shows."""
    short, long = sorted(image.size)
    lenient = captioned or b"<svg" in data[:2000]
    if short < (CAPTIONED_SHORTEST_SIDE if lenient else SHORTEST_SIDE) or short * long < SHORTEST_SIDE**2:
        return "too small"
    if long > short * (CAPTIONED_LONGEST_RATIO if lenient else LONGEST_RATIO):
        return "a banner or a rule"
    if len(data) < LEAST_BYTES and not lenient:
        return "too little detail"
    if max(ImageStat.Stat(image.reduce(ceil(short / 100))).stddev) < 1.5:
        return "blank"
    return None


def fitted(image: Image.Image, side: int) -> Image.Image:
    if max(image.size) <= side:
        return image
    scale = side / max(image.size)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)


def encode(image: Image.Image, side: int, kilobytes: int) -> tuple[bytes, str]:
    """A picture's file and its suffix: PNG for a drawing that fits, or else JPEG. No metadata is kept."""
    image, limit = fitted(image, side), kilobytes * 1024
    if is_drawing(image):
        few_colours = image.getcolors(256) is not None
        method = Image.Quantize.MEDIANCUT if few_colours else Image.Quantize.MAXCOVERAGE
        if len(data := _saved(image.quantize(256, method, dither=Image.Dither.NONE), "PNG")) <= limit:
            return data, "png"
    while True:
        for quality in (85, 72):
            if len(data := _saved(image, "JPEG", quality=quality, optimize=True)) <= limit:
                return data, "jpg"
        image = fitted(image, int(max(image.size) * min((limit / len(data)) ** 0.5, 0.9)))


def for_model(image: Image.Image, side: int = 1024) -> bytes:
    return _saved(fitted(image, side), "JPEG", quality=88)


def contact_sheet(images: Sequence[Image.Image], tile: int = 448) -> bytes:
    """Numbered thumbnails in one picture, which suits even a server that takes one picture a request."""
    across, strip, gap = min(len(images), 2 if len(images) == 4 else 3), 36, 12
    images = [fitted(image, tile) for image in images]
    width, height = tile + gap, max(image.height for image in images) + strip + gap
    sheet = Image.new("RGB", (across * width, ceil(len(images) / across) * height), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(26)
    for number, image in enumerate(images):
        left, top = number % across * width, number // across * height
        pen.rectangle((left, top, left + tile - 1, top + strip - 3), "black")
        pen.text((left + 8, top + 2), f"Picture {number + 1}", "white", font)
        sheet.paste(image, (left, top + strip))
    return _saved(sheet, "JPEG", quality=88)


def is_drawing(image: Image.Image) -> bool:
    """Whether a few flat colours cover nearly all of it."""
    sample = image.resize((96, 96), Image.Resampling.NEAREST)
    counts = sorted((count for count, _ in sample.getcolors(96 * 96) or []), reverse=True)
    return len(counts) <= 256 or (len(counts) < 700 and sum(counts[:8]) > 0.8 * 96 * 96)


def _saved(image: Image.Image, kind: str, **options: object) -> bytes:
    file = BytesIO()
    image.info = {}
    image.save(file, kind, **options)
    return file.getvalue()
