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
_RESETS = {"plain": {*_WITHDRAWING, *_SHIFTS}, "nosupersub": {*_SHIFTS}, "pard": {"intbl"}}
_CELL = re.compile("(?:^|(?<=\ue000))([^\ue000]*)\ue000(-?\\d+)\ue000")
_NOTE = re.compile(r"(?<!\\)\{\s*(?:\\\*)?\\footnote\b ?")
_SLACK = 100  # twips


def read(data: bytes) -> DocumentBuilder:
    check_size(len(data), MAX_TEXT_BYTES)
    builder = DocumentBuilder()
    text = data.decode("cp1252", "replace")
    # Word stores each picture twice, the second time for older readers.
    if pictures := len(re.findall(r"\\pict\b", text)) - text.count("\\nonshppict"):
        builder.skipped.append(f"pictures ({pictures}): they are not read in RTF; save as .docx or PDF")
    markup = "".join(_seen(_with_notes_last(remove_pict_groups(text)), builder.left_out))
    try:
        halves = rtf_to_text(markup, errors="replace").encode("utf-16", "surrogatepass")
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise UnreadableError(f"the RTF file is damaged ({error})") from error
    every_line = halves.decode("utf-16", "replace").splitlines()
    for is_table, lines in groupby(every_line, key=lambda line: bool(_CELL.search(line))):
        if is_table:
            builder.table(shape_grid(_spread([_CELL.findall(line) for line in lines])))
        else:
            read_plain("\n\n".join(lines), builder)
    return builder


def _spread(rows: list[list[tuple[str, str]]]) -> Iterator[list[str]]:
    """From each cell's text and right edge, rows with a wide cell in every column that it covers."""
    columns = [int(edge) for _, edge in max(rows, key=len)]
    for row in rows:
        if len(row) == len(columns):
            yield [tidy(text) for text, _ in row]
        else:
            yield [next((tidy(text) for text, edge in row if int(edge) > x - _SLACK), "") for x in columns]


def _with_notes_last(markup: str) -> str:
    """Each footnote as a paragraph at the end. RTF has it inside its sentence, where striprtf drops it."""
    body, notes, done = [], [], 0
    while opening := _NOTE.search(markup, done):
        depth, end = 1, len(markup)
        for token in _TOKEN.finditer(markup, opening.end()):
            if not (depth := depth + (token[0] == "{") - (token[0] == "}")):
                end = token.end()
                break
        body.append(markup[done : opening.start()])
        notes.append("\\par {\\pard\\plain " + markup[opening.end() : end])
        done = end
    rest, brace, after = markup[done:].rpartition("}")
    return "".join([*body, rest, *notes, brace, after])


def _seen(markup: str, left_out: Counter[str]) -> Iterator[str]:
    """The markup without struck and hidden text, and with what striprtf would lose written as characters."""
    groups: list[frozenset[str]] = [frozenset()]
    edges: list[str] = []
    cells, was_cut = 0, False
    for token in _TOKEN.finditer(markup):
        text, word, on = token[0], token[1], groups[-1]
        if text == "{":
            groups.append(on)
        elif text == "}":
            groups[1:] = groups[1:-1]
        elif word in _WITHDRAWING or word in _SHIFTS or word == "intbl":
            groups[-1] = on - {word} if token[2] == "0" else on | {word}
        elif word in _RESETS:
            groups[-1] = on - _RESETS[word]
        elif word == "annotation":
            left_out[COMMENTS] += 1
        elif word in ("trowd", "cellx"):
            edges = [*edges, token[2] or "0"] if word == "cellx" else []
        elif word == "cell":
            text, cells = _escaped(f"\ue000{edges[cells] if cells < len(edges) else 0}\ue000"), cells + 1
        elif word in ("listtext", "pntext"):
            text, groups[-1] = _escaped("•"), on | {"bullet"}
        elif word in ("par", "line", "row"):
            cells, was_cut = 0 if word == "row" else cells, False
            text = _escaped(" ") if "intbl" in on and word != "row" else text
        elif word in (None, "u") and text != "\\*" and text.strip("\r\n"):
            causes = [_WITHDRAWING[name] for name in sorted(on & _WITHDRAWING.keys())]
            left_out.update(causes[: not was_cut])
            was_cut, shift = bool(causes), next((_SHIFTS[name] for name in on & _SHIFTS.keys()), None)
            if causes or "bullet" in on:
                text = "{}"  # which still ends the control word before it
            elif shift and text[0] != "\\":
                text = _escaped(shift(text))
        yield text


def _escaped(text: str) -> str:
    return "{\\uc0" + "".join(f"\\u{ord(character)} " for character in text) + "}"
