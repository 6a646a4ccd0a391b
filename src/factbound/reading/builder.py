"""What every reader writes into: blocks in reading order, which `finish` turns into a Document."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any, Literal

from factbound.core.documents import SOURCE_ID_LENGTH, Block, Document, Paragraph, Picture, Source, Table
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
from factbound.reading.language import detect_language
from factbound.reading.sentences import cut_to_length, split_sentences

MAX_HEADING_LENGTH = 200
_LANGUAGE_SAMPLE_BLOCKS = 12


@dataclass
class DocumentBuilder:
    title: str = ""
    published: str | None = None
    publisher: str | None = None
    language: str | None = None  # as the file declares it
    titled_by_heading: bool = True  # false where the first heading, like "Sheet1", names only a part
    blocks: list[RawBlock] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    shows: list[str] = field(default_factory=list)
    # Where the reader is now.
    outline: tuple[tuple[int, str], ...] = ()
    page: int | None = None
    anchor: str | None = None
    furniture: bool = False

    def heading(self, level: int, text: str) -> None:
        if text := tidy(text):
            name = text if len(text) <= MAX_HEADING_LENGTH else text[:MAX_HEADING_LENGTH] + "…"
            self.outline = (*(entry for entry in self.outline if entry[0] < level), (level, name))
            self._add("heading", name)
            if name != text:  # prose in a heading's style, or after a heading that was never closed
                self._add("paragraph", text)

    def paragraph(self, text: str, style: Style = "prose", linked: int = 0) -> None:
        """`linked` counts the characters that lie in links."""
        if text := text.strip("\n").rstrip() if style == "code" else tidy(text):
            block = self._add("paragraph", text)
            block.style, block.linked = style, linked

    def table(self, grid: Grid, caption: str = "") -> None:
        self._add("table", tidy(f"{caption} {grid.title}")).grid = grid
        if not grid.rows:
            self.blocks.pop()
            self.paragraph(f"{caption} {grid.title}")
            self.paragraph(" | ".join(filter(None, grid.columns)))
        for note in grid.notes:
            self.paragraph(note)

    def picture(
        self, caption: str = "", *, alt: str = "", location: str | None = None, locator: str | None = None
    ) -> None:
        block = self._add("picture", tidy(caption))
        block.alt, block.location, block.locator = tidy(alt), location, locator

    def _add(self, kind: Literal["heading", "paragraph", "table", "picture"], text: str) -> RawBlock:
        block = RawBlock(kind, text, self.outline, self.page, self.anchor, self.furniture)
        self.blocks.append(block)
        return block

    def finish(self, data: bytes, location: str, media_type: str, fallback_title: str = "") -> Document:
        first_heading = next((block.text for block in self.blocks[:3] if block.kind == "heading"), "")
        blocks = attach_captions([block for block in self.blocks if block.kind != "heading"])
        blocks = blocks or [replace(block, kind="paragraph") for block in self.blocks]
        mark_furniture(blocks)
        title = tidy(self.title) or (first_heading if self.titled_by_heading else "") or fallback_title
        language = detect_language(_language_sample(blocks) or title, self.language)
        digest = hashlib.sha256(data).hexdigest()
        source = Source(
            id=digest[:SOURCE_ID_LENGTH],
            title=title,
            location=location,
            sha256=digest,
            retrieved=datetime.now(UTC).isoformat(timespec="seconds"),
            published=self.published,
            publisher=self.publisher,
            language=language,
            media_type=media_type,
        )
        return Document(
            source=source,
            blocks=tuple(_finished(block, language) for block in blocks),
            skipped=tuple(dict.fromkeys(self.skipped)),
            shows=tuple(dict.fromkeys(self.shows)),
        )


def _language_sample(blocks: list[RawBlock]) -> str:
    """Prose from all over the document: an English abstract does not make a paper English."""
    texts = [block.text for block in blocks if block.text and not block.furniture and block.style != "code"]
    texts = [text for text in texts if len(text) > 60] or texts
    texts += [
        " ".join(chain(block.grid.columns, *block.grid.rows[:20]))
        for block in blocks
        if block.grid and not texts
    ]
    texts = texts[:: len(texts) // _LANGUAGE_SAMPLE_BLOCKS + 1]
    return " ".join(text[: 1500 // len(texts)] for text in texts)


def _finished(block: RawBlock, language: str) -> Block:
    where: dict[str, Any] = {
        "headings": [text for _, text in block.outline],
        "page": block.page,
        "anchor": block.anchor,
        "furniture": block.furniture,
    }
    if block.grid:
        label, title = split_label(block.text, TABLE_LABEL)
        return Table(label=label, caption=title, columns=block.grid.columns, rows=block.grid.rows, **where)
    if block.kind == "picture":
        caption = split_caption(block.text)
        return Picture(
            **caption._asdict(),
            sentences=split_sentences(caption.text, language),
            alt=block.alt,
            location=block.location,
            locator=block.locator,
            **where,
        )
    if block.style in ("code", "formula"):
        sentences = tuple(cut_to_length(block.text, 0, len(block.text)))
    else:
        sentences = split_sentences(block.text, language)
    return Paragraph(text=block.text, sentences=sentences, style=block.style, **where)
