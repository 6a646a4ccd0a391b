"""Where an <img> points, and whether it is a picture at all."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote, urljoin

from lxml.html import HtmlElement

from factbound.reading.html.tree import EMBEDDED

MEMBER, OUTPUT = "member:", "output:"  # a picture in an archive, and in a notebook
_MIN_SIDE = 48
_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-srcset", "data-lazy-srcset", "srcset", "src")
_CANDIDATE = re.compile(r"(\S+?)(?:\s+([\d.]+)[wx])?\s*(?:,\s+|(?<=\d[wx]),|$)")
_ORNAMENT = re.compile(
    r"(?i)(?:^|[\W_])(?:logos?|icons?|avatars?|spacer|badges?|emoji|spinner|callouts|gravatar|"
    r"shields\.io)(?:[\W_]|$)"
    r"|(?:^|/)(?:note|tip|warning|caution|important|next|prev|up|home|blank|pixel|placeholder)\.\w+$"
)
_URL = re.compile(r"(?i)https?://")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*:")


class Address(NamedTuple):
    location: str | None = None
    locator: str | None = None


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def image_source(image: HtmlElement) -> str:
    """The real, largest picture: where pictures load lazily, `src` is a placeholder."""
    parent = image.getparent()
    alternatives = parent.findall("source") if parent.tag == "picture" else []
    for element in (image, *alternatives):
        for name in _SOURCES:
            value = (element.get(name) or "").strip()
            if value and name.endswith("srcset"):
                sizes = _CANDIDATE.findall(value[:5000]) or [("", "")]
                value = max(sizes, key=lambda found: int(found[1].partition(".")[0] or 1))[0]
            if value and not value.startswith("data:"):
                return str(value)
    return ""


def is_ornament(image: HtmlElement, source: str) -> bool:
    sides = (image.get(side, "").removesuffix("px") for side in ("width", "height"))
    return (
        any(side.isdecimal() and int(side[:9]) < _MIN_SIDE for side in sides)
        or "data-drawing" in image.attrib
        or bool(_ORNAMENT.search(source) or _ORNAMENT.search(image.get("class", "")))
    )


def resolve(source: str, base: str) -> Address | None:
    """The address of `source` as seen from the page at `base`; None if it leads out of the folder."""
    if source.startswith(EMBEDDED) or (source.startswith((MEMBER, OUTPUT)) and not is_url(base)):
        return Address(locator=source)
    if is_url(base) or is_url(source) or source.startswith("//"):
        try:
            url = urljoin(base if is_url(base) else "https:", source)
        except ValueError:
            return None
        return Address(url) if is_url(url) else None
    path = unquote(re.split("[?#]", source)[0]).replace("\\", "/")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(base.removeprefix(MEMBER)), path)).lstrip("/")
    if _SCHEME.match(source) or path.partition("/")[0] == "..":
        return None
    return Address(locator=MEMBER + path) if base.startswith(MEMBER) else Address(path)
