"""A figure's picture, in the form that an output needs."""

import io
import re
from functools import lru_cache
from html import escape, unescape
from pathlib import Path
from typing import NamedTuple

from factbound.core.errors import UnreadableError
from factbound.core.figures import Figure
from factbound.render import fonts, style
from factbound.render.charts import draw_chart
from factbound.render.diagrams import draw_diagram

PLAIN_FORMATS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg"}
SMALLER = ((1400, 80), (1100, 72), (900, 62), (700, 50), (500, 40))  # longest side, quality


class Bitmap(NamedTuple):
    data: bytes
    format: str
    width: int
    height: int


def drawing(figure: Figure, language: str, *, narrow: bool = False) -> str | None:
    """A chart or diagram as SVG, drawn from its checked specification; None for other figures."""
    if figure.chart:
        return draw_chart(figure.chart, language, narrow=narrow)
    return draw_diagram(figure.diagram, narrow=narrow) if figure.diagram else None


def figure_path(figure: Figure, folder: Path) -> Path:
    path = (folder / figure.file).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        raise UnreadableError(f"The figure {figure.file!r} is not a file in the run folder {folder}.")
    return path


def bitmap(figure: Figure, folder: Path, max_bytes: int = 4_000_000) -> Bitmap:
    """A PNG or JPEG. Anything else, SVG above all, is turned into pixels, and so is inert."""
    from PIL import Image

    data = figure_path(figure, folder).read_bytes()
    kind = next((name for start, name in PLAIN_FORMATS.items() if data.startswith(start)), None)
    if kind and len(data) <= max_bytes:
        try:
            return Bitmap(data, kind, *Image.open(io.BytesIO(data)).size)
        except (OSError, Image.DecompressionBombError) as error:
            raise UnreadableError(f"The figure {figure.file!r} is damaged.") from error
    return _scaled(data, max_bytes)


@lru_cache(maxsize=32)
def _scaled(data: bytes, max_bytes: int) -> Bitmap:
    """A picture as a JPEG within `max_bytes`. Cached, since a run draws its page several times."""
    from factbound.reading.pictures import open_picture

    picture = open_picture(data)
    for side, quality in SMALLER:
        picture.thumbnail((side, side))
        picture.save(packed := io.BytesIO(), "jpeg", quality=quality, optimize=True)
        if packed.tell() <= max_bytes:
            break
    return Bitmap(packed.getvalue(), "jpeg", *picture.size)


def drawing_for_print(figure: Figure, language: str) -> str | None:
    """The drawing in fonts that this machine has, for a renderer that would otherwise draw boxes."""
    if not (svg := drawing(figure, language)):
        return None
    text = unescape("".join(re.findall(">([^<]+)", svg)))
    families = ", ".join(f"'{name}'" for name in fonts.families_for(text, fonts.SANS, language))
    return svg.replace(f'font-family="{style.FONT}"', f'font-family="{escape(families)}"')


def pixels_for_print(figure: Figure, folder: Path, language: str) -> Bitmap:
    """A figure as a bitmap. Typst draws charts and diagrams, so that they have a PDF's fonts."""
    if not (svg := drawing_for_print(figure, language)):
        return bitmap(figure, folder)
    import typst
    from PIL import Image

    sheet = b"#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg), width: 160mm)"
    data = typst.compile(
        sheet, format="png", ppi=240, font_paths=fonts.installed_fonts(), sys_inputs={"svg": svg}
    )
    return Bitmap(data, "png", *Image.open(io.BytesIO(data)).size)
