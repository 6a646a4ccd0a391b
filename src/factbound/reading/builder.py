"""What every reader writes into: blocks in reading order, which `finish` turns into a Document."""

import hashlib
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import accumulate, chain, zip_longest
from typing import Any, Literal

from factbound.core.documents import SOURCE_ID_LENGTH, Block, Box, Document, Paragraph, Picture, Source, Table
from factbound.reading.blocks import (
    TABLE_LABEL,
    RawBlock,
    Style,
    attach_captions,
    split_caption,
    split_label,
)
from factbound.reading.characters import tidy
from factbound.reading.furniture import mark_furniture
from factbound.reading.grids import Grid
from factbound.reading.identity import FrontMatter, identify
from factbound.reading.language import detect_language
from factbound.reading.marks import remove_note_marks, remove_unticked
from factbound.reading.sentences import cut_at_word, cut_to_length, split_sentences
from factbound.reading.values import DecimalMark, with_values

MAX_HEADING_LENGTH = 200
_LANGUAGE_SAMPLE_BLOCKS = 12
_MAX_LEAD_IN_LENGTH = 400
_NOT_A_LETTER = re.compile(r"[\W_]+")
_POINTS_ON = re.compile(r"(?i)follow|below|folgend|suivant|siguiente|seguent|以下|如下")

Lines = Sequence[tuple[str, Box]]


@dataclass
class DocumentBuilder:
    title: str = ""
    published: str | None = None
    publisher: str | None = None
    language: str | None = None  # as the file declares it
    titled_by_heading: bool = True  # false where the first heading, like "Sheet1", names only a part
    front: FrontMatter = field(default_factory=FrontMatter)
    decimal_mark: DecimalMark = ""
    blocks: list[RawBlock] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # what the author withdrew or hid, by kind
    shows: list[str] = field(default_factory=list)
    # Where the reader is now.
    outline: tuple[tuple[int, str], ...] = ()
    page: int | None = None
    anchor: str | None = None
    furniture: bool = False

    def heading(self, level: int, text: str) -> None:
        if text := tidy(text):
            name = cut_at_word(text, MAX_HEADING_LENGTH)
            self.outline = (*(entry for entry in self.outline if entry[0] < level), (level, name))
            self._add("heading", name)
            if name != text:  # prose in a heading's style, or after a heading that was never closed
                self._add("paragraph", text)

    def paragraph(
        self, text: str, style: Style = "prose", linked: int = 0, *, depth: int = 0, lines: Lines = ()
    ) -> None:
        """`linked` counts the characters that lie in links. Each sentence gets its boxes from `lines`."""
        if text := text.strip("\n").rstrip() if style == "code" else tidy(text):
            block = self._add("paragraph", text)
            block.style, block.linked, block.depth, block.lines = style, linked, depth, list(lines)

    def table(self, grid: Grid, caption: str = "", *, boxes: Iterable[tuple[Box, ...]] = ()) -> None:
        """`boxes` holds those of each cell of `grid.rows`, row by row."""
        if grid.rows:
            block = self._add("table", tidy(f"{caption} {grid.title}"))
            block.grid, block.boxes = grid, tuple(boxes)
        else:
            self.paragraph(f"{caption} {grid.title}")
            self.paragraph(" | ".join(filter(None, grid.columns)))
        for note in grid.notes:
            self.paragraph(note)

    def picture(
        self,
        caption: str = "",
        *,
        alt: str = "",
        location: str | None = None,
        locator: str | None = None,
        lines: Lines = (),
    ) -> None:
        block = self._add("picture", tidy(caption))
        block.alt, block.location, block.locator, block.lines = tidy(alt), location, locator, list(lines)

    def fill_empty_sections(self) -> None:
        blocks = []
        for block, after in zip_longest(self.blocks, self.blocks[1:]):
            blocks.append(block)
            if block.kind == "heading" and not (after and _is_under(after, block)):
                blocks.append(replace(block, kind="paragraph", text=""))
        self.blocks = blocks

    def _add(self, kind: Literal["heading", "paragraph", "table", "picture"], text: str) -> RawBlock:
        block = RawBlock(kind, text, self.outline, self.page, self.anchor, self.furniture)
        self.blocks.append(block)
        return block

    def finish(self, data: bytes, location: str, media_type: str, fallback_title: str = "") -> Document:
        self.blocks = remove_unticked(self.blocks, self.left_out)
        remove_note_marks(self.blocks)
        left_out = [f"{kind}: {count:,} left out" for kind, count in self.left_out.items() if count]
        first_heading = next((block.text for block in self.blocks[:3] if block.kind == "heading"), "")
        blocks = attach_captions([block for block in self.blocks if block.kind != "heading"])
        blocks = blocks or [replace(block, kind="paragraph") for block in self.blocks]
        mark_furniture(blocks)
        title = tidy(self.title) or (first_heading if self.titled_by_heading else "")
        identity = identify(title, self.blocks, self.front)
        title = identity.title or fallback_title
        language = _language(blocks, title, self.language)
        _give_lead_ins(blocks, language)
        digest = hashlib.sha256(data).hexdigest()
        source = Source(
            id=digest[:SOURCE_ID_LENGTH],
            title=title,
            location=location,
            sha256=digest,
            retrieved=datetime.now(UTC).isoformat(timespec="seconds"),
            subject=identity.subject,
            period=identity.period,
            published=self.published or identity.published,
            publisher=self.publisher,
            language=language,
            media_type=media_type,
        )
        return Document(
            source=source,
            blocks=with_values([_finished(block, language) for block in blocks], language, self.decimal_mark),
            skipped=tuple(dict.fromkeys(self.skipped + left_out)),
            shows=tuple(dict.fromkeys(self.shows)),
        )


