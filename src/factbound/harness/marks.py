"""The marks by which a model cites, such as [s3 s4] and [infer s3 s4 = 90 / 3], and its inline Markdown."""

import re
from collections.abc import Sequence
from typing import NamedTuple

LONGEST_RANGE = 60  # handles in "s3-s9"

# A model may echo the words that stood beside a handle when it was shown, as in "[c3 inferred]".
_NAMES = r"(?:[scv]\d{1,4}(?:[\s,;，、–-]|and\b|inferred|copied)*)"
_INFER = r"infer(?:red|ence)?(?: from)?:?\s*"
# A bracket that touches a letter, as in "vector[s1] is", is a mark only at the end of a sentence.
_APART = r"""(?:^|\s|(?<=[^\x00-\x7f])|(?<=[.\]*%)"'])|(?=\[[^\[\]]{2,200}\](?:\.(?:\s|$)|$)))"""
# Some models cite in round brackets, but "(S3)" and "(v2)" are more likely names.
_OPENING = r"(?:[\[【［]|[(（](?!v|(?-i:[SC])))"
_MARKUP = re.compile(
    rf"{_APART}{_OPENING}(?P<mark>(?:{_INFER}{_NAMES}*|{_NAMES}+)(?:=[^\[\]】］]*(?=[\]】］]))?)[\])】）］]"
    r"|(?:\s|(?<=[^\x00-\x7f])|(?<=\.))(?:[\[【［]\d+(?:[,，]\s*\d+)*[\]】］])+(?=[.。,;]|$)"
    r"|\*\*(?P<bold>[^\s*].*?)\*\*"
    r"|(?<![\w*])\*(?P<italic>\w[^*]*)(?<=\w)\*(?![\w*])"
    r"|`(?P<code>[^`]+)`"
    r"|!?\[(?P<link>[^\[\]]*)\]\((?:https?://|#)[^)\s]*\)",
    re.IGNORECASE,
)
_CODE = re.compile(r"`([^`]+)`")
_NAME_OR_RANGE = re.compile(r"([scv])(\d+)(?:\s*[–-]\s*\1(\d+))?")


class Marked(NamedTuple):
    """Plain text, and what stood in it, by position."""

    text: str
    marks: list[tuple[int, str]]
    bold: list[tuple[int, int]]
    code: list[str]


def unmark(written: str) -> Marked:
    written = " ".join(written.split())
    text, done = "", 0
    marks: list[tuple[int, str]] = []
    bold: list[tuple[int, int]] = []
    for found in _MARKUP.finditer(written):
        text, done = (text + written[done : found.start()]).lstrip(), found.end()
        if found["mark"]:
            marks.append((len(text), found["mark"].lower()))
        elif found["bold"]:
            inner = unmark(found["bold"])
            marks += [(len(text) + place, mark) for place, mark in inner.marks]
            bold.append((len(text), len(text := text + inner.text)))
        else:
            text += found["italic"] or found["code"] or found["link"] or ""
    return Marked((text + written[done:]).strip(), marks, bold, _CODE.findall(written))


def plain(written: str) -> str:
    return unmark(written).text


def names_in(marks: Sequence[str]) -> list[str]:
    names = []
    for letter, first, last in _NAME_OR_RANGE.findall(
        " ".join(mark.partition("=")[0] for mark in marks).lower()
    ):
        numbers = range(int(first), int(last or first) + 1)
        kept = numbers if 0 < len(numbers) <= LONGEST_RANGE else (first, last)
        names += [f"{letter}{number}" for number in kept]
    return list(dict.fromkeys(names))


def workings_in(marks: Sequence[str]) -> tuple[str, ...]:
    """Each sum, without the result that a model may have written after it."""
    sums = (each for mark in marks for each in re.split("[;；]", mark.partition("=")[2]))
    return tuple(filter(None, (re.split("[=≈]", each)[0].strip() for each in sums)))


def infers(marks: Sequence[str]) -> bool:
    return any("infer" in mark or "=" in mark for mark in marks)
