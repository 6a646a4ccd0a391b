"""A formula in LaTeX as a small tree, and that tree as MathML and as Word's maths. None of it is executed."""

from html import unescape
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from factbound.render.text import printable

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

LONGEST = 2_000  # characters
TOKENS = ("mi", "mn", "mo", "mtext")
# For each MathML element, Word's element and the names of its parts.
SHAPES = {
    "mfrac": ("f", ("num", "den")),
    "msub": ("sSub", ("e", "sub")),
    "msup": ("sSup", ("e", "sup")),
    "msubsup": ("sSubSup", ("e", "sub", "sup")),
    "munderover": ("sSubSup", ("e", "sub", "sup")),
    "munder": ("limLow", ("e", "lim")),
    "mover": ("limUpp", ("e", "lim")),
    "mroot": ("rad", ("e", "deg")),
}


class Formula(NamedTuple):
    """A MathML element of a known kind, without its attributes."""

    tag: str
    text: str = ""
    parts: tuple["Formula", ...] = ()


def read_latex(latex: str) -> Formula:
    """What cannot be read is shown as it was written."""
    from latex2mathml.converter import convert_to_element

    try:
        return _known(convert_to_element(latex)) if len(latex) <= LONGEST else Formula("mtext", latex)
    except Exception:  # noqa: BLE001 - its errors have no common base
        return Formula("mtext", latex)


def _known(element: "Element") -> Formula:
    tag, parts = element.tag, tuple(map(_known, element))
    if tag == "mspace":
        return Formula("mtext", "\u2009")
    if tag in TOKENS and not parts:
        return Formula(tag, printable(unescape(element.text or "")))
    fits = len(parts) == len(SHAPES[tag][1]) if tag in SHAPES else tag in ("msqrt", "mtable", "mtr", "mtd")
    return Formula(tag if fits else "mrow", "", parts)


def as_mathml(latex: str, *, displayed: bool = False) -> Markup:
    def written(formula: Formula) -> Markup:
        inside = formula.text or Markup().join(map(written, formula.parts))
        fixed = Markup(' stretchy="false"') if formula.text in ("(", ")", "|") else ""
        return Markup("<{0}{1}>{2}</{0}>").format(formula.tag, fixed, inside)

    style = "true" if displayed else "false"
    return Markup('<math displaystyle="{}">{}</math>').format(style, written(read_latex(latex)))


def as_word_maths(latex: str) -> str:
    """An `m:oMath` element."""

    def wrap(name: str, inside: str) -> Markup:
        return Markup("<m:{0}>{1}</m:{0}>").format(name, inside)

    def written(formula: Formula) -> Markup:
        parts = list(map(written, formula.parts))
        if formula.tag in TOKENS:
            upright = Markup('<m:rPr><m:sty m:val="p"/></m:rPr>') * (
                formula.tag != "mi" or len(formula.text) > 1
            )
            return wrap("r", upright + Markup('<m:t xml:space="preserve">{}</m:t>').format(formula.text))
        if formula.tag == "msqrt":
            hidden = Markup('<m:radPr><m:degHide m:val="1"/></m:radPr><m:deg/>')
            return wrap("rad", hidden + wrap("e", Markup().join(parts)))
        if formula.tag in SHAPES:
            name, roles = SHAPES[formula.tag]
            named = list(map(wrap, roles, parts))
            return wrap(name, Markup().join(named[::-1] if name == "rad" else named))
        name = {"mtable": "m", "mtr": "mr", "mtd": "e"}.get(formula.tag, "")
        return wrap(name, Markup().join(parts)) if name else Markup().join(parts)

    namespace = "http://schemas.openxmlformats.org/officeDocument/2006/math"
    return f'<m:oMath xmlns:m="{namespace}">{written(read_latex(latex))}</m:oMath>'
