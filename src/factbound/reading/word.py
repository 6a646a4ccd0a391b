"""Word documents, by way of mammoth's HTML."""

import hashlib
import io
import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from html import escape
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
from factbound.reading.limits import check_tags, open_archive
from factbound.reading.marks import COMMENTS, HIDDEN, STRUCK
from factbound.reading.office import (
    chart_table,
    describe,
    diagram_items,
    diagram_link,
    is_on,
    member_tree,
    related,
    rewritten,
)

_STORY = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_NAMES = {"w": _WORD.strip("{}")}
_MAX_CONVERTED_TAGS = 600_000
_LOOKS = (
    "rFonts sz szCs color lang spacing ind jc shd tabs kern noProof bCs iCs proofErr lastRenderedPageBreak "
    "tcBorders tcMar tcW vAlign cnfStyle trHeight widowControl keepNext keepLines snapToGrid"
)
_CHART_MARK = re.compile("<p>\ue000(\\d{1,9})\ue000</p>")
# White letters are hidden only on white paper.
_MAY_BE_SHADED = etree.XPath(
    "boolean(ancestor::w:tc | ancestor::w:txbxContent | w:rPr/w:shd | w:rPr/w:highlight | w:rPr/w:rStyle"
    " | ancestor::w:p/w:pPr/w:shd | ancestor::w:p/w:pPr/w:pStyle)",
    namespaces=_NAMES,
)
_LIST_STYLES = ("p[style-name='List Bullet {}']", "p[style-name='List Number {}']")
_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='Heading {level}'] => h{min(level + 1, 6)}:fresh" for level in range(1, 7)),
        "p[style-name^='toc'] => p.toc:fresh",
        *(
            f"{item.format(level)} => {'ul|ol > li > ' * (level - 1)}ul > li:fresh"
            for item in (*_LIST_STYLES, "p:ordered-list({})", "p:unordered-list({})")
            for level in range(2, 6)
        ),
        "p[style-name^='List'] => ul > li:fresh",
        "p[style-name='Caption'] => p:fresh > em",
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

    read_markup(to_html(archive, locate, builder.left_out), "", builder)
    if inserted := sum(
        archive.read(name).count(b"<w:altChunk ") for name in archive.namelist() if _STORY.fullmatch(name)
    ):
        builder.skipped.append(f"inserted files ({inserted}): to have them read, save the document in Word")
    describe(builder, archive)
    return builder


def to_html(
    archive: ZipFile, convert_image: Callable[[Any], list[Any]], left_out: Counter[str] | None = None
) -> str:
    """The document without what its author withdrew or hid, which is counted in `left_out`."""
    left_out = Counter() if left_out is None else left_out
    left_out[COMMENTS] += len(member_tree(archive, "word/comments.xml"))
    stories = {name: member_tree(archive, name) for name in archive.namelist() if _STORY.fullmatch(name)}
    styles = member_tree(archive, "word/styles.xml")
    charts: list[str] = []
    for name, story in stories.items():
        _remove_withdrawn(story, styles, left_out)
        _write_fields(story)
        _mark_charts(story, archive, name, charts)
        _simplify(story)
    check_tags(b"".join(map(etree.tostring, stories.values())), _MAX_CONVERTED_TAGS)
    prepared = io.BytesIO(rewritten(archive, stories))
    try:
        html = mammoth.convert_to_html(prepared, style_map=_STYLES, convert_image=convert_image)
    except (KeyError, ValueError, OSError, AttributeError, TypeError, ExpatError) as error:
        raise UnreadableError(f"the Word document is damaged ({error})") from error
    markup = _CHART_MARK.sub(lambda mark: "".join(charts[int(mark[1]) :][:1]), str(html.value))
    return markup.replace("<table>", "<table data-headed>").replace("↑</a>", "</a>")


def _remove_withdrawn(story: etree._Element, styles: etree._Element, left_out: Counter[str]) -> None:
    named = {style.get(_WORD + "styleId"): style for style in styles.iter(_WORD + "style")}

    @cache
    def of_style(name: str | None, depth: int = 0) -> dict[str, bool]:
        if name not in named or depth > 20:
            return {}
        return of_style(_setting(named[name], "basedOn"), depth + 1) | _switches(named[name])

    left_out[STRUCK] += len(story.xpath(".//w:del[w:r] | .//w:moveFrom[w:r]", namespaces=_NAMES))
    etree.strip_tags(story, _WORD + "moveTo")
    has_backdrop = story.xpath("boolean(w:background | .//@behindDoc[. = '1'])", namespaces=_NAMES)
    last = None
    for run in list(story.iter(_WORD + "r")):
        paragraph = next(run.iterancestors(_WORD + "p"), run)
        on = (
            of_style(_setting(paragraph, "pPr", "pStyle"))
            | of_style(_setting(run, "rPr", "rStyle"))
            | _switches(run)
        )
        is_white = _setting(run, "rPr", "color") == "FFFFFF" and not has_backdrop and not _MAY_BE_SHADED(run)
        is_hidden = on.get("vanish") or is_white or _setting(run, "rPr", "sz") in ("1", "2")
        if is_hidden or on.get("strike") or on.get("dstrike"):
            follows = last is not None and run.getprevious() is last
            left_out[HIDDEN if is_hidden else STRUCK] += (
                bool((run.findtext(_WORD + "t") or "").strip()) and not follows
            )
            # The marks of a field stay, or the field would never end.
            run[:], last = run.findall(_WORD + "fldChar"), run


