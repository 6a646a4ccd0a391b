"""A page as a tree in which inline markup and MathML have become plain text."""

import re
from collections import Counter

from lxml import etree
from lxml.html import HtmlElement

from factbound.core.errors import UnreadableError
from factbound.reading.characters import bracketed, subscript, superscript
from factbound.reading.html.withdrawn import remove_withdrawn, write_fields

_SPACED = frozenset("=×≈≤≥<>→∝≠±")
_TOKENS = frozenset(("mi", "mn", "mo", "mtext", "ms"))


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
