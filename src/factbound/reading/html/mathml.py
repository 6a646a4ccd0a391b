"""MathML as one line of text."""

from lxml.html import HtmlElement

from factbound.reading.characters import bracketed, subscript, superscript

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
