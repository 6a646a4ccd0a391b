"""Word documents, by way of mammoth's HTML."""

import hashlib
import io
from collections.abc import Callable
from typing import Any
from xml.parsers.expat import ExpatError
from zipfile import ZipFile

import mammoth
from lxml import etree

from factbound.core.errors import UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import bracketed, subscript, superscript
from factbound.reading.formats import picture_type
from factbound.reading.html.images import MEMBER
from factbound.reading.html.page import read_markup
from factbound.reading.limits import open_archive
from factbound.reading.office import describe, member_tree

_BODY = "word/document.xml"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='Heading {level}'] => h{min(level + 1, 6)}:fresh" for level in range(1, 7)),
        "p[style-name^='toc'] => p.toc:fresh",
        "p[style-name^='List'] => ul > li:fresh",
        "p[style-name='Caption'] => p:fresh > em",
        "strike => del",
    ]
)


def read(data: bytes) -> DocumentBuilder:
    archive = open_archive(data)
    media = [name for name in archive.namelist() if "media/" in name]
    members = {hashlib.sha256(archive.read(name)).digest(): name for name in media}
    builder = DocumentBuilder()

    def locate(image: Any) -> list[Any]:
        with image.open() as stream:
            content = stream.read()
        member = members.get(hashlib.sha256(content).digest())
        if member is None or picture_type(content) is None:
            builder.skipped.append(f"a picture of type {image.content_type}: that format is not read")
            return []
        return [mammoth.html.element("img", {"src": MEMBER + member, "alt": image.alt_text or ""})]

    read_markup(to_html(archive, locate), "", builder)
    describe(builder, archive)
    return builder


def to_html(archive: ZipFile, convert_image: Callable[[Any], list[Any]]) -> str:
    try:
        html = mammoth.convert_to_html(_prepared(archive), style_map=_STYLES, convert_image=convert_image)
    except (KeyError, ValueError, OSError, AttributeError, TypeError, ExpatError) as error:
        raise UnreadableError(f"the Word document is damaged ({error})") from error
    return str(html.value).replace("<table>", "<table data-headed>").replace("↑</a>", "</a>")


def _prepared(archive: ZipFile) -> io.BytesIO:
    """A copy for mammoth, which drops equations and shifts the cells of rows that start late."""
    body = member_tree(archive, _BODY)
    for tag in ("oMathPara", "oMath"):
        for equation in list(body.iter(_MATH + tag)):
            text = _equation_text(equation)
            equation.clear()
            equation.tag = _WORD + "r"
            etree.SubElement(equation, _WORD + "t").text = text
    for late in list(body.iterfind(f".//{_WORD}trPr/{_WORD}gridBefore")):
        for _ in range(min(int(late.get(_WORD + "val", 0)), 63)):
            late.getparent().addnext(etree.Element(_WORD + "tc"))
    with ZipFile(copy := io.BytesIO(), "w") as target:
        for name in dict.fromkeys(archive.namelist()):
            target.writestr(name, etree.tostring(body) if name == _BODY else archive.read(name))
    return copy


def _equation_text(element: etree._Element) -> str:
    def part(name: str) -> str:
        return ", ".join(map(_equation_text, element.iterfind(_MATH + name)))

    def sign(name: str, default: str) -> str:
        found = element.find(f"*/{_MATH}{name}")
        return default if found is None else str(found.get(_MATH + "val", default))

    match str(element.tag).removeprefix(_MATH):
        case "t":
            return str(element.text or "")
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + subscript(part("sub")) + superscript(part("sup"))
        case "nary":
            return f"{sign('chr', '∫')}{subscript(part('sub'))}{superscript(part('sup'))} {part('e')}"
        case "f":
            return f" {bracketed(part('num'))}/{bracketed(part('den'))} "
        case "rad":
            return f"{superscript(part('deg'))}√{bracketed(part('e'))}"
        case "d":
            return sign("begChr", "(") + part("e") + sign("endChr", ")")
        case "func":
            return f"{part('fName')} {part('e')}"
    return "".join(map(_equation_text, element))
