"""A model's prose as sentences, each with the handles that it cites."""

import re
from bisect import bisect_left
from typing import NamedTuple

from factbound.reading.sentences import split_sentences

LONGEST_RANGE = 12
_HANDLE = r"[sSｓＳ]\d{1,9}"
_MORE = r"(?:\s*(?:[,;，、；–-]|and)?\s*[sSｓＳ]\d{1,9}|\s*[,;，、；–-]\s*\d{1,9})*"
# Bare numbers count only in square brackets, and only if short: (2019) and [2019] are the text's own.
_CITATION = re.compile(
    rf",?\s*(?:[\[【［]\s*(?:{_HANDLE}|\d{{1,3}}){_MORE}\s*[\]】］]|[(（]\s*s\d{{1,9}}{_MORE}\s*[)）])"
)
_NUMBERS = re.compile(r"(\d+)(?:\s*[–-]\s*[sSｓＳ]?(\d+))?")
_MARKUP = re.compile(r"\*\*(?=\S)(.+?)(?<=\S)\*\*|^\s*(?:[-*•]|#+|\d{1,2}[.)]) +", re.MULTILINE)


class CitedSentence(NamedTuple):
    text: str
    handles: tuple[str, ...]


def cited_sentences(answer: str, language: str) -> list[CitedSentence]:
    """A citation belongs to the sentence that it is in or follows."""
    sentences: list[CitedSentence] = []
    for line in _MARKUP.sub(lambda markup: markup[1] or "", answer).splitlines():
        text, cited, position = "", [], 0
        for citation in _CITATION.finditer(line):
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
