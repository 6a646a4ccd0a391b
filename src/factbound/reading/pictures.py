"""Loading and opening pictures, within limits and without fetching anything."""

import base64
import io
import math
import posixpath
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from lxml import etree

from factbound.core.documents import Picture
from factbound.core.errors import UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.files import read_within
from factbound.reading.formats import SVG, picture_type
from factbound.reading.html.converted import notebook_picture
from factbound.reading.html.images import MEMBER, OUTPUT, is_url
from factbound.reading.html.tree import EMBEDDED
from factbound.reading.limits import MAX_PIXELS, open_archive, unpacked

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["load_picture", "open_picture", "picture_type", "read_picture"]

_WHOLE = "whole"
_SVG_SIDE = 1400
_MAX_OPEN_PIXELS = 12_000_000
_PAGE_WIDTH, _PAGE_PIXELS = 800, 40_000_000
_STRIP_ROWS = 128
_EMBEDDED_RASTER = re.compile(r"\s*data:image/(?:png|jpe?g|gif|webp)[;,]")


def load_picture(picture: Picture, data: bytes, root: Path | None) -> bytes:
    """A picture's bytes, from inside its source (`data`) or from a file under `root`."""
    if picture.locator:
        try:
            return _inside(unpacked(data), picture.locator)
        except (LookupError, ValueError, BadZipFile) as error:
            raise UnreadableError(f"the picture is missing from its source, or damaged ({error})") from error
    if not picture.location or is_url(picture.location) or root is None:
        raise UnreadableError(f"the picture {picture.location} is not on this machine")
    return read_within(root / picture.location, root)


def _inside(data: bytes, locator: str) -> bytes:
    if locator == _WHOLE:
        return data
    if locator.startswith(MEMBER):
        return open_archive(data).read(locator.removeprefix(MEMBER))
    if locator.startswith(OUTPUT):
        return notebook_picture(data, locator)
    if locator.startswith(EMBEDDED):
        start, end = map(int, locator.removeprefix(EMBEDDED).split("-"))
        found = data[start:end]
        if found.startswith(b"data:"):
            return base64.b64decode(found.partition(b",")[2] + b"==")
        namespace = b"" if b"xmlns=" in found else b' xmlns="http://www.w3.org/2000/svg"'
        return found.replace(b"<svg", b"<svg" + namespace, 1)
    from factbound.reading.pdf import located_picture

    return located_picture(data, locator)


def open_picture(data: bytes, enough: int | None = None) -> "Image":
    """The picture in RGB, upright, with transparency on white, and reduced to at most 12 million pixels.

    A large JPEG opens several times faster at a half, a quarter or an eighth of its size, and does so
    where that leaves `enough` pixels on its shorter side.
    """
    from PIL import Image, ImageOps

    image = _header(_rasterise(data) if picture_type(data) == SVG else data)
    try:
        image.draft(None, (enough, enough) if enough else None)
        factor = math.ceil(math.sqrt(image.width * image.height / _MAX_OPEN_PIXELS))
        if factor > 1:  # in strips, since each conversion copies what it is given
            small = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
            for top in range(0, image.height, _STRIP_ROWS * factor):
                strip = image.crop((0, top, image.width, min(top + _STRIP_ROWS * factor, image.height)))
                small.paste(_in_rgb(strip).reduce(factor), (0, top // factor))
            small.info, image = {"exif": image.getexif().tobytes()}, small
        ImageOps.exif_transpose(image, in_place=True)
        return _in_rgb(image)
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableError(f"the picture is damaged ({error})") from error


def _in_rgb(image: "Image") -> "Image":
    from PIL import Image

    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image.load()
    return image if image.mode == "RGB" else image.convert("RGB")


def read_picture(data: bytes, location: str) -> DocumentBuilder:
    """A lone picture as a document. Its name stands in for alternative text, and a scanned page is read."""
    alt = re.sub(r"[_\W]+", " ", posixpath.splitext(posixpath.basename(location))[0])
    is_drawing = picture_type(data) == SVG
    builder = DocumentBuilder(language="en")
    builder.picture(
        alt=(is_drawing and _svg(data).findtext("{*}title")) or alt, location=location, locator=_WHOLE
    )
    if not is_drawing:
        _write_pages(_header(data), builder)
    return builder


def _write_pages(image: "Image", builder: DocumentBuilder) -> None:
    """Adds the text of frames that look like a sheet of paper. OCR of every picture would be too slow."""
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    for number in range(count):
        try:
            image.seek(number)
            width, height = image.size
            if width < _PAGE_WIDTH or not 1.25 < height / width < 1.7 or width * height > _PAGE_PIXELS:
                continue
            page = _in_rgb(image)
        except (OSError, ValueError, SyntaxError, EOFError) as error:
            raise UnreadableError(f"the picture is damaged ({error})") from error
        if sum(page.reduce(8).convert("L").histogram()[200:]) * 64 > width * height / 2:
            from factbound.reading.pdf import write_scan

            builder.page = number + 1 if count > 1 else None
            write_scan(page, builder)


def _header(data: bytes) -> "Image":
    from PIL import Image

    if picture_type(data) is None:
        raise UnreadableError("it is not a PNG, JPEG, GIF, WebP, AVIF, TIFF, BMP or SVG picture")
    too_large = UnreadableError(f"the picture has more than the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError) as error:
        raise UnreadableError("the picture is damaged") from error
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    return image


def _svg(data: bytes) -> etree._Element:
    return etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities="internal", huge_tree=True))


def _rasterise(data: bytes) -> bytes:
    import resvg_py

    try:
        root = _svg(data)
        # resvg would read any local file that a picture names.
        for element in root.iter("{*}image", "{*}feImage"):
            for name, value in element.items():
                if name.endswith("href") and not _EMBEDDED_RASTER.match(value):
                    del element.attrib[name]
        markup = etree.tostring(root, encoding="unicode")
        return bytes(resvg_py.svg_to_bytes(markup, width=_SVG_SIDE, height=_SVG_SIDE, dpi=96))
    except (ValueError, SyntaxError) as error:
        raise UnreadableError(f"the SVG picture is damaged ({error})") from error