def _is_under(block: RawBlock, heading: RawBlock) -> bool:
    return block.outline[: len(heading.outline)] == heading.outline


def _language(blocks: list[RawBlock], title: str, declared: str | None) -> str:
    """The language of prose sampled from the whole document, not only from its abstract."""
    texts = [block.text for block in blocks if block.text and not block.furniture and block.style != "code"]
    prose = [text for text in texts if len(text) > 60]
    grids = [] if prose else [block.grid for block in blocks if block.grid]
    for grid in grids:  # short cells are mostly names, which belong to no language
        cells = (
            cell for cell in chain(*grid.rows[:20]) if cell.count(" ") > 2 or max(cell, default="") > "ɏ"
        )
        texts.append(" ".join(chain(grid.columns, cells)))
    texts = prose or texts
    texts = texts[:: len(texts) // _LANGUAGE_SAMPLE_BLOCKS + 1]
    sample = " ".join(text[: 1500 // len(texts)] for text in texts)
    return detect_language(sample.strip() or title, declared, are_labels=bool(grids))


def _give_lead_ins(blocks: list[RawBlock], language: str) -> None:
    """Give each list item the sentence that introduces its list, and the items that it is nested in."""
    above: RawBlock | None = None
    opening = ""
    outer: list[RawBlock] = []
    for block in blocks:
        if block.furniture or block.kind == "picture" or block.style in ("code", "formula"):
            continue
        if block.style != "list_item":
            above, outer = block, []
            continue
        if not outer or outer[-1].outline != block.outline:
            introduces = above and above.kind == "paragraph" and above.outline == block.outline
            opening, outer = _introduction(above.text, language) if above and introduces else "", []
        # On slides, the sentence that introduces a list is often its first item.
        if outer and outer[-1].text.endswith((":", "：")) and outer[-1].depth == block.depth:
            outer[-1].depth -= 0.5
        while outer and outer[-1].depth >= block.depth - block.text.endswith((":", "：")) / 2:
            outer.pop()
        leads = [opening, *(item.text[:_MAX_LEAD_IN_LENGTH] for item in outer)]
        block.lead_in = block.lead_in or " ".join(filter(None, leads))
        outer.append(block)


def _introduction(paragraph: str, language: str) -> str:
    """A paragraph's last sentence, unless it only closes a longer thought."""
    sentences = split_sentences(paragraph, language)
    last = paragraph[sentences[-1][0] :] if sentences else ""
    leads_on = len(sentences) == 1 or not last.endswith((".", "。")) or _POINTS_ON.search(last)
    return last if leads_on else ""


def _finished(block: RawBlock, language: str) -> Block:
    where: dict[str, Any] = {
        "headings": [text for _, text in block.outline],
        "page": block.page,
        "anchor": block.anchor,
        "furniture": block.furniture,
        "boxes": block.boxes,
    }
    if block.grid:
        label, title = split_label(block.text, TABLE_LABEL)
        return Table(label=label, caption=title, columns=block.grid.columns, rows=block.grid.rows, **where)
    caption = split_caption(block.text) if block.kind == "picture" else None
    text = caption.text if caption else block.text
    is_verbatim = block.style in ("code", "formula")
    sentences = tuple(cut_to_length(text, 0, len(text))) if is_verbatim else split_sentences(text, language)
    if block.lines and not block.boxes:
        where["boxes"] = tuple(_sentence_boxes((text[start:end] for start, end in sentences), block.lines))
    if caption:
        address: dict[str, Any] = {"location": block.location, "locator": block.locator}
        return Picture(**caption._asdict(), sentences=sentences, alt=block.alt, **address, **where)
    return Paragraph(text=text, sentences=sentences, style=block.style, lead_in=block.lead_in, **where)


def _sentence_boxes(sentences: Iterable[str], lines: Lines) -> Iterator[tuple[Box, ...]]:
    """The part of each line that each sentence covers.

    Only letters and digits are matched, since joining lines changes spaces, hyphens and bullets.
    """
    letters = [_NOT_A_LETTER.sub("", text) for text, _ in lines]
    whole, ends, cursor = "".join(letters), list(accumulate(map(len, letters))), 0
    for sentence in sentences:
        own = _NOT_A_LETTER.sub("", sentence)
        start = max(whole.find(own[:30], cursor), cursor)
        cursor = min(start + len(own), len(whole))
        boxes = []
        for place in range(bisect_right(ends, start), bisect_right(ends, cursor - 1) + 1 if own else 0):
            if place < len(lines) and (length := len(letters[place])):
                left, top, right, bottom = lines[place][1]
                first, last = (
                    left + (right - left) * min(max(1 - (ends[place] - at) / length, 0), 1)
                    for at in (start, cursor)
                )
                boxes.append((first, top, last, bottom))
        yield compact(boxes)


def compact(boxes: Iterable[Box]) -> tuple[Box, ...]:
    """Boxes to a thousandth of the page, with neighbours joined where they make one rectangle."""
    joined: list[Box] = []
    for box in boxes:
        left, top, right, bottom = joined[-1] if joined else (9, 9, 9, 9)
        is_beside = (
            abs(top - box[1]) + abs(bottom - box[3]) < 0.003 and max(left - box[2], box[0] - right) < 0.015
        )
        is_below = (
            abs(left - box[0]) + abs(right - box[2]) < 0.006 and max(top - box[3], box[1] - bottom) < 0.015
        )
        if is_beside or is_below:
            joined[-1] = min(left, box[0]), min(top, box[1]), max(right, box[2]), max(bottom, box[3])
        else:
            joined.append(box)
    return tuple(
        (round(left, 3), round(top, 3), round(right, 3), round(bottom, 3))
        for left, top, right, bottom in joined
    )
