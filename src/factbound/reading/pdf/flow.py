"""Regions in reading order become headings, paragraphs, tables and pictures."""

import re
from collections.abc import Iterable

from factbound.reading.blocks import RawBlock
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import tidy
from factbound.reading.pdf.geometry import HYPHEN, Line, Region
from factbound.reading.pdf.layout import SENTENCE_END
from factbound.reading.plain import BULLET
from factbound.reading.sentences import split_sentences

_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*+){HYPHEN} ?(\w*)")
_SPACE_IN_CHINESE = re.compile("(?<=[\u3000-\u9fff\uff00-\uff60])\n(?=[\u3000-\u9fff\uff00-\uff60])")
_NUMBERED = re.compile(r"(?:\d{1,2}|[A-Z](?=\.\d))((?:\.\d{1,2})*)\.? +[A-Z]")
_SMALL_CAPITALS = re.compile(r"(?:[IVX]+\.|\d\.?) [A-Z][A-Z ,&-]{3,}|REFERENCES|ABSTRACT")
_MAX_HEADING_LENGTH = 160
_NARROW = 150  # points


class Flow:
    def __init__(self, draft: DocumentBuilder, regions: list[Region], body: float) -> None:
        self._draft, self._body = draft, body
        text = " ".join(line.text for region in regions for line in region.lines).lower()
        self._words = set(re.findall(r"[\w-]+", _BROKEN_WORD.sub(" ", text) if HYPHEN in text else text))
        sizes = {round(region.lines[0].size) for region in regions if self._is_heading(region)}
        self._sizes = sorted(sizes, reverse=True)
        self._unfinished: tuple[RawBlock, Region] | None = None

    def write(self, region: Region) -> None:
        draft, text = self._draft, self._join(line.text for line in region.lines)
        if not (text or region.grid or region.locator):
            return
        if region.grid:
            draft.table(region.grid, text)
        elif region.locator:
            draft.picture(text, locator=region.locator)
        elif self._is_heading(region):
            numbered = _NUMBERED.match(text)
            depth = numbered[1].count(".") if numbered else 0
            draft.heading(1 + 5 * self._sizes.index(round(region.lines[0].size)) + depth, text)
            self._unfinished = None
        elif all(line.face == "fixed" for line in region.lines) and not text.endswith("."):
            draft.paragraph("\n".join(line.text.replace(HYPHEN, "-") for line in region.lines), "code")
            self._unfinished = None
        elif region.box.width < _NARROW and region.lines[0].size < self._body * 0.93 and text[-1] != ".":
            draft.furniture = True  # small print in the margin, or a stray label
            draft.paragraph(text)
            draft.furniture = False
        else:
            self._paragraph(text, region)

    def _paragraph(self, text: str, region: Region) -> None:
        draft, bullet = self._draft, BULLET.match(text)
        is_open = not SENTENCE_END.search(region.lines[-1].text)
        if self._unfinished and not bullet and _carries_on(self._unfinished[1], region.lines[0]):
            part, before = self._unfinished
            # Across a page, only the broken sentence moves, so that the others are cited on their own page.
            cut = len(text) if part.page == draft.page else split_sentences(text)[0][1]
            is_broken = before.lines[-1].text.endswith(HYPHEN)
            start = part.text.removesuffix("-") + HYPHEN if is_broken else part.text
            part.text, text = self._join([start, text[:cut]]), text[cut:]
            self._unfinished = (part, region) if is_open and not text else None
        if text := text[bullet.end() :] if bullet else text:
            draft.paragraph(text, "list_item" if bullet else "prose")
            # A footnote may stand between the halves of a sentence.
            if region.lines[-1].size > self._body * 0.93 or not self._unfinished:
                is_prose = len(text) > 25 and len(region.lines[-1].segments) < 3
                self._unfinished = (draft.blocks[-1], region) if is_open and is_prose else None

    def _join(self, lines: Iterable[str]) -> str:
        text = _SPACE_IN_CHINESE.sub("", "\n".join(lines)).replace("\n", " ")
        return tidy(_BROKEN_WORD.sub(self._mend, text) if HYPHEN in text else text)

    def _mend(self, broken: re.Match[str]) -> str:
        """Drop a hyphen at a line's end, unless the document shows that it belongs to the word."""
        head, tail = broken[1], broken[2]
        whole, hyphenated = head + tail, f"{head}-{tail}"
        if tail[:1].isalpha() and whole.lower() in self._words:
            return whole
        both_words = min(len(head), len(tail)) > 3 and {head.lower(), tail} <= self._words
        keep = not tail[:1].islower() or not head.isalpha() or hyphenated.lower() in self._words or both_words
        return hyphenated if keep else whole

    def _is_heading(self, region: Region) -> bool:
        if region.grid or region.locator or len(region.lines) > 3:
            return False
        line, text = region.lines[0], " ".join(line.text for line in region.lines)
        if (
            len(text) > _MAX_HEADING_LENGTH
            or text[-1] in ".,;。¹²³⁴⁵*†"
            or sum(map(str.isalpha, text)) < len(text.lstrip("0123456789. ")) * 0.5
        ):
            return False
        is_bold = line.face == "bold" and line.size > self._body * 0.93 and len(region.lines) < 3
        stands_out = line.size > self._body * 1.14 or is_bold or _SMALL_CAPITALS.fullmatch(text)
        return (
            bool(stands_out)
            and any(map(str.isalpha, text[1:]))
            and len(line.segments) < 3
            and not text[0].islower()
        )


def _carries_on(before: Region, line: Line) -> bool:
    last = before.lines[-1]
    is_full = len(before.lines) > 1 and last.box.right > before.box.right - last.size * 2
    ends_open = is_full or last.text.endswith((HYPHEN, ",")) or last.text.rpartition(" ")[2].islower()
    in_next_column = line.box.top < last.box.top
    return abs(last.size - line.size) < 0.3 and (line.text[0].islower() or (ends_open and in_next_column))
