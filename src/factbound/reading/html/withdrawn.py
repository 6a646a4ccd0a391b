"""What a page strikes or hides, and the state of its form fields."""

import re
from collections import Counter
from collections.abc import Iterator

from lxml import etree
from lxml.html import HtmlElement

from factbound.reading.marks import HIDDEN, STRUCK

# A wrapper may bear any class name, and may be hidden until a script has run.
HOLDS_MAIN = etree.XPath(
    "boolean(descendant-or-self::*[self::main or @role='main'] or .//h1 and .//p[string-length() > 200])"
)
_STRIKES = re.compile(r"(?i)text-decoration[\w-]*\s*:[^;]*line-through")
_HIDES = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all")
_SHRINKS = re.compile(r"(?i)(?:font-size|opacity)\s*:\s*0(?:p[xt]|em|%)?\s*(?:;|!|$)")
_CONDITIONAL = re.compile(r"/\*.*?\*/|@[^{};]*+\{(?:[^{}]++|\{[^{}]*+\})*+\}", re.DOTALL)
_RULE = re.compile(r"(?:^|(?<=\}))([^{}]*+)\{([^{}]*+)\}")
_CLASS = re.compile(r"\s*(\w*)\.([\w-]+)\s*")
_SENTENCE = re.compile(r"\w+ \w+ \w+[^.]{0,200}\w[.。](?:\s|$)")
_STYLED = etree.XPath(".//*[@style or @hidden]")
# Menus, tabs and margin notes are often opened by a box that nobody sees.
_SWITCH = re.compile(r"(?i)toggle|tab|menu|nav|drawer|collaps|dropdown|theme")


def remove_withdrawn(root: HtmlElement, left_out: Counter[str], *, web: bool) -> None:
    """On the `web`, a style sheet mostly hides what a click shows, so only its strokes count."""
    for element, cause in dict(_withdrawn(root, web)).items():
        if cause == HIDDEN and (
            element.tag == "body" or element.find(".//math") is not None or HOLDS_MAIN(element)
        ):
            continue
        etree.strip_elements(element, "script", "style", with_tail=False)
        text = "".join(element.itertext()).strip()
        # Every site hides menus and buttons, which are not worth a word.
        is_content = cause == STRUCK or element.tag in ("tr", "td") or _SENTENCE.search(text[:500])
        left_out[cause] += bool(text and is_content)
        if cause == STRUCK and element.tag in ("td", "th"):
            element.text, element[:] = "", []
        else:
            element.clear(keep_tail=True)
            element.tag = "template"


def _withdrawn(root: HtmlElement, web: bool) -> Iterator[tuple[HtmlElement, str]]:
    yield from ((element, STRUCK) for element in root.iter("s", "strike", "del"))
    for element in _STYLED(root):
        style = element.get("style", "")
        if _STRIKES.search(style):
            yield element, STRUCK
        elif (
            element.get("hidden") not in (None, "until-found")
            or _HIDES.search(style)
            or (_SHRINKS.search(style) and not len(element))
        ):
            yield element, HIDDEN
    sheets = [
        sheet.text or "" for sheet in root.iter("style") if sheet.get("media", "all") in ("all", "screen")
    ]
    classes: dict[tuple[str, str], str] = {}
    for selectors, style in _RULE.findall(_CONDITIONAL.sub("", "".join(sheets))):
        if cause := STRUCK if _STRIKES.search(style) else HIDDEN if not web and _HIDES.search(style) else "":
            classes |= {
                (found[1], found[2]): cause for found in map(_CLASS.fullmatch, selectors.split(",")) if found
            }
    for element in root.iterfind(".//*[@class]") if classes else ():
        names = element.get("class").split()
        keys = [(tag, name) for name in names for tag in ("", element.tag) if (tag, name) in classes]
        if keys and "active" not in names:
            yield element, classes[keys[0]]


def write_fields(root: HtmlElement) -> None:
    """Replace each form field by what was entered, and each box by ☒ or ☐."""
    for field in list(root.iter("input", "select", "textarea")):
        kind = field.get("type", "text").lower() if field.tag == "input" else field.tag
        if kind in ("checkbox", "radio"):
            is_switch = _SWITCH.search(" ".join(field.get(name, "") for name in ("class", "id", "name")))
            text = "" if is_switch else "☐" if field.get("checked") is None else "☒"
        elif kind in ("select", "textarea"):
            text = field.xpath("string(.//option[@selected] | self::textarea)")
        else:
            text = (
                field.get("value", "") if kind in ("text", "number", "date", "time", "email", "tel") else ""
            )
        field.clear(keep_tail=True)
        field.tag, field.text = "span", text and re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", f" {text} ")
