"""What every reader writes into: blocks in reading order, which `finish` turns into a Document."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any, Literal

from factbound.core.documents import SOURCE_ID_LENGTH, Block, Document, Paragraph, Picture, Source, Table
from factbound.reading.captions import FIGURE_LABEL, TABLE_LABEL, is_caption, split_caption, split_label
from factbound.reading.characters import tidy
from factbound.reading.furniture import mark_furniture
from factbound.reading.grids import Grid
from factbound.reading.language import detect_language
from factbound.reading.parts import Part, Style
from factbound.reading.sentences import cut_to_length, split_sentences

MAX_HEADING_LENGTH = 200
_LANGUAGE_SAMPLE_PARTS = 12


@dataclass
class Draft:
    title: str = ""
    published: str | None = None
    publisher: str | None = None
    language: str | None = None  # as the file declares it
    titled_by_heading: bool = True  # false where the first heading, like "Sheet1", names only a part
    parts: list[Part] = field(default_factory=list)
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
            part = self._add("paragraph", text)
            part.style, part.linked = style, linked

    def table(self, grid: Grid, caption: str = "") -> None:
        self._add("table", tidy(f"{caption} {grid.title}")).grid = grid
        if not grid.rows:
            self.parts.pop()
            self.paragraph(f"{caption} {grid.title}")
            self.paragraph(" | ".join(filter(None, grid.columns)))
        for note in grid.notes:
            self.paragraph(note)

    def picture(
        self, caption: str = "", *, alt: str = "", location: str | None = None, locator: str | None = None
    ) -> None:
        part = self._add("picture", tidy(caption))
        part.alt, part.location, part.locator = tidy(alt), location, locator

    def _add(self, kind: Literal["heading", "paragraph", "table", "picture"], text: str) -> Part:
        part = Part(kind, text, self.outline, self.page, self.anchor, self.furniture)
        self.parts.append(part)
        return part

    def finish(self, data: bytes, location: str, media_type: str, fallback_title: str = "") -> Document:
        first_heading = next((part.text for part in self.parts[:3] if part.kind == "heading"), "")
        parts = _attach_captions([part for part in self.parts if part.kind != "heading"])
        parts = parts or [replace(part, kind="paragraph") for part in self.parts]
        mark_furniture(parts)
        title = tidy(self.title) or (first_heading if self.titled_by_heading else "") or fallback_title
        language = detect_language(_language_sample(parts) or title, self.language)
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
            blocks=tuple(_block(part, language) for part in parts),
            skipped=tuple(dict.fromkeys(self.skipped)),
            shows=tuple(dict.fromkeys(self.shows)),
        )


def _language_sample(parts: list[Part]) -> str:
    """Prose from all over the document: an English abstract does not make a paper English."""
    texts = [part.text for part in parts if part.text and not part.furniture and part.style != "code"]
    texts = [text for text in texts if len(text) > 60] or texts
    texts += [
        " ".join(chain(part.grid.columns, *part.grid.rows[:20])) for part in parts if part.grid and not texts
    ]
    texts = texts[:: len(texts) // _LANGUAGE_SAMPLE_PARTS + 1]
    return " ".join(text[: 1500 // len(texts)] for text in texts)


def _attach_captions(parts: list[Part]) -> list[Part]:
    """Give a picture or table that has no caption the labelled paragraph beside it."""
    taken: set[int] = set()
    for place, part in enumerate(parts):
        if part.kind == "paragraph" or (part.text and part.kind == "picture"):
            continue
        pattern = FIGURE_LABEL if part.kind == "picture" else TABLE_LABEL
        if pattern.match(part.text):
            continue
        # A caption above that the block before did not take shows that captions stand above.
        for beside in (place - 1, place + 1):
            if 0 <= beside < len(parts) and beside not in taken:
                other = parts[beside]
                if other.kind == "paragraph" and other.page == part.page and is_caption(other.text, pattern):
                    part.text = f"{other.text} {part.text}".strip()
                    taken.add(beside)
                    break
    return [part for place, part in enumerate(parts) if place not in taken]


def _block(part: Part, language: str) -> Block:
    where: dict[str, Any] = {
        "headings": [text for _, text in part.outline],
        "page": part.page,
        "anchor": part.anchor,
        "furniture": part.furniture,
    }
    if part.grid:
        label, title = split_label(part.text, TABLE_LABEL)
        return Table(label=label, caption=title, columns=part.grid.columns, rows=part.grid.rows, **where)
    if part.kind == "picture":
        caption = split_caption(part.text)
        return Picture(
            **caption._asdict(),
            sentences=split_sentences(caption.text, language),
            alt=part.alt,
            location=part.location,
            locator=part.locator,
            **where,
        )
    if part.style in ("code", "formula"):
        sentences = tuple(cut_to_length(part.text, 0, len(part.text)))
    else:
        sentences = split_sentences(part.text, language)
    return Paragraph(text=part.text, sentences=sentences, style=part.style, **where)
