"""A page as a tree of what a reader sees: no struck or hidden text, and inline markup as plain text."""

import re
from collections import Counter
from collections.abc import Iterator

from lxml import etree
from lxml.html import HtmlElement

from factbound.core.errors import UnreadableError
from factbound.reading.characters import bracketed, subscript, superscript
from factbound.reading.marks import HIDDEN, STRUCK

_SPACED = frozenset("=×≈≤≥<>→∝≠±")
_TOKENS = frozenset(("mi", "mn", "mo", "mtext", "ms"))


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
    """Removes struck and hidden elements. On the `web`, what a style sheet hides stays: a click shows it."""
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
        _become(field, text and f" {text} ")


def math_text(element: HtmlElement) -> str:
    tag = element.tag.rpartition(":")[2]
    if tag in _TOKENS:
        text = "".join(element.itertext()).strip("\u2061\u2062\u2063")
        return f" {text.strip()} " if text.strip() in _SPACED else text
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if tag == "mspace":
        return " " + "".join(map(math_text, element))
    parts = [math_text(child) for child in element]
    match tag, [part.strip() for part in parts]:
        case "msup", [base, power]:
            return base + superscript(power)
        case "msub" | "munder", [base, index]:
            return base + subscript(index)
        case "msubsup" | "munderover", [base, index, power]:
            return base + subscript(index) + superscript(power)
        case "mfrac", [above, below]:
            # Bare, 1 and 1/2 would read as 11/2.
            gap = " " if element.getprevious() is not None else ""
            return f"{gap}{bracketed(above)}/{bracketed(below)}{' ' if element.getnext() is not None else ''}"
        case "msqrt", _:
            return "√" + bracketed("".join(parts).strip())
        case "mroot", [base, degree]:
            return f" {superscript(degree)}√{bracketed(base)}"
        case "mfenced", items:
            return "".join((element.get("open", "("), ", ".join(items), element.get("close", ")")))
        case "mtable", rows:
            return "; ".join(filter(None, rows))
        case "mtr", cells:
            return " ".join(cells)
    return "".join(parts)


MAX_NESTING = 2048  # libxml2's own limit
EMBEDDED = "embedded:"
_DATA_URI = re.compile(rb"data:image/[\w.+-]+;base64,[A-Za-z0-9+/=\r\n]{120,}")
_DRAWING = re.compile(rb"<svg\b(?:(?!/?svg\b)[^<]*+<)++/svg>")
_UNSEEN = ("script", "style", "template", "iframe", "svg", "button", "rt", "rp")
_INLINE = ("span", "code", "tt", "kbd", "samp", "var", "font", "abbr", "acronym", "u", "mark", "ins", "wbr")
_UNSEEN_SPANS = etree.XPath(
    ".//span[@aria-hidden='true' or contains(@class, 'editsection') or contains(@class, 'sr-only')"
    " or contains(@class, 'visually-hidden')][not(.//math)]"
)
# The search above is slow on highlighted code, and most pages can skip it.
_HIDING_WORDS = ("hidden", "editsection", "sr-only")
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe)\b([^<>]*)/>")
_NOTE_MARK = re.compile(r"\s*\[[^\]]{1,30}\]\s*")


def mark_embedded(data: bytes, *, drawings: bool = True) -> bytes:
    """Replace pictures that are written into the page by the byte ranges from which to load them."""
    found = [(match.span(), b"%s") for match in _DATA_URI.finditer(data)]
    if drawings:
        found += [(match.span(), b"<img data-drawing src=%s>") for match in _DRAWING.finditer(data)]
    pieces, done = [], 0
    for (start, end), form in sorted(found):
        if start >= done:
            pieces += [data[done:start], form % f"{EMBEDDED}{start}-{end}".encode()]
            done = end
    return b"".join([*pieces, data[done:]])


def parse(markup: str) -> HtmlElement:
    if markup.lstrip().startswith("<?xml"):  # read as HTML, XHTML's <title/> would swallow the page
        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # lxml.html's own parser runs Python code to choose a class for every element that is visited.
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(HtmlElement))
    root = etree.fromstring(markup.encode(errors="replace"), parser)
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        raise UnreadableError(f"its elements are nested more than {MAX_NESTING} deep")
    if root is None:
        raise UnreadableError("it is empty")
    return root


def text_of(element: HtmlElement) -> str:
    return str(etree.tostring(element, method="text", encoding="unicode", with_tail=False))


def flatten_inline(root: HtmlElement, markup: str, left_out: Counter[str], *, web: bool = False) -> None:
    """Write formulas, exponents and form fields out as text, and remove what is struck or never seen."""
    remove_withdrawn(root, left_out, web=web)
    write_fields(root)
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    for element in _UNSEEN_SPANS(root) if any(word in markup for word in _HIDING_WORDS) else ():
        _become(element, "")
    for element in list(root.iter("math", "m:math", "mml:math")):
        _become(element, " ".join(math_text(element).split()), "math")
    for element in root.xpath(".//span[contains(@class, 'math')][not(*)]") if "\\(" in markup else ():
        element.text = (element.text or "").removeprefix("\\(").removesuffix("\\)")  # left for MathJax
    for element in reversed(list(root.iter("sup", "sub"))):
        text = text_of(element)
        if element.tag == "sub":
            _become(element, subscript(text))
        else:
            # A footnote's number after "1990" must not be read as a power.
            is_note = element.find(".//a") is not None or (
                element.getparent().tag == "a" and _fills_link(element)
            )
            _become(element, "" if is_note or _NOTE_MARK.fullmatch(text) else superscript(text))
    etree.strip_tags(root, *_INLINE)


def _fills_link(element: HtmlElement) -> bool:
    return not (element.getparent().text or "").strip() and element.getprevious() is None


def _become(element: HtmlElement, text: str, tag: str = "span") -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, re.sub("[\x00-\x1f\ufffe\uffff]", " ", text)
