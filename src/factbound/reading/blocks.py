"""A block while it is still being read, and its caption: label, text, credit and licence."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from factbound.core.documents import Box
from factbound.reading.grids import Grid

Style = Literal["prose", "list_item", "definition", "code", "formula"]


@dataclass(slots=True)
class RawBlock:
    kind: Literal["heading", "paragraph", "table", "picture"]
    text: str  # of a table or picture, its whole caption
    outline: tuple[tuple[int, str], ...]  # the headings above it, each with its level
    page: int | None
    anchor: str | None
    furniture: bool
    style: Style = "prose"
    linked: int = 0
    grid: Grid | None = None
    alt: str = ""
    location: str | None = None
    locator: str | None = None
    depth: float = 0  # of a list item; any measure that grows with nesting, such as its indent
    lead_in: str = ""  # of a list item; worked out from the blocks above it where empty
    lines: list[tuple[str, Box]] = field(default_factory=list)  # the pieces of `text` on the page, in order
    boxes: tuple[tuple[Box, ...], ...] = ()  # of each span, where the reader knows them itself


_NUMBER = r"\.?\s*(?:[A-Z][.-]?)?(?:\d+(?:[.\-–]\d+)*[a-z]?|[IVX]+)(?![0-9A-Za-z])"
_FIGURE = "figure|fig|figura|figuur|abbildung|abb|bild|image|illustration|chart|exhibit|plate|diagram|hình|"
_FIGURE += "рисунок|рис|rysunek|şekil|gambar|图|圖|図|그림|الشكل|شكل"
_TABLE = "table|tab|tabelle|tableau|tabla|tabella|tabela|tabel|cuadro|bảng|таблица|表|표|الجدول|جدول"
FIGURE_LABEL = re.compile(rf"((?i:{_FIGURE}){_NUMBER})\s*([.:：|–—-]*)\s*")
TABLE_LABEL = re.compile(rf"((?i:{_TABLE}){_NUMBER})\s*([.:：|–—-]*)\s*")
_CREDIT_WORD = (
    r"(?:(?:image|photo|picture|data) )?(?:credits?|sources?)|photo(?:graph)?|foto|image|bild|quelle|crédit|"
    r"fuente|fonte|nguồn|(?:图片)?来源|出典|المصدر"
)
_CREDIT = re.compile(
    rf"(?i)[(（]\s*(?:(?:{_CREDIT_WORD})\s*[:：]|credits?\b|(?=©|courtesy\b|photo by\b))"
    r"\s*(?P<enclosed>.+)[)）]\.?$"
    rf"|(?:^|(?<=[.!?。|)]))\s*(?:(?:{_CREDIT_WORD})\s*[:：]|(?=©|(?:photo|image) (?:by|courtesy)\b))"
    r"\s*(?P<open>.+)$"
)
_MAX_CREDIT_LENGTH = 1000
_LICENCE = re.compile(r"CC[ -]BY(?:[ -](?:NC|SA|ND))*(?: \d\.\d)?|CC0|(?i:public domain)")


class CaptionParts(NamedTuple):
    label: str
    text: str
    credit: str
    licence: str


def split_label(caption: str, pattern: re.Pattern[str]) -> tuple[str, str]:
    found = pattern.match(caption)
    return (found[1], caption[found.end() :]) if found else ("", caption)


def is_caption(text: str, pattern: re.Pattern[str]) -> bool:
    """True of "Figure 3. Rainfall", and false of the sentence "Figure 3 shows rainfall"."""
    found = pattern.match(text)
    if not found:
        return False
    following = text[found.end() : found.end() + 1]
    return bool(found[2]) or not (
        following.islower() or following in (",", ")", "显", "所", "中", "に", "は")
    )


def split_caption(caption: str) -> CaptionParts:
    label, text = split_label(caption, FIGURE_LABEL)
    credit = ""
    if found := _CREDIT.search(text, max(0, len(text) - _MAX_CREDIT_LENGTH)):
        text, credit = text[: found.start()].rstrip(" |"), (found["enclosed"] or found["open"]).strip()
    licence = _LICENCE.search(credit)
    return CaptionParts(label, text, credit, licence[0] if licence else "")


def attach_captions(blocks: list[RawBlock]) -> list[RawBlock]:
    """Give a picture or table that has no caption the labelled paragraph beside it."""
    taken: set[int] = set()
    for place, block in enumerate(blocks):
        if block.kind == "paragraph" or (block.text and block.kind == "picture"):
            continue
        pattern = FIGURE_LABEL if block.kind == "picture" else TABLE_LABEL
        if pattern.match(block.text):
            continue
        # A caption above that the block before did not take shows that captions stand above.
        for beside in (place - 1, place + 1):
            if 0 <= beside < len(blocks) and beside not in taken:
                other = blocks[beside]
                if other.kind == "paragraph" and other.page == block.page and is_caption(other.text, pattern):
                    block.text = f"{other.text} {block.text}".strip()
                    block.lines = other.lines + block.lines
                    taken.add(beside)
                    break
    return [block for place, block in enumerate(blocks) if place not in taken]
