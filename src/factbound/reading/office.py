"""What office files have in common: XML members and their links, properties, number formats and charts."""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, time
from functools import lru_cache
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from factbound.core.values import SCALE_NAMES, is_currency, scale_of
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import tidy
from factbound.reading.limits import check_tags

_DEFAULT_TITLE = re.compile(
    r"(?i)\s*(?:(?:powerpoint[ -])?pr[äe]sentation ?\d*|word document|untitled|slide 1)?\s*"
)
_DECIMAL = re.compile(r"-?\d*\.?\d+(?:[eE][-+]?\d+)?")
_FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([$€£¥₹])|\[[^\]]*\]|[_*].|(.)')


def member_tree(archive: ZipFile, name: str) -> etree._Element:
    """An XML member; an empty element if there is none of that name."""
    if name not in archive.NameToInfo:
        return etree.Element("missing")
    check_tags(markup := archive.read(name))
    return etree.fromstring(markup, etree.XMLParser(resolve_entities=False))


def rewritten(archive: ZipFile, changed: Mapping[str, etree._Element]) -> bytes:
    """A copy of the archive in which some XML members are replaced."""
    with ZipFile(copy := io.BytesIO(), "w") as target:
        for name in dict.fromkeys(archive.namelist()):
            target.writestr(name, etree.tostring(changed[name]) if name in changed else archive.read(name))
    return copy.getvalue()


def is_on(switch: etree._Element | None) -> bool:
    """Whether a property such as <strike/> is there, and not turned off."""
    return switch is not None and not {"0", "false", "off"} & set(switch.values())


def beside(member: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), unquote(target))).lstrip("/")


def related(archive: ZipFile, member: str) -> dict[str, str]:
    """The members that one refers to, by relationship id. Links out of the archive are left out."""
    folder, name = posixpath.split(member)
    links = member_tree(archive, f"{folder}/_rels/{name}.rels").iter("{*}Relationship")
    targets = {link.get("Id"): beside(member, link.get("Target", "")) for link in links}
    return {key: target for key, target in targets.items() if target in archive.NameToInfo}


def describe(builder: DocumentBuilder, archive: ZipFile) -> None:
    properties = member_tree(archive, "docProps/core.xml")
    title, builder.front.author = (properties.findtext(f"{{*}}{name}") or "" for name in ("title", "creator"))
    if not _DEFAULT_TITLE.fullmatch(title):
        builder.title = title


def shown(value: object, number_format: str) -> str:
    """A cell's value with the currency, scale and unit of its format, and all of its digits."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float | int):
        before, factor, after = _format_parts(number_format)
        return f"{'-' * (value < 0)}{before}{abs(value) * factor:.{15 if factor == 1 else 13}g}{after}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return tidy(str(value))


@lru_cache(maxsize=1024)
def _format_parts(code: str) -> tuple[str, float, str]:
    """What a format puts before a number, what it multiplies the number by, and what it puts after."""
    before, digits, after = "", "", ""
    for *literals, other in _FORMAT_TOKEN.findall(code):
        literal = "".join(literals)
        if other == ";":
            break
        if other and other in "0#?.,%":
            digits, after = digits + other, ""
        elif digits:
            after += literal or other.strip("E+-/)")
        else:
            before += literal
    before, after = before.strip(" (+-"), after.rstrip(" )-")
    if "%" in digits:
        return "", 100, "%"
    if is_currency(after.strip()) and not before:
        before, after = after.strip(), ""
    # Each comma at the end divides by a thousand. The scale is always named, since a heading may not.
    scale = 1000.0 ** min(len(digits) - len(digits.rstrip(",")), 4)
    if scale > 1:
        word, _, rest = after.strip().partition(" ")
        after = f" {SCALE_NAMES[scale]} {rest if scale_of(word) else after.strip()}".rstrip()
    return before + " " * (is_currency(before) and before[-1].isalpha()), 1 / scale, after


def diagram_items(data: etree._Element) -> list[tuple[int, str]]:
    """The texts of a SmartArt diagram in their order, each with its depth from 0."""
    points = {point.get("modelId"): point for point in data.iterfind("{*}ptLst/{*}pt")}
    links = [link for link in data.iterfind("{*}cxnLst/{*}cxn") if link.get("type", "parOf") == "parOf"]
    children = defaultdict(list)
    for link in sorted(links, key=lambda link: link.get("srcOrd", "").zfill(9)):
        children[link.get("srcId")].append(link.get("destId"))
    inner = {link.get("destId") for link in links}
    items, pending = [], [(-1, key) for key in reversed(points) if key not in inner]
    while pending:
        depth, key = pending.pop()
        if (point := points.pop(key, None)) is None:
            continue
        runs = (
            [run for run in line.iterfind("{*}r") if _is_unstruck(run)]
            for line in point.iterfind("{*}t/{*}p")
        )
        if text := tidy(" ".join("".join(run.findtext("{*}t") or "" for run in line) for line in runs)):
            items.append((max(depth, 0), text))
        pending += [(depth + 1, child) for child in reversed(children[key])]
    return items


def _is_unstruck(run: etree._Element) -> bool:
    return all(style.get("strike", "noStrike") == "noStrike" for style in run.iterfind("{*}rPr"))


def diagram_link(shape: etree._Element) -> str | None:
    """The relationship id of the SmartArt data that an element holds."""
    links = (link for holder in shape.iter("{*}relIds") for link in holder.items())
    return next((str(value) for name, value in links if name.endswith("}dm")), None)


def chart_table(chart: etree._Element) -> tuple[str, list[list[str]]]:
    """A chart's title with that of its value axis, and the values that it stores, under a header row."""
    header: list[str] = [""]
    rows: dict[tuple[int, str], dict[int, str]] = {}
    for series in chart.iter("{*}ser"):
        labels = _points(series, "cat") or _points(series, "xVal")
        number_format = series.findtext("{*}val//{*}formatCode") or ""
        for place, value in (_points(series, "val") or _points(series, "yVal")).items():
            row = rows.setdefault((place, labels.get(place, "")), {})
            row[len(header)] = shown(float(value), number_format) if _DECIMAL.fullmatch(value) else ""
        header.append(series.findtext("{*}tx//{*}v") or "")
    body = [[label, *(row.get(x, "") for x in range(1, len(header)))] for (_, label), row in rows.items()]
    title, axes = (
        ["".join(text.text or "" for text in title.iter("{*}t", "{*}v")) for title in chart.iterfind(path)]
        for path in ("{*}chart/{*}title", ".//{*}valAx/{*}title")
    )
    return tidy(". ".join(filter(None, title + axes if len(axes) == 1 else title))), [header, *body]


def _points(series: etree._Element, name: str) -> dict[int, str]:
    found = reversed(series.findall(f"{{*}}{name}//{{*}}pt"))  # the innermost level of categories wins
    return dict(sorted({int(point.get("idx", 0)): point.findtext("{*}v") or "" for point in found}.items()))
