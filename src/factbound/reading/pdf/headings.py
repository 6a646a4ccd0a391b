"""A PDF's title and headings, told from how their lines are set."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from factbound.reading.characters import tidy
from factbound.reading.pdf.layout import DIVISION
from factbound.reading.pdf.page import HYPHEN, Line, Page, Region

_MADE_UP_TITLE = re.compile(r"(?i)untitled|^microsoft \w+ -|^\(?anonymous|presentation$|\.\w{2,4}$|^\S*$")
_WORD = re.compile(r"[^\W\d_]{2,}")
_FULL_STOP = re.compile(r"(?<!\.[A-Z])\.$")  # not that of "U.S."
_MAX_TITLE_LENGTH = 250
_MAX_HEADING_LENGTH = 200
_NUMBERED = re.compile(
    r"(?:\d{1,2}|[A-Z](?=\.\d)|(?i:note) \d{1,2})((?:\.\d{1,2})*)\.?(?:[ :–—-]+[A-Z]|[A-Z][a-z]{3})"
)
_SMALL_CAPITALS = re.compile(r"(?:[IVX]+\.|\d\.?) [A-Z][A-Z ,&-]{3,}|REFERENCES|ABSTRACT")
_NO_DIVISION, _NO_NUMBER = 3, 9


def title_of(pages: list[Page], stated: str, body: float) -> str:
    """The title in the file's properties if its first pages bear it out, or else their largest words."""
    opening = [page for page in pages if page.lines][:3]
    text = " ".join(line.text for page in opening for line in page.lines).lower()
    shown = _largest_words(opening[0].lines, body) if opening else ""
    shown = tidy(
        re.sub(
            rf"(\w*){HYPHEN} ?(\w*)",
            lambda own: own[1] + "-" * ((own[1] + own[2]).lower() not in text) + own[2],
            shown,
        )
    )
    if _MADE_UP_TITLE.search(stated):
        return shown
    seen = set(_WORD.findall(text))
    words = _WORD.findall(stated.lower())
    is_borne_out = sum(word in seen for word in words) > len(words) * 0.8
    return stated if not shown or (is_borne_out and stated.lower() not in shown.lower()) else shown


def _largest_words(lines: list[Line], body: float) -> str:
    """Neighbouring lines of the largest size; a title of a word or two takes in the large line beside it."""
    worded = [line for line in lines if _WORD.search(line.text) and len(line.segments) < 3]
    runs = [list(run) for _, run in groupby(worded, key=lambda line: (round(line.size), line.face))]
    runs = [run for run in runs if 3 < sum(len(line.text) for line in run) < _MAX_TITLE_LENGTH]
    large = [run for run in runs if run[0].size > body * 1.14]
    if not large:
        first = runs[0][0] if runs else None
        is_title = first and first is worded[0] and first.face == "bold" and first.size > body * 0.95
        return _joined(runs[0]) if is_title else ""
    best = max(large, key=lambda run: (round(run[0].size), -run[0].box.top))
    above = [run for run in large if run[0].box.top < best[0].box.top and len(_joined(run).split()) > 2]
    if above and " " not in _joined(best) and best[0].box.top - above[-1][-1].box.top > best[0].size * 3:
        return _joined(max(above, key=lambda run: run[0].size))  # the largest word is a logo
    if len(_joined(best).split()) < 3:
        near = [run for run in large if run is not best and run[0].size > best[0].size * 0.4]
        for run in near:
            if 0 < best[0].box.top - run[-1].box.top < best[0].size * 3:
                return f"{_joined(run)} {_joined(best)}"
        for run in near:
            if 0 < run[0].box.top - best[-1].box.top < best[0].size * 2 and not run[0].text.endswith("."):
                return f"{_joined(best)} {_joined(run)}"
    return _joined(best)


def _joined(run: list[Line]) -> str:
    """The lines up to the first wide gap."""
    end = next(
        (n for n in range(1, len(run)) if not 0 < run[n].box.top - run[n - 1].box.top < run[n].size * 2.2),
        len(run),
    )
    return " ".join(line.text for line in run[:end])


