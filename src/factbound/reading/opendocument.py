"""OpenDocument texts and presentations, whose elements are renamed to HTML's."""

from collections import Counter
from zipfile import ZipFile

from lxml import etree

from factbound.reading.builder import DocumentBuilder
from factbound.reading.html.images import MEMBER
from factbound.reading.html.page import read_markup
from factbound.reading.html.tree import math_text
from factbound.reading.limits import open_archive
from factbound.reading.marks import COMMENTS, HIDDEN, STRUCK
from factbound.reading.office import beside, member_tree

OFFICE, STYLE, TABLE, TEXT, DRAW = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text", "drawing")
)
_TAGS = {
    "p": "p",
    "list": "ul",
    "list-item": "li",
    "table": "table",
    "table-header-rows": "thead",
    "table-row": "tr",
    "table-cell": "td",
    "line-break": "br",
    "text-box": "div",
    "table-of-content": "nav",
    "covered-table-cell": "template",
    "table-column": "template",
    "note-citation": "template",
    "title": "template",
    "desc": "template",
    "forms": "template",
}
_LEFT_OUT = {"annotation": COMMENTS, "deletion": STRUCK, "hidden-text": HIDDEN}
_SPANS = (("row", "rows"), ("col", "columns"))
_REPEATED_ON_SLIDES = ("page-number", "footer", "date-time")


def read(data: bytes) -> DocumentBuilder:
    archive = open_archive(data)
    content, meta = member_tree(archive, "content.xml"), member_tree(archive, "meta.xml")
    trees = (member_tree(archive, "styles.xml"), content)
    builder = DocumentBuilder(meta.findtext(".//{*}title") or "")
    builder.front.author = meta.findtext(".//{*}initial-creator") or ""
    withdrawn, shifts = withdrawn_styles(*trees), _shifts(*trees)
    slides = content.findall(f".//{DRAW}page")
    for number, part in enumerate(slides or content.findall(OFFICE + "body"), 1):
        if slides:
            builder.page, builder.outline = number, ()
        _insert_objects(part, archive, builder.skipped)
        _rename(part, withdrawn, shifts, builder.left_out)
        read_markup(etree.tostring(part, method="html", encoding="unicode"), MEMBER, builder)
    return builder


def _insert_objects(root: etree._Element, archive: ZipFile, skipped: list[str]) -> None:
    """Puts each chart's values and each equation in its object's place, and names what else is embedded."""
    for holder in list(root.iter(DRAW + "object", DRAW + "object-ole")):
        member = beside("", _properties(holder).get("href", "") + "/content.xml")
        content = holder if len(holder) else member_tree(archive, member)
        if (formula := next(content.iter("{*}math"), None)) is not None:
            for element in formula.iter("{*}*"):
                element.tag = etree.QName(element).localname
            holder[:], holder.text = [], " ".join(math_text(formula).split())
        elif (table := content.find(f".//{{*}}chart/{TABLE}table")) is not None:
            holder[:] = [*content.iterfind(f".//{{*}}chart/{{*}}title/{TEXT}p"), table]
        else:
            skipped.append("an embedded file: it is not read")
    if controls := sum(1 for _ in root.iter(DRAW + "control")):
        skipped.append(f"form controls ({controls}): they are not read; save as PDF")


def withdrawn_styles(*trees: etree._Element) -> dict[str, str]:
    """The styles that strike or hide their text, each with which of the two it does."""
    own, parents = {}, {}
    for style in (style for tree in trees for style in tree.iter(STYLE + "style")):
        name, said = style.get(STYLE + "name"), _properties(style)
        parents[name] = style.get(STYLE + "parent-style-name")
        if said.get("display") == "none" or said.get("visibility") == "hidden":
            own[name] = HIDDEN
        elif stroke := said.get("text-line-through-style"):
            own[name] = "" if stroke == "none" else STRUCK
    causes = {
        name: own.get(name, own.get(parent, own.get(parents.get(parent)))) for name, parent in parents.items()
    }
    return {name: cause for name, cause in causes.items() if cause}


def _properties(*elements: etree._Element) -> dict[str, str]:
    """The attributes of elements and of a style's children, by their local names."""
    holders = [
        child for element in elements for child in (element if element.tag == STYLE + "style" else [element])
    ]
    return {name.rpartition("}")[2]: value for holder in holders for name, value in holder.items()}


def _shifts(*trees: etree._Element) -> dict[str, str]:
    """The styles that raise or lower their text, as "sup" or "sub"."""
    styles = (style for tree in trees for style in tree.iter(STYLE + "style"))
    positions = {style.get(STYLE + "name"): _properties(style).get("text-position", "0") for style in styles}
    return {
        name: "sub" if position.startswith(("sub", "-")) else "sup"
        for name, position in positions.items()
        if not position.startswith("0")
    }


def _rename(
    root: etree._Element, withdrawn: dict[str, str], shifts: dict[str, str], left_out: Counter[str]
) -> None:
    for note in list(root.iter(TEXT + "note-body")):  # a footnote lies in the middle of its sentence
        root.append(note)
    for element in list(root.iter("{*}*")):
        name, said = etree.QName(element).localname, _properties(element)
        style = said.get("style-name", "")
        cause = (
            _LEFT_OUT.get(name) or withdrawn.get(style) or (HIDDEN if said.get("display") == "none" else "")
        )
        tag, attributes = _TAGS.get(name, "span"), {}
        if cause:
            left_out[cause] += bool("".join(element.itertext()).strip())
            element.clear(keep_tail=True)
        elif name == "h" or (name == "p" and style == "Title") or said.get("class") == "title":
            tag = f"h{min(int(said.get('outline-level') or 0) + 1, 6)}"
        elif said.get("class") in _REPEATED_ON_SLIDES:
            tag = "template"
        elif name == "span":
            tag = shifts.get(style, tag)
        elif name in ("s", "tab"):
            element.text = " "
        elif name == "image" and not len(element.xpath("preceding-sibling::*")):
            frame = element.getparent()
            alt = frame.findtext("{*}desc") or frame.findtext("{*}title") or ""
            tag, attributes = "img", {"src": said.get("href", ""), "alt": alt}
        elif name == "table":
            attributes = {"data-headed": ""}
        elif name == "table-cell":
            attributes = {way + "span": said.get(f"number-{whole}-spanned", "1") for way, whole in _SPANS}
        element.attrib.clear()
        element.attrib.update(attributes)
        element.tag = tag
    etree.strip_elements(root, "template", with_tail=False)
    etree.strip_tags(root, "span")
