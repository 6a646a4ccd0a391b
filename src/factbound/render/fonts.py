"""Fonts for text that we turn into shapes ourselves. A character that no font has is an error, not a box."""

import os
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from factbound.core.errors import FactboundError
from factbound.render.templating import primary

if TYPE_CHECKING:
    import typst

SERIF = ("Charter", "Noto Serif", "Cambria", "Georgia", "Libertinus Serif")
SANS = ("Noto Sans", "Segoe UI", "Helvetica Neue", "Liberation Sans", "Arial", "DejaVu Sans")
CHINESE = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei")
BY_LANGUAGE = {
    "ja": ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic"),
    "ko": ("Noto Sans CJK KR", "Apple SD Gothic Neo", "Malgun Gothic"),
}
OTHER_SCRIPTS = ("Noto Naskh Arabic", "Geeza Pro", "DejaVu Sans", *CHINESE)
# Typst brings these, so Latin, Greek and Cyrillic text needs no font on the machine.
BUILT_IN = "Libertinus Serif"
BUILT_IN_RANGES = (
    (0x20, 0x17F),
    (0x391, 0x3A1),
    (0x3A3, 0x3C9),
    (0x400, 0x45F),
    (0x1EA0, 0x1EF9),
    (0x2010, 0x2026),
)
BUILT_IN_SIGNS = "⁰⁴⁵⁶⁷⁸⁹⁺⁻₀₁₂₃₄₅₆₇₈₉€−‰′″‹›←→≈≠≤≥∞ƠơƯư\ufffd"


class MissingFontError(FactboundError):
    """No installed font can draw some of the text."""


def font_folders() -> list[str]:
    return [folder for folder in os.environ.get("FACTBOUND_FONTS", "").split(os.pathsep) if folder]


def installed_fonts() -> "typst.Fonts":
    return _scan(tuple(font_folders()))


@cache
def _scan(folders: tuple[str, ...]) -> "typst.Fonts":
    import typst

    return typst.Fonts(font_paths=list(folders))


def families_for(text: str, preferred: Iterable[str], language: str) -> list[str]:
    """Installed families that between them have every character, the most wanted first."""
    faces = {font.family: font for font in sorted(installed_fonts().fonts(), key=_unusualness, reverse=True)}
    first = next((name for name in preferred if name in faces), BUILT_IN)
    wanted = [first, *BY_LANGUAGE.get(primary(language), ()), *OTHER_SCRIPTS, *sorted(faces), BUILT_IN]
    missing = {ord(one) for one in set(text) if _has_shape(one)}
    chosen = []
    for name in dict.fromkeys(wanted):
        if not missing:
            break
        if name in faces and "Last" not in name and (covered := missing & _coverage(faces[name])):
            chosen.append(name)
            missing -= covered
    if missing:
        sample = ", ".join(f"{chr(code)} (U+{code:04X})" for code in sorted(missing)[:3])
        raise MissingFontError(
            f"No installed font has {sample}. Install one that does, such as a Noto font, "
            "or name its folder in FACTBOUND_FONTS."
        )
    return list(dict.fromkeys([first, *chosen]))


def _has_shape(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] != "Z" and category not in ("Cc", "Cf") and not "\ufe00" <= character <= "\ufe0f"


def _unusualness(font: "typst.FontInfo") -> float:
    return abs(font.weight - 400) + 1000 * (font.style != "normal")


def _coverage(font: "typst.FontInfo") -> frozenset[int]:
    if font.path:
        return _characters_in(font.path, font.index)
    return frozenset(map(ord, built_in_characters() if font.family == BUILT_IN else ()))


def built_in_characters() -> set[str]:
    characters = (chr(code) for low, high in BUILT_IN_RANGES for code in range(low, high + 1))
    return {*filter(_has_shape, characters), *BUILT_IN_SIGNS}


@cache
def _characters_in(path: str, index: int) -> frozenset[int]:
    import freetype

    try:
        return frozenset(code for code, glyph in freetype.Face(path, index).get_chars() if glyph)
    except freetype.FT_Exception:
        return frozenset()