class Outline:
    """Which regions are headings, and at what level, judged by the styles of the whole document."""

    def __init__(self, pages: list[tuple[Page, list[Region]]], body: float) -> None:
        self._body = body
        self._prose = " ".join(
            line.text for page, _ in pages for line in page.lines if not line.text.isupper()
        )
        found = [pair for page, own in pages for pair in self._headings(page, own)]
        # Headings that are numbered alike rank alike, even where one of them is all capitals.
        usual = Counter(style for region, style in found if _NUMBERED.match(region.text)).most_common()
        styles = {
            id(region): next(own for own, _ in usual if (own.size, own.depth) == (style.size, style.depth))
            if _NUMBERED.match(region.text)
            else style
            for region, style in found
        }
        ranks = {look: rank for rank, look in enumerate(sorted({own[:-1] for own in styles.values()}), 1)}
        self._styles, self._levels = styles, {key: ranks[style[:-1]] for key, style in styles.items()}
        self._parallel = _parallel([region for region, _ in found], self._levels)
        self._open: list[tuple[int, HeadingStyle, bool]] = []  # with whether it began a page
        self._inner = {self.level(region) for _, own in pages[1:] for region in own}

    def level(self, region: Region) -> int | None:
        return self._levels.get(id(region))

    def is_counted(self, region: Region) -> bool:
        return self._styles[id(region)].is_counted

    def is_parallel(self, region: Region) -> bool:
        """Whether other parts of the document have the same heading, as each segment has its "Revenues"."""
        return id(region) in self._parallel and not self.is_counted(region)

    def recurs(self, level: int) -> bool:
        """Whether any heading after the first page has this level."""
        return level in self._inner

    def closes(self, region: Region, *, opens_page: bool, heads_table: bool) -> int:
        """The highest level that a heading ends. Call it for each heading, in order.

        Reports are put together from parts whose styles say nothing about their rank. So a title at the top
        of a page ends sections in much the same type that began a page too, or any such if a table fills it.
        """
        level, style = self._levels[id(region)], self._styles[id(region)]
        own = level
        if opens_page and (heads_table or not (style.is_lower_case and style.is_flush)):
            for other_level, other, began_page in reversed(self._open):
                if other.is_counted or style.is_counted or other.size <= style.size * 1.3:
                    break
                level = min(level, other_level) if began_page or heads_table else level
        self._open = [*(entry for entry in self._open if entry[0] < level), (own, style, opens_page)]
        return level

    def _headings(self, page: Page, regions: list[Region]) -> Iterator[tuple[Region, "HeadingStyle"]]:
        texts = [region for region in regions if not (region.grid or region.locator)]
        if is_slide(page):
            upper = [own for own in texts if own.box.top < page.box.height * 0.3 and _reads_as_heading(own)]
            if title := max(upper, key=lambda own: (own.lines[0].size, -own.box.top), default=None):
                yield title, HeadingStyle(-1000)
            return
        for region in texts:
            if _reads_as_heading(region) and self._stands_out(region, texts):
                yield region, _style(region, page, self._body, self._is_set_in_capitals(region.text))

    def _is_set_in_capitals(self, text: str) -> bool:
        """Not so a name that the prose writes in capitals too, such as "COVID-19"."""
        if not text.isupper() or " " in text:
            return text.isupper()
        return self._prose.count(f" {text} ") <= self._prose.count(f" {text.capitalize()} ")

    def _stands_out(self, region: Region, others: list[Region]) -> bool:
        line, text = region.lines[0], region.text
        if line.size > self._body * 1.14 or _SMALL_CAPITALS.fullmatch(text):
            return True
        if line.size < self._body * (0.8 if line.face == "bold" and text.isupper() else 0.9):
            return False
        if line.face == "bold":
            return all(own.face == "bold" for own in region.lines) or text.endswith(")")
        # Italics and capitals set other things apart too, so only a short line with text under it counts.
        is_marked = line.face == "italic" or (line.face == "plain" and text.isupper() and len(text) > 5)
        return (
            is_marked
            and len(text) < (70 if line.face == "italic" else 110)
            and text[0].isalnum()
            and (len(region.lines) == 1 or text.isupper())
            and (text.isupper() or any(_is_under(other, region) for other in others))
        )


def _parallel(headings: list[Region], levels: dict[int, int]) -> set[int]:
    """The ids of the headings that stand three times, or twice after the same one."""
    names = [(levels[id(region)], region.text.lower()) for region in headings]
    alone, paired = Counter(names), Counter(pairwise(names))
    return {
        id(region)
        for region, pair in zip(headings[1:], pairwise(names), strict=True)
        if alone[pair[1]] > 2 or paired[pair] > 1
    }


class HeadingStyle(NamedTuple):
    """Sorts from the highest heading to the lowest."""

    size: int  # negative
    division: int = _NO_DIVISION
    is_flush: bool = False  # not centred
    depth: int = 0  # of its number: 3 for "3.1.4"
    is_lower_case: bool = False
    weight: int = 0
    is_counted: bool = False  # a numbered section, part or item


def is_slide(page: Page) -> bool:
    sizes = sorted(line.size for line in page.lines)
    is_large = bool(sizes) and sizes[len(sizes) // 2] > page.box.height * 0.022
    return (
        page.is_upright
        and page.box.width > page.box.height * 1.2
        and (is_large or len(sizes) < 25 or page.is_scan)
    )


def _reads_as_heading(region: Region) -> bool:
    text = region.text
    if (
        len(region.lines) > 4
        or len(text) > _MAX_HEADING_LENGTH
        or any(len(line.segments) > 2 for line in region.lines)
    ):
        return False
    # A full stop may end a heading that is no sentence: "Item 2. Properties."
    words = [word for word in _WORD.findall(text) if len(word) > 4]
    is_name = all(word[0].isupper() for word in words) and (
        len(words) > 1 or DIVISION.match(text) or _NUMBERED.match(text)
    )
    if (
        text[-1] in ",;。*†"
        or (_FULL_STOP.search(text) and not is_name)
        or text[0].islower()
        or text[0] in "(☐☒•"
    ):
        return False
    return sum(map(str.isalpha, text)) >= max(len(text.lstrip("0123456789. ")) * 0.5, 2)


def _is_under(paragraph: Region, heading: Region) -> bool:
    gap, first = paragraph.box.top - heading.box.bottom, paragraph.lines[0]
    is_text = first.face != heading.lines[0].face and len(paragraph.text) > 60 and first.text[0].isupper()
    return is_text and 0 <= gap < first.size * 2.5 and paragraph.box.shares_columns(heading.box)


def _style(region: Region, page: Page, body: float, in_capitals: bool) -> HeadingStyle:
    line, text = region.lines[0], region.text
    size = -round(line.size if abs(line.size - body) > body * 0.08 else body)
    if division := DIVISION.match(text):
        return HeadingStyle(size, division.lastindex or 0, is_counted=True)
    numbered = _NUMBERED.match(text)
    is_centred = (
        abs(line.box.left + line.box.right - page.box.width) < 24 and line.box.left > page.box.width * 0.16
    )
    weight = 0 if line.face == "bold" and "ital" not in line.font.lower() else 1 if line.face == "bold" else 2
    depth = numbered[1].count(".") + 1 if numbered else 1 if line.size > body * 1.08 else _NO_NUMBER
    return HeadingStyle(size, _NO_DIVISION, not is_centred, depth, not in_capitals, weight, bool(numbered))
