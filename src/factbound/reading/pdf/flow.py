"""Regions in reading order become headings, paragraphs, tables and pictures, each with its place."""

import re
from collections.abc import Iterable, Iterator

from factbound.reading.blocks import RawBlock
from factbound.reading.builder import DocumentBuilder, compact
from factbound.reading.characters import tidy, unwrapped
from factbound.reading.pdf.headings import Outline, is_slide
from factbound.reading.pdf.layout import SENTENCE_END, is_any_caption
from factbound.reading.pdf.listings import listing
from factbound.reading.pdf.page import HYPHEN, Box, Line, Page, Region, around
from factbound.reading.plain import BULLET
from factbound.reading.sentences import split_sentences

_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*+){HYPHEN} ?(\w*)")
_INNER_STOP = re.compile(r"[.!?][\"”’)]* ")
_NARROW = 150  # points
_INDENT = 8
_MIN_PANEL_HEIGHT = 90
_MAX_BLOCKS_AT_BREAK = 3  # within a listing: a footer, and notes that it is continued


class Flow:
    def __init__(self, builder: DocumentBuilder, pages: list[tuple[Page, list[Region]]], body: float) -> None:
        self._builder, self._pages, self._body = builder, pages, body
        self._outline = Outline(pages, body)
        text = " ".join(region.text for _, own in pages for region in own).lower()
        # The document's words are needed only to mend broken ones.
        parts = _BROKEN_WORD.split(text) if HYPHEN in text else []
        self._words = set(re.findall(r"[\w-]+", " ".join(set(" ".join(parts[::3]).split()))))
        broken = list(map(str.__add__, parts[1::3], parts[2::3])) if self._words else []
        divided = sum(whole in self._words for whole in broken)
        self._divides_words = divided * 4 >= len(broken) or len(broken) < 4
        self._outside: tuple[tuple[int, str], ...] | None = None  # the headings around an open panel
        self._last_heading: Region | None = None
        self._unfinished: tuple[RawBlock, Region] | None = None
        self._listing: tuple[int, int | None, Box] | None = None  # of the last code: blocks, page, box
        faces = [line.face for _, own in pages for region in own for line in region.lines]
        self._is_typewritten = faces.count("fixed") > len(faces) * 0.7

    def write(self) -> None:
        builder, stacked = self._builder, None
        for page, regions in self._pages:
            builder.page, opens_page = page.number, True
            heads_table = any(own.grid and len(own.grid.rows) > 12 for own in regions[:4]) and all(
                own.grid or len(own.lines) < 4 for own in regions[:3]
            )
            if is_slide(page):
                builder.outline, self._unfinished, stacked = (), None, None
                regions = sorted(regions, key=lambda region: not self._outline.level(region))
            panels = _panels(page)
            for region in regions:
                self._mind_panels(region, panels)
                # A slide that is only a title says that much.
                if (level := self._outline.level(region)) and not (is_slide(page) and len(regions) == 1):
                    ended = self._outline.closes(region, opens_page=opens_page, heads_table=heads_table)
                    stacked = self._heading(region, level, ended, stacked)
                else:
                    self._block(region, page)
                    opens_page, stacked = False, None
            if page.number == 1 and len(self._pages) > 4:  # a cover's large words head nothing after it
                has_text = any(len(own.lines) > 7 for own in regions)
                inner = [entry for entry in builder.outline if self._outline.recurs(entry[0] // 2)]
                builder.outline, stacked = (tuple(inner) or builder.outline[-1:]) if has_text else (), None

    def _mind_panels(self, region: Region, panels: list[Box]) -> None:
        """Saves the outline at a heading in a shaded panel, and restores it after the panel."""
        is_inside = any(panel.holds_centre_of(region.box) for panel in panels)
        if is_inside and self._outline.level(region) and self._outside is None:
            self._outside = self._builder.outline
        elif (
            not is_inside
            and self._outside is not None
            and (len(region.lines) > 1 or self._outline.level(region))
        ):
            self._builder.outline, self._outside = self._outside, None

    def _heading(self, region: Region, level: int, ended: int, stacked: int | None) -> int:
        """Writes a heading and gives its level. `stacked` is the level of one straight above it."""
        builder, outline, text = self._builder, self._outline, self._join(line.text for line in region.lines)
        last, self._last_heading = self._last_heading, region
        alike = {rank: name for rank, name in builder.outline if rank // 2 == level}
        if stacked is None:
            # A heading that every part has is the last subtitle's sibling.
            follows_subtitle = ended == level and len(alike) == 2 and text not in alike.values()
            is_subtitle = follows_subtitle and outline.is_parallel(region)
            if not is_subtitle:
                builder.outline = tuple(entry for entry in builder.outline if entry[0] < ended * 2)
        else:
            assert last
            # "Item 7" is no subtitle of an empty "Item 6".
            is_subtitle = stacked // 2 == level and not all(map(outline.is_counted, (last, region)))
            # Of three alike, the second names the part, unless every part has it.
            if is_subtitle and stacked % 2 and stacked in alike and not outline.is_parallel(last):
                above = (entry for entry in builder.outline if entry[0] < level * 2)
                builder.outline = (*above, (level * 2, alike[stacked]))
        builder.heading(level * 2 + is_subtitle, text)
        self._unfinished = None
        return level * 2 + is_subtitle

    def _block(self, region: Region, page: Page) -> None:
        builder, lines = self._builder, list(_pieces(region.lines, page))
        *parts, last = (self._join(line.text for line in part.lines) for part in region.parts or [region])
        text = " ".join(
            [*(own if SENTENCE_END.search(own) or own[-1:] == "…" else f"{own}." for own in parts), last]
        )
        if region.grid:
            builder.table(
                region.grid, text, boxes=[compact([page.shown(box)] if box else []) for box in region.cells]
            )
        elif region.locator:
            builder.picture(text, alt=region.labels, locator=region.locator, lines=lines)
        elif not text:
            return
        elif self._is_code(region):
            self._code(region, lines)
        elif self._is_stray(region, page):
            builder.furniture = True
            builder.paragraph(text, lines=lines)
            builder.furniture = False
        elif head := _run_in_head(region, text):
            outline, self._unfinished = builder.outline, None
            builder.heading(outline[-1][0] + 1 if outline else 1, head)
            self._paragraph(text[len(head) :].lstrip(), region, lines)
            builder.outline = outline  # nothing shows that it heads more than its own paragraph
        else:
            self._paragraph(text, region, lines)

    def _is_code(self, region: Region) -> bool:
        """A full stop ends prose, but also a listing's last comment."""
        may_be_prose = self._is_typewritten or len(region.lines) == 1
        is_fixed = all(line.face == "fixed" for line in region.lines)
        return is_fixed and not (
            may_be_prose and region.text.endswith(".") and not region.text.endswith("...")
        )

    def _code(self, region: Region, lines: list[tuple[str, Box]]) -> None:
        """Code that goes on after a blank line or a page break keeps the margin of the code before it."""
        builder, box = self._builder, region.box
        if self._listing:
            count, page, before = self._listing
            between = _MAX_BLOCKS_AT_BREAK if page != builder.page else 0
            if len(builder.blocks) - count <= between and before.shares_columns(box):
                box = around([before, box])
        builder.paragraph(listing(region.lines, box.left), "code", lines=lines)
        self._listing, self._unfinished = (len(builder.blocks), builder.page, box), None

    def _is_stray(self, region: Region, page: Page) -> bool:
        """Small print in the margin, or a label."""
        is_small = region.box.width < _NARROW and region.lines[0].size < self._body * 0.93
        return is_small and region.text[-1] != "." and not is_slide(page) and not BULLET.match(region.text)

    def _paragraph(self, text: str, region: Region, lines: list[tuple[str, Box]]) -> None:
        builder, bullet = self._builder, BULLET.match(text)
        is_open = not SENTENCE_END.search(region.lines[-1].text)
        if self._unfinished and not bullet and _carries_on(self._unfinished[1], region.lines[0]):
            block, before = self._unfinished
            # Across a page, only the broken sentence moves, so that the others are cited on their own page.
            cut = len(text) if block.page == builder.page else split_sentences(text)[0][1]
            is_broken = before.lines[-1].text.endswith(HYPHEN)
            start = block.text.removesuffix("-") + HYPHEN if is_broken else block.text
            block.text, text = self._join([start, text[:cut]]), text[cut:]
            block.lines += lines if block.page == builder.page else []
            self._unfinished = (block, region) if is_open and not text else None
        if text := text[bullet.end() :] if bullet else text:
            depth = round(region.lines[0].box.left / _INDENT)
            builder.paragraph(text, "list_item" if bullet else "prose", depth=depth, lines=lines)
            # A footnote may stand between the halves of a sentence.
            if region.lines[-1].size > self._body * 0.93 or not self._unfinished:
                is_prose = len(text) > 25 and len(region.lines[-1].segments) < 3 and builder.blocks
                self._unfinished = (builder.blocks[-1], region) if is_open and is_prose else None

    def _join(self, lines: Iterable[str]) -> str:
        text = unwrapped(lines)
        return tidy(_BROKEN_WORD.sub(self._mend, text) if HYPHEN in text else text)

    def _mend(self, broken: re.Match[str]) -> str:
        """Drop a hyphen at a line's end, unless the document shows that it belongs to the word."""
        head, tail = broken[1], broken[2]
        whole, hyphenated = head + tail, f"{head}-{tail}"
        if tail[:1].isalpha() and whole.lower() in self._words:
            return whole
        both_words = min(len(head), len(tail)) > 3 and {head.lower(), tail} <= self._words
        keep = not tail[:1].islower() or not head.isalpha() or hyphenated.lower() in self._words or both_words
        return hyphenated if keep or not self._divides_words else whole


def _panels(page: Page) -> list[Box]:
    shaded = (box for box, colour in zip(page.fills, page.colours, strict=True) if min(colour) < 250)
    return [box for box in shaded if box.height > _MIN_PANEL_HEIGHT and box.area < page.box.area * 0.7]


def _run_in_head(region: Region, text: str) -> str:
    """That of a paragraph. A caption's label is none, nor is the name of a field before its value."""
    head = region.lines[0].head
    is_prose = len(region.lines[0].segments) < 3 and text.count(" ", len(head)) > 5
    is_ended = SENTENCE_END.search(text) or len(region.lines) > 2
    return (
        head if head and is_prose and is_ended and text.startswith(head) and not is_any_caption(text) else ""
    )


def _pieces(lines: list[Line], page: Page) -> Iterator[tuple[str, Box]]:
    """Lines with their places, cut wherever a sentence may end; on a turned page, single words."""
    for line in lines:
        if not page.is_upright:
            yield from ((word.text, page.shown(word.box)) for word in line.words)
            continue
        start, left = 0, line.box.left
        for stop in _INNER_STOP.finditer(line.text):
            after = line.text.count(" ", 0, stop.end())
            if after < len(line.words) and left < (right := line.words[after - 1].box.right):
                yield (
                    line.text[start : stop.end()],
                    page.shown(Box(left, line.box.top, right, line.box.bottom)),
                )
                start, left = stop.end(), min(line.words[after].box.left, line.box.right)
        yield line.text[start:], page.shown(Box(left, *line.box[1:]))


def _carries_on(before: Region, line: Line) -> bool:
    last = before.lines[-1]
    is_full = len(before.lines) > 1 and last.box.right > before.box.right - last.size * 2
    ends_open = is_full or last.text.endswith((HYPHEN, ",")) or last.text.rpartition(" ")[2].islower()
    in_next_column = line.box.top < last.box.top
    return abs(last.size - line.size) < 0.3 and (line.text[0].islower() or (ends_open and in_next_column))
