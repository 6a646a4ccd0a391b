"""RTF files, by way of striprtf's plain text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from striprtf.striprtf import remove_pict_groups, rtf_to_text

from factbound.core.errors import UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import subscript, superscript, tidy
from factbound.reading.grids import shape_grid
from factbound.reading.limits import MAX_TEXT_BYTES, check_size
from factbound.reading.marks import COMMENTS, HIDDEN, STRUCK
from factbound.reading.plain import read_plain

_TOKEN = re.compile(r"\\([a-z]{1,32})(-?\d{1,10})? ?|\\'\w\w|\\.|[{}]|[^\\{}]+", re.DOTALL)
_WITHDRAWING = {"strike": STRUCK, "striked": STRUCK, "deleted": STRUCK, "v": HIDDEN}
_SHIFTS = {"super": superscript, "sub": subscript}
_CELL_END = "\ue000"


def read(data: bytes) -> DocumentBuilder:
    check_size(len(data), MAX_TEXT_BYTES)
    builder = DocumentBuilder()
    markup = "".join(_seen(remove_pict_groups(data.decode("cp1252", "replace")), builder.left_out))
    try:
        text = (
            rtf_to_text(markup, errors="replace")
            .encode("utf-16", "surrogatepass")
            .decode("utf-16", "replace")
        )
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise UnreadableError(f"the RTF file is damaged ({error})") from error
    for is_table, lines in groupby(text.splitlines(), key=lambda line: _CELL_END in line):
        if is_table:
            builder.table(shape_grid([tidy(cell) for cell in line.split(_CELL_END)] for line in lines))
        else:
            read_plain("\n\n".join(lines), builder)
    return builder


def _seen(markup: str, left_out: Counter[str]) -> Iterator[str]:
    """The markup without struck and hidden text, and with what striprtf would lose written as characters."""
    groups: list[frozenset[str]] = [frozenset()]
    was_cut = False
    for token in _TOKEN.finditer(markup):
        text, word, on = token[0], token[1], groups[-1]
        if text == "{":
            groups.append(on)
        elif text == "}":
            groups[1:] = groups[1:-1]
        elif word in _WITHDRAWING or word in _SHIFTS or word == "intbl":
            groups[-1] = on - {word} if token[2] == "0" else on | {word}
        elif word in ("plain", "nosupersub", "pard"):
            groups[-1] = (
                on & {"intbl"} if word == "plain" else on - ({"intbl"} if word == "pard" else _SHIFTS.keys())
            )
        elif word == "annotation":
            left_out[COMMENTS] += 1
        elif word in ("cell", "listtext", "pntext") or (word in ("par", "line") and "intbl" in on):
            text = _escaped({"cell": _CELL_END, "par": " ", "line": " "}.get(word, "•"))
            groups[-1] = on | {"bullet"} if word.endswith("text") else on
        elif word in (None, "u") and text != "\\*" and text.strip("\r\n"):
            causes = [_WITHDRAWING[name] for name in on & _WITHDRAWING.keys()]
            left_out.update(causes[: not was_cut])
            was_cut, shift = bool(causes), next((_SHIFTS[name] for name in on & _SHIFTS.keys()), None)
            if causes or "bullet" in on:
                text = "{}"  # which still ends the control word before it
            elif shift and text[0] != "\\":
                text = _escaped(shift(text))
        yield text


def _escaped(text: str) -> str:
    return "{\\uc0" + "".join(f"\\u{ord(character)} " for character in text) + "}"
