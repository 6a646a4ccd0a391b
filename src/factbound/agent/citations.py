"""Reads a model's prose: its citations, such as [s3 s4] and [infer s3 s4 = 90 / 3], and inline Markdown."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from factbound.reading.sentences import split_sentences

LONGEST_RANGE = 60  # handles in "s3-s9"

# A model may echo the words that stood beside a handle when it was shown, as in "[c3 inferred]".
_NAMES = r"(?:[scｓ]\d{1,5}(?:[,;，、；–-] ?\d{1,5}(?!\d)|[\s,;，、；–-]|and\b|inferred|copied)*)"
_INFER = r"infer(?:red|ence)?(?: from)?:?\s*"
# A bracket that touches a letter, as in "vector[s1] is", is a mark only at the end of a sentence.
_APART = (
    r"""(?:^|(?<=\]),\s*|\s|(?=[【［])|(?<=[^\x00-\x7f])|(?<=[.\]*%)"'])"""
    r"|(?=\[[^\[\]]{2,200}\](?:\.(?:\s|$)|$)))"
)
# Some models cite in round brackets, but "(S3)" is more likely a name.
_OPENING = r"(?:[\[【［] ?|[(（](?!(?-i:[SC])))"
_MARKUP = re.compile(
    r"\\\((?P<maths>.+?)\\\)"
    r"|\$(?P<dollars>(?=[^$]*[\\^_])[^\s\d$](?:[^$]*[^\s$])?)\$(?!\d)"
    rf"|{_APART}{_OPENING}(?P<mark>(?:{_INFER}{_NAMES}*|{_NAMES}+)(?:=[^\[\]】］]*(?=[\]】］]))?)[\])】）］]"
    r"|(?:\s|(?<=[^\x00-\x7f])|(?<=\.))(?:[\[【［]\d+(?:[,，]\s*\d+)*[\]】］])+(?=[.。,;]|$)"
    r"|\*\*(?P<bold>[^\s*].*?)\*\*"
    r"|(?<![\w*])\*(?P<italic>\w[^*]*)(?<=\w)\*(?![\w*])"
    r"|`(?P<code>[^`]+)`"
    r"|!?\[(?P<link>[^\[\]]*)\]\((?:https?://|#)[^)\s]*\)",
    re.IGNORECASE,
)
_NAME_OR_RANGE = re.compile(r"([sc]?)(\d+)(?:\s*[–-]\s*[sc]?(\d+))?")
_LIST_MARK = re.compile(r"^\s*(?:[*•#]+|-(?! \d)|\d{1,2}[.)])\s+")
# Never an index such as items[1], a year such as [2019], or a list in mid-sentence.
_BARE_NUMBERS = re.compile(r"(?<![a-z_])[\[【［](?=\d{1,3}(?:[,;–-] ?\d{1,3})*[\]】］](?!\s*[a-z]))")


class Marked(NamedTuple):
    """Plain text, and what stood in it. Marks and bold are given by position."""

    text: str
    marks: list[tuple[int, str]]
    bold: list[tuple[int, int]]
    code: list[str]
    maths: list[str]


class CitedSentence(NamedTuple):
    text: str
    marks: tuple[str, ...] = ()
    emphasis: str = ""
    code: tuple[str, ...] = ()
    maths: tuple[str, ...] = ()  # stretches of LaTeX


def unmark(written: str) -> Marked:
    written = " ".join(written.split())
    text, done = "", 0
    found = Marked("", [], [], [], [])
    for markup in _MARKUP.finditer(written):
        text, done = (text + written[done : markup.start()]).lstrip(), markup.end()
        if markup["mark"]:
            found.marks.append((len(text), markup["mark"].lower()))
        elif markup["bold"]:
            inner = unmark(markup["bold"])
            found.marks.extend((len(text) + place, mark) for place, mark in inner.marks)
            found.code.extend(inner.code)
            found.maths.extend(inner.maths)
            found.bold.append((len(text), len(text := text + inner.text)))
        elif formula := (markup["maths"] or markup["dollars"] or "").strip():
            found.maths.append(formula)
            text += formula
        else:
            found.code.extend(filter(None, [markup["code"]]))
            text += markup["italic"] or markup["code"] or markup["link"] or ""
    return found._replace(text=(text + written[done:]).strip())


def plain(written: str) -> str:
    return unmark(written).text


def paragraph_sentences(written: str, language: str) -> list[CitedSentence]:
    """The sentences of one paragraph. A mark belongs to the sentence that it is in or follows."""
    text, marks, bold, code, maths = unmark(_LIST_MARK.sub("", written))
    bounds = [(a, b) for a, b in split_sentences(text, language) if any(map(str.isalnum, text[a:b]))]
    own: list[list[str]] = [[] for _ in bounds]
    # Some models put each mark before its sentence, as the evidence has it.
    leading = bool(marks) and marks[0][0] == 0 and marks[-1][0] < len(text) - 1
    starts = [start for start, _ in bounds]
    for place, mark in marks if bounds else []:
        own[max(bisect_left(starts, place + 2 * leading) - 1, 0)].append(mark)
    if len(bounds) > 1 and bounds[0] in bold and not own[0]:  # A lead-in in bold joins what it leads to.
        bounds[:2], own[:1] = [(bounds[0][0], bounds[1][1])], []
    sentences = []
    for (start, end), its_marks in zip(bounds, own, strict=True):
        said = text[start:end]
        stressed = (text[max(first, start) : min(last, end)].strip() for first, last in bold)
        names, formulas = (
            tuple(dict.fromkeys(each for each in kind if each in said)) for kind in (code, maths)
        )
        sentences.append(
            CitedSentence(said, tuple(its_marks), next(filter(None, stressed), ""), names, formulas)
        )
    return sentences


def cited_sentences(answer: str, language: str) -> list[CitedSentence]:
    """The sentences of a short answer, in which a small model may cite by bare numbers."""
    if not unmark(answer).marks:
        answer = _BARE_NUMBERS.sub(r"\g<0>s", answer)
    lines: list[str] = []
    for line in answer.splitlines():
        if lines and (marked := unmark(line)).marks and (not marked.text or not marked.marks[0][0]):
            lines[-1] += f" {line}"
        elif line.strip():
            lines.append(line)
    return [sentence for line in lines for sentence in paragraph_sentences(line, language)]


def names_in(marks: Sequence[str]) -> list[str]:
    """The handles that the marks name, with each range spelt out."""
    cited = unicodedata.normalize("NFKC", " ".join(mark.partition("=")[0] for mark in marks)).lower()
    names, letter = [], ""
    for own_letter, first, last in _NAME_OR_RANGE.findall(cited):
        if (letter := own_letter or letter) and len(first + last) <= 10:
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
