"""Bytes to text, white space, and raised or lowered characters."""

import re
from collections.abc import Iterable

from factbound.core.errors import UnreadableError
from factbound.reading.limits import MAX_TEXT_BYTES, check_size

# What people's programs really save; among rarer code pages a short file is guessed wrongly.
_LEGACY_ENCODINGS = (
    "cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 koi8_r gb18030 big5 cp932 euc_jp cp949 "
    "utf_16 utf_16_le utf_16_be utf_32 utf_8"
)
_DEFAULT = re.compile(r"utf|latin_1|iso.8859.1$|.*ascii")  # what servers and templates say without looking
RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0620-\u064a\u066e-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]")
_INVISIBLE = re.compile("\x1b\\[[\\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\ufeff\ufffe\uffff\ud800-\udfff]")
_RAISED = dict(zip("0123456789+-−–‒=()nio", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁻⁼⁽⁾ⁿⁱº", strict=True))
_LOWERED = dict(zip("0123456789+-−–‒=()x", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₋₌₍₎ₓ", strict=True))
_RAISED_FOR_LOOKS = re.compile(r"st|nd|rd|th|er|re|ème|TM|\W+|\[.*\]")
_SPACE_IN_CHINESE = re.compile("(?<=[\u3000-\u9fff\uff00-\uff60])\n(?=[\u3000-\u9fff\uff00-\uff60])")
_JOINING_DASH = re.compile(r"\n(?<=\S[-–/]\n)(?!and |or |to )")
# Not the dots of an ellipsis or a leader, the colon of a ratio, or the dot in "install . again".
_LOOSE_PUNCTUATION = re.compile(
    r" (?:(?<=[^. ] )(?=(?:[,;.)]+|:(?! \d))(?: (?!\.)|$))(?!\.\.|\. [a-z])|(?<= \( )|(?<=^\( ))"
)
_ONE_TERM = re.compile(r"[-−–+]?\d+(?:\.\d+)?|\w+|\W")


def decode(data: bytes, charset: str | None = None) -> str:
    check_size(len(data), MAX_TEXT_BYTES)
    if b"\0" not in data[:200] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = data.decode("utf-8-sig", "replace")
        broken = text.count("\ufffd")
        if not broken or broken * 10 < len(data) - len(text):  # one stray byte does not end UTF-8
            return text
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import any_specified_encoding

    declared = [name for name in (any_specified_encoding(data), charset) if name and not _DEFAULT.match(name)]
    best = from_bytes(data, cp_isolation=declared[:1], threshold=1).best() if declared else None
    best = best or from_bytes(data, cp_isolation=_LEGACY_ENCODINGS.split()).best()
    if best is None:
        raise UnreadableError("it is not text in a known encoding; save it as UTF-8")
    return str(best)


def tidy(text: str) -> str:
    """One line, with single spaces and no invisible characters."""
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_INVISIBLE.sub("", text).split())


def unwrapped(lines: Iterable[str]) -> str:
    """Printed lines as one. Filings print a space after each tagged value, as in "2017 ,": these go."""
    text = _JOINING_DASH.sub("", "\n".join(lines))
    text = text if text.isascii() else _SPACE_IN_CHINESE.sub("", text)
    return _LOOSE_PUNCTUATION.sub("", text.replace("\n", " "))


def superscript(text: str) -> str:
    if _RAISED_FOR_LOOKS.fullmatch(text.strip()) and not set(text.strip()) <= _RAISED.keys():
        return text
    return _shift(text, _RAISED, "^")


def subscript(text: str) -> str:
    return _shift(text, _LOWERED, "_")


def bracketed(text: str) -> str:
    """The text as one term of a formula."""
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _shift(text: str, forms: dict[str, str], sign: str) -> str:
    core = text.strip()
    after = " " if text[-1:].isspace() else ""
    if all(character in forms or character.isspace() for character in core):
        return "".join(forms.get(character, "") for character in core) + after
    return sign + bracketed(core) + after
