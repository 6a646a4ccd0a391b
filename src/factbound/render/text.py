"""Text made safe to store, measured, and wrapped to a width."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from factbound.render.style import TEXT_SIZE

# What XML cannot hold, and the overrides that would turn the text around them backwards.
UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff\u202d\u202e]")
UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
BREAKABLE = re.compile(rf"[{UNSPACED}][，。、；：）」』！？]*\s*|[^ {UNSPACED}]+ *")
NUMBER_AND_UNIT = re.compile(r"(\d) (?=\S{1,3}(?: |$))")


def printable(text: str) -> str:
    return UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return re.sub(r"[ \t\r\n\x85\u2028\u2029]+", " ", printable(text)).strip()


def split_at_names(text: str, names: Iterable[str]) -> list[tuple[str, bool]]:
    """The text in pieces, and whether each is one of the names. "os" is not found in "cost" or "os.path"."""
    longest_first = sorted(filter(None, map(one_line, names)), key=len, reverse=True)
    if not longest_first:
        return [(text, False)]
    letter, any_name = rf"[^\W{UNSPACED}]", "|".join(map(re.escape, longest_first))
    pieces = re.split(rf"((?:(?<!{letter})(?<!{letter}\.)(?:{any_name})(?!\.?{letter}))+)", text)
    return [(piece, bool(place % 2)) for place, piece in enumerate(pieces) if piece]


def text_width(text: str, size: float = TEXT_SIZE) -> float:
    """The widest line in pixels, a little generously: the reader's font is not known."""
    return size * max(sum(map(_em_width, line)) for line in text.split("\n"))


@lru_cache(maxsize=4096)
def _em_width(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1
    if character in " \u202fiIjl.,:;'!|()[]/-":
        return 0.31
    if character in "ftr":
        return 0.39
    if character in "mwMW%@—мжшщюы":
        return 0.9
    return 0.72 if character.isupper() else 0.59


@lru_cache(maxsize=1024)  # a diagram wraps each label again for every layout that it tries
def wrap(text: str, width: float, size: float = TEXT_SIZE) -> str:
    """Lines of at most `width` pixels. Nothing is cut off; only a word wider than a line is broken."""
    lines = [""]
    for word in BREAKABLE.findall(NUMBER_AND_UNIT.sub("\\1\xa0", one_line(text))):
        for piece in [word] if text_width(word.rstrip(), size) <= width else word:
            if lines[-1] and text_width((lines[-1] + piece).rstrip(), size) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def starts_right_to_left(text: str) -> bool:
    strong = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return next(strong, "L") != "L"


def embedded(text: str) -> str:
    """Lines for SVG, which would put the numbers and brackets of right-to-left text on the wrong side."""
    if not starts_right_to_left(text):
        return text
    return "\n".join(f"\u202b{line}\u202c" for line in text.split("\n"))


def space_after(sentence: str) -> str:
    """The space that follows a sentence: none in Chinese and Japanese."""
    return "" if re.search(f"[{UNSPACED}][”’]*$", sentence[-3:]) else " "


def reading_length(text: str) -> int:
    """In letters. One Chinese character takes about as long to read as three."""
    return len(text) + 2 * len(re.findall(f"[{UNSPACED}]", text))


def line_count(text: str) -> int:
    return text.count("\n") + 1