def _switches(holder: etree._Element) -> dict[str, bool]:
    found = holder.find(_WORD + "rPr")
    switches = (
        () if found is None else found.iterchildren(_WORD + "vanish", _WORD + "strike", _WORD + "dstrike")
    )
    return {switch.tag.removeprefix(_WORD): is_on(switch) for switch in switches}


def _setting(element: etree._Element, *path: str) -> str | None:
    for name in path:
        element = next(element.iterchildren(_WORD + name), None)
        if element is None:
            return None
    return str(element.get(_WORD + "val"))


def _write_fields(story: etree._Element) -> None:
    """Write the state of each form field as text, and empty those that only show their prompt."""
    for control in list(story.iter(_WORD + "sdt")):
        box, content = control.find(_WORD + "sdtPr/{*}checkbox"), control.find(_WORD + "sdtContent")
        is_prompt = is_on(control.find(f"{_WORD}sdtPr/{_WORD}showingPlcHdr"))
        if content is not None and (box is not None or is_prompt):
            mark = "" if box is None else "☒" if is_on(box.find("{*}checked")) else "☐"
            for place, text in enumerate(content.iter(_WORD + "t", _WORD + "sym")):
                text.tag, text.text = _WORD + "t", "" if place else mark
            etree.strip_elements(control, "{*}checkbox")
    for box in list(story.iter(_WORD + "checkBox", _WORD + "ddList")):
        if box.tag == _WORD + "checkBox":
            state = box.find(_WORD + "checked")
            text = "☒" if is_on(box.find(_WORD + "default") if state is None else state) else "☐"
        else:
            entries = [entry.get(_WORD + "val", "") for entry in box.iter(_WORD + "listEntry")]
            chosen = _setting(box, "result") or _setting(box, "default") or "0"
            text = "".join(entries[int(chosen) :][:1]) if chosen.isdecimal() else ""
        run = next(box.iterancestors(_WORD + "r"), None)
        if run is not None:
            etree.SubElement(run, _WORD + "t").text = text
    for instruction in story.iter(_WORD + "instrText"):  # or mammoth would add a box of its own
        instruction.text = (instruction.text or "").replace("FORMCHECKBOX", "")


def _mark_charts(story: etree._Element, archive: ZipFile, member: str, charts: list[str]) -> None:
    """Put a mark after the paragraph of each chart and SmartArt diagram, and add its HTML to `charts`."""
    for chart in list(story.iter("{*}chart", "{*}relIds")):
        diagram = diagram_link(chart)
        target = next(
            filter(None, map(related(archive, member).get, [diagram] if diagram else chart.values())), None
        )
        paragraph = next(chart.iterancestors(_WORD + "p"), None)
        if target and paragraph is not None:
            charts.append((_diagram_html if diagram else _chart_html)(member_tree(archive, target)))
            paragraph.addnext(marked := etree.Element(_WORD + "p"))
            etree.SubElement(
                etree.SubElement(marked, _WORD + "r"), _WORD + "t"
            ).text = f"\ue000{len(charts) - 1}\ue000"


def _chart_html(chart: etree._Element) -> str:
    title, (header, *rows) = chart_table(chart)
    lines = [
        "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row)
        for tag, row in [("th", header), *(("td", row) for row in rows)]
    ]
    return f"<table><caption>{escape(title)}</caption><tr>{'<tr>'.join(lines)}</table>"


def _diagram_html(data: etree._Element) -> str:
    markup, above = "", -1
    for depth, text in diagram_items(data):
        depth = min(depth, above + 1)
        markup += (
            "<ul>" if depth > above else "</li>" + "</ul></li>" * (above - depth)
        ) + f"<li>{escape(text)}"
        above = depth
    return markup + "</li></ul>" * (above + 1)


def _simplify(story: etree._Element) -> None:
    """Make up for mammoth, which drops equations, shifts rows that start late, and takes 1 KB an element."""
    for tag in ("oMathPara", "oMath"):
        for equation in list(story.iter(_MATH + tag)):
            text = _equation_text(equation)
            equation.clear()
            equation.tag = _WORD + "r"
            etree.SubElement(equation, _WORD + "t").text = text
    for late in list(story.iterfind(f".//{_WORD}trPr/{_WORD}gridBefore")):
        for _ in range(min(int(late.get(_WORD + "val", 0)), 63)):
            late.getparent().addnext(etree.Element(_WORD + "tc"))
    etree.strip_elements(story, *(_WORD + name for name in _LOOKS.split()))
    for element in story.iter(_WORD + "p", _WORD + "r"):
        element.attrib.clear()
    for empty in story.iter(_WORD + "p", _WORD + "r", _WORD + "rPr", _WORD + "pPr"):
        empty.tag = empty.tag if len(empty) else "empty"
    etree.strip_elements(story, "empty")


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
