"""A model's prose as sentences, each with the handles that it cites."""

import re
from bisect import bisect_left
from typing import NamedTuple

from factbound.reading.sentences import split_sentences

LONGEST_RANGE = 12
_HANDLE = r"[sSｓＳ]\d{1,9}"
_MORE = r"(?:\s*(?:[,;，、；–-]|and)?\s*[sSｓＳ]\d{1,9}|\s*[,;，、；–-]\s*\d{1,9})*"
_CITATION = re.compile(rf",?\s*(?:[\[【［]\s*{_HANDLE}{_MORE}\s*[\]】］]|[(（]\s*s\d{{1,9}}{_MORE}\s*[)）])")
# Only in an answer with no proper handle, and never an index such as items[1] or a year such as [2019].
_BARE_CITATION = re.compile(rf",?\s*(?<![a-z_])[\[【［]\s*\d{{1,3}}{_MORE}\s*[\]】］](?!\s*[a-z])")
_NUMBERS = re.compile(r"(\d+)(?:\s*[–-]\s*[sSｓＳ]?(\d+))?")
_MARKUP = re.compile(r"\*\*(?=\S)(.+?)(?<=\S)\*\*|^\s*(?:[-*•]|#+|\d{1,2}[.)]) +", re.MULTILINE)


class CitedSentence(NamedTuple):
    text: str
    handles: tuple[str, ...]


def cited_sentences(answer: str, language: str) -> list[CitedSentence]:
    """A citation belongs to the sentence that it is in or follows."""
    sentences: list[CitedSentence] = []
    style = _CITATION if _CITATION.search(answer) else _BARE_CITATION
    for line in _MARKUP.sub(lambda markup: markup[1] or "", answer).splitlines():
        text, cited, position = "", [], 0
        for citation in style.finditer(line):
            text += line[position : citation.start()]
            cited.append((len(text), _handles(citation[0])))
            position = citation.end()
        text += line[position:]
        bounds = [(a, b) for a, b in split_sentences(text, language) if any(map(str.isalnum, text[a:b]))]
        first, starts = len(sentences), [start for start, _ in bounds]
        sentences += [CitedSentence(" ".join(text[start:end].split()), ()) for start, end in bounds]
        for offset, handles in cited if sentences else ():
            number = first + max(bisect_left(starts, offset), 1) - 1 if bounds else first - 1
            together = dict.fromkeys([*sentences[number].handles, *handles])
            sentences[number] = sentences[number]._replace(handles=tuple(together))
    return sentences


def _handles(citation: str) -> list[str]:
    handles = []
    for first, last in _NUMBERS.findall(citation):
        start, end = int(first), int(last or first)
        numbers = range(start, end + 1) if 0 <= end - start <= LONGEST_RANGE else (start, end)
        handles += [f"s{number}" for number in numbers]
    return handles
