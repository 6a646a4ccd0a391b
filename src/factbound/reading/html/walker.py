"""One pass over a flattened tree, in reading order, that writes its blocks into a builder."""

from itertools import islice
from typing import NamedTuple

from lxml import etree
from lxml.html import HtmlElement

from factbound.reading.blocks import FIGURE_LABEL, TABLE_LABEL, Style
from factbound.reading.builder import DocumentBuilder
from factbound.reading.html.elements import ElementRole, is_unseen, line_of, read_table, role_of
from factbound.reading.html.images import image_source, is_ornament, is_url, resolve
from factbound.reading.html.tree import HOLDS_MAIN, text_of

_INLINE = frozenset(("a", "em", "i", "b", "strong", "small", "big", "cite", "q", "dfn", "time", "math"))
_INLINE |= {"label", "bdi", "bdo", "ruby", "nobr", "data", "picture", "source", "img", "br"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_MINOR_HEADING = 7
_MAX_TITLE_WORDS = 12


class _Context(NamedTuple):
    """What held before an element began."""

    element: HtmlElement
    role: ElementRole | None
    style: Style
    furniture: bool
    outline: tuple[tuple[int, str], ...]
    blocks: int


class Walker:
    def __init__(self, builder: DocumentBuilder, base: str) -> None:
        self._builder, self._base = builder, base
        self._pieces: list[str] = []
        self._linked = 0
        self._images: list[HtmlElement] = []
        self._style: Style = "prose"
        self._open: list[_Context] = []
        self._term_depth = self._list_depth = 0
        self._used: HtmlElement | None = None  # a caption that its table has taken
        self._table_caption = ""

    def walk(self, root: HtmlElement) -> None:
        for image in root.iter("img") if not is_url(self._base) else ():
            for source in {image_source(image), image.get("src", ""), image.getparent().get("href", "")}:
                address = resolve(source, self._base) if source else None
                if address and address.location and not is_url(address.location):
                    self._builder.shows.append(address.location)
        self._builder.shows.sort()
        walker = etree.iterwalk(root, events=("start", "end"))
        for event, element in walker:
            if event == "end":
                if self._open and self._open[-1].element is element:
                    self._leave()
                if tail := element.tail:
                    self._pieces.append(tail)
            elif not (self._enter_inline(element) if element.tag in _INLINE else self._enter(element)):
                walker.skip_subtree()
            elif text := element.text:
                self._pieces.append(text)
        self._flush()

    def _enter_inline(self, element: HtmlElement) -> bool:
        """Like `_enter`, returns whether the element's content is still to be read."""
        tag = element.tag
        if tag == "a":
            if element.get("href") is None:
                self._builder.anchor = element.get("id") or element.get("name") or self._builder.anchor
            elif is_unseen(element):
                return False
            else:
                self._linked += len((text_of(element) if len(element) else element.text or "").strip())
        elif tag == "br":
            if self._pieces[-1:] == ["\n"] or (self._pieces[-2:-1] == ["\n"] and self._pieces[-1].isspace()):
                self._flush()
            self._pieces.append("\n")
        elif tag == "img":
            if "math" in element.get("class", ""):
                self._pieces.append(element.get("alt", "") if element.get("aria-hidden") is None else "")
            elif not ((element.tail or "").strip() and "".join(self._pieces[-3:]).strip()):
                self._images.append(element)  # but not an icon in the middle of a sentence
        elif tag in ("b", "strong") and self._is_run_in_title(element):
            self._builder.heading(_MINOR_HEADING + 2 * self._term_depth, line_of(element))
            return False
        elif tag in ("em", "i") and self._is_italic_caption(element):
            self._flush()
            if (
                self._builder.blocks
                and self._builder.blocks[-1].kind == "picture"
                and not self._builder.blocks[-1].text
            ):
                self._builder.blocks[-1].text = line_of(element)
                return False
        return True

    def _starts_paragraph(self, element: HtmlElement) -> bool:
        return element.getparent().tag == "p" and not "".join(self._pieces).strip()

    def _is_italic_caption(self, element: HtmlElement) -> bool:
        return (
            element.getnext() is None and not (element.tail or "").strip() and self._starts_paragraph(element)
        )

    def _is_run_in_title(self, element: HtmlElement) -> bool:
        if self._style != "prose" or self._images or not self._starts_paragraph(element):
            return False
        title, tail = text_of(element).strip(), element.tail or ""
        alone = element.getnext() is None and not tail.strip() and not any(map(str.isdigit, title[4:]))
        own_line = tail.lstrip(" ").startswith("\n") and tail.lstrip()[:1].isupper()
        return (alone or own_line) and _could_be_title(title) and element.find("a") is None

    def _enter(self, element: HtmlElement) -> bool:
        builder, tag, role = self._builder, element.tag, role_of(element)
        if tag == "title" or element is self._used:
            return False
        if role in ("chrome", "furniture") and (tag in ("html", "body") or HOLDS_MAIN(element)):
            role = None
        self._flush()
        if role == "chrome":
            return False
        builder.anchor = element.get("id") or builder.anchor
        self._open.append(
            _Context(element, role, self._style, builder.furniture, builder.outline, len(builder.blocks))
        )
        builder.furniture |= role == "furniture"
        self._list_depth += tag in ("ul", "ol")
        if tag in _HEADINGS or (role == "title" and tag == "p" and _could_be_title(line_of(element))):
            named = element.find("a[@id]")
            builder.anchor = builder.anchor if named is None else named.get("id")
            builder.heading(_HEADINGS.get(tag, _MINOR_HEADING + 2 * self._term_depth), line_of(element))
            return False
        if tag == "pre":
            for line_break in element.iter("br"):
                line_break.text = "\n"
            builder.paragraph(text_of(element), "code")
            return False
        if tag == "dt":
            return self._term(element)
        if tag == "table":
            return self._table(element)
        if role in ("figure", "table"):
            return self._figure(element, role)
        if tag == "li":
            self._style = "list_item"
        elif tag == "dd":
            self._term_depth += 1
            self._style = "prose" if element.getprevious() is None else "definition"
        elif role == "formula" or _is_only_math(element):
            self._style = "formula"
        return True

    def _leave(self) -> None:
        self._flush()
        builder, before = self._builder, self._open.pop()
        tag = before.element.tag
        self._term_depth -= tag == "dd" and before.role not in ("figure", "table")
        self._list_depth -= tag in ("ul", "ol")
        if tag in ("li", "dd") or self._style == "formula":
            self._style = before.style
        builder.furniture = before.furniture
        has_content = len(builder.blocks) > before.blocks and builder.blocks[-1].kind != "heading"
        if tag == "dl" or (has_content and before.role in ("scope", "furniture")):
            # The page's own title outlives the section that it stands in.
            title = builder.outline[:1] if builder.outline and builder.outline[0][0] == 1 else ()
            builder.outline = before.outline if before.outline[:1] == title or not title else title

    def _flush(self) -> None:
        text = "".join(self._pieces)
        self._pieces.clear()
        if text and not text.isspace():
            self._builder.paragraph(text, self._style, self._linked, depth=self._list_depth)
            if self._style == "definition":
                self._style = "prose"
        self._linked = 0
        if self._images:
            for image in self._images:
                self._picture(image, image.get("title", "") if image.get("title") != image.get("alt") else "")
            self._images.clear()

    def _term(self, term: HtmlElement) -> bool:
        """A definition's term heads its description; several terms may share one."""
        if not any(after.tag == "dd" for after in islice(term.itersiblings(), 50)) or self._builder.furniture:
            return True
        names, previous = [line_of(term)], term.getprevious()
        if previous is not None and previous.tag == "dt" and self._builder.outline:
            names.insert(0, self._builder.outline[-1][1])
        self._builder.heading(_MINOR_HEADING + 1 + 2 * self._term_depth, "; ".join(names))
        return False

    def _table(self, table: HtmlElement) -> bool:
        grid = read_table(table)
        caption, self._table_caption = self._table_caption, ""
        if grid is None:
            self._builder.paragraph(caption)
            return True
        own = table.find("caption")
        self._builder.table(grid, caption if own is None else line_of(own))
        self._images += table.iter("img")
        return False

    def _figure(self, figure: HtmlElement, role: ElementRole) -> bool:
        found = (inner for inner in figure.iterdescendants() if role_of(inner) in ("caption", "title"))
        caption = next(
            (inner for inner in found if inner.find(".//img") is None or inner.tag == "figcaption"), None
        )
        if caption is None or figure.find(".//figure") is not None:
            return True
        images = [image for image in figure.iter("img") if caption not in image.iterancestors()]
        if figure.find(".//table") is not None and (role == "table" or not images):
            self._used, self._table_caption = caption, line_of(caption)
            return True
        drawn = [image for image in images if "data-drawing" in image.attrib]
        large = [image for image in images if not is_ornament(image, image_source(image))]
        chosen = {image_source(image): image for image in large or drawn or images}
        for image in chosen.values():
            self._picture(image, _with_panel(caption, image, figure), is_figure=True)
        # Text beside the picture, such as a key to its parts, is read as usual.
        self._used = caption if chosen else None
        for image in images:
            image.attrib.clear()
        return True

    def _picture(self, image: HtmlElement, caption: str, *, is_figure: bool = False) -> None:
        source = image_source(image)
        if not source or (not is_figure and is_ornament(image, source)):
            return
        if address := resolve(source, self._base):
            alt = image.get("alt", "")
            self._builder.picture(caption, alt="" if alt == source else alt, **address._asdict())
            self._builder.blocks[-1].linked = int(image.getparent().tag == "a")
        else:
            self._builder.skipped.append(f"picture {source[:200]}: it lies outside the folder")
            self._builder.paragraph(caption)


def _with_panel(caption: HtmlElement, image: HtmlElement, figure: HtmlElement) -> str:
    """A figure's caption, and then the one that a picture has to itself, which is taken out of the page."""
    whole, holder = line_of(caption), image.getparent()
    own = next((each for each in image.itersiblings() if role_of(each) == "caption"), None)
    if own is None or own is caption or holder is figure or len(holder.findall("img")) > 1:
        return whole
    panel = line_of(own)
    own.clear(keep_tail=True)
    return (
        f"{whole}{' ' if whole.endswith(('.', '。', ':')) else '. '}{panel}"
        if whole and panel
        else whole or panel
    )


def _could_be_title(text: str) -> bool:
    return (
        0 < len(text.split()) <= _MAX_TITLE_WORDS
        and text[-1] not in ".!,;。"
        and not (FIGURE_LABEL.match(text) or TABLE_LABEL.match(text))
    )


def _is_only_math(element: HtmlElement) -> bool:
    if element.tag != "p" or len(element) != 1 or element[0].tag != "math":
        return False
    return not f"{element.text or ''}{element[0].tail or ''}".strip(" \n.,")
