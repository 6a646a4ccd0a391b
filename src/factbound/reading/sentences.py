"""Sentence boundaries, as offsets into the text."""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

MAX_SENTENCE_LENGTH = 1200
_WINDOW = 20_000  # sentencex slows down on very long input
_INNER_STOP = re.compile(r"[.!?…]\W*\s|[。！？؟।\n]")
_ABBREVIATION = re.compile(
    r"(?:\b(?i:eqs?|eqn|figs?|approx|ca|cf|vs|resp|incl|e\.g|i\.e|viz|abb|bzw|vgl|z\. ?b|d\. ?h|ggf|sog)"
    r"|\b(?:Dr|Prof|Mr|Mrs|Ms|St|Mt))\.$"
)
_BEFORE_NUMBER = re.compile(
    r"\b(?i:no|nos|nr|vol|pp?|ch|chap|sect?|tab|refs?|art|al|c|est|jan|feb|aug|sept?|oct|nov|dec)\.$"
)
_GERMAN_ORDINAL = re.compile(r"(?i)\b(?:der|die|das|de[mns]|[aiv]o?m|zu[mr]|ins|und|bis|\w+en) \d{1,2}\.$")
_CLEAR_END = re.compile(
    r"[.?!][”)\]]? (?=(?:The|This|These|That|There|It|Its|In|If|We|They|But|As|At|For|When|A|An) )|"
    r"\.(?:(?<= [a-z]{4}\.)|(?<=[a-z]{5}\.)|(?<=\d [A-Za-z]\.)|"
    r"(?<=\d [a-z°][A-Za-z]\.))[)\]]? (?=\(?[A-Z][a-z])"
)
_RULES_FOR = {"ca": "es", "da": "en"}  # sentencex takes a hundred times as long with these two
_ONLY_A_MARK = re.compile(r"\W*(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivx]+)?\W*")
_LOWER_CASE_WORD = re.compile(r"[a-z]+[ ,]|[,;:)\]]")


def split_sentences(text: str, language: str = "en") -> tuple[tuple[int, int], ...]:
    """Start and end of each sentence, in order; only white space lies between them."""
    if len(text) <= MAX_SENTENCE_LENGTH and not _INNER_STOP.search(text):
        return tuple(cut_to_length(text, 0, len(text)))
    found: list[tuple[int, int]] = []
    for start, end in _candidates(text, _RULES_FOR.get(language, language)):
        if found and _runs_on(text, found[-1], start, end, language):
            start = found.pop()[0]
        found.append((start, end))
    return tuple(piece for start, end in found for piece in cut_to_length(text, start, end))


def cut_to_length(
    text: str, start: int, end: int, limit: int = MAX_SENTENCE_LENGTH
) -> Iterator[tuple[int, int]]:
    """A stretch without its outer white space, cut at the best marks into pieces within the limit."""
    while start < end:
        stop = end
        if end - start > limit:
            marks = (text.rfind(mark, start + limit // 3, start + limit) for mark in "\n。;，, ")
            stop = next((place + 1 for place in marks if place > 0 and not text[place + 1].isdigit()), 0)
            stop = stop or text.rfind(" ", start, start + limit) + 1 or start + limit
        piece = text[start:stop]
        if core := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(core)
        start = stop


def cut_at_word(text: str, limit: int) -> str:
    """The text or, if it is longer than the limit, its first whole words and an ellipsis."""
    if len(text) <= limit:
        return text
    start, space, _ = text[:limit].rpartition(" ")
    return (start.rstrip(" ,;:-") if space else text[: limit - 1]) + "…"


def _candidates(text: str, language: str) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        window = text[start : start + _WINDOW]
        ends = [found["end_index"] for found in sentencex.get_sentence_boundaries(language, window)][:-1]
        # A window's last sentence may be cut short, so the next window starts with it.
        if not ends or start + _WINDOW >= len(text):
            ends.append(len(window))
        for first, last in pairwise([0, *ends]):
            missed = _missed_ends(window, first, last) if language == "en" else []
            for left, right in pairwise([first, *missed, last]):
                yield from cut_to_length(text, start + left, start + right, _WINDOW)
        start += ends[-1]


def _missed_ends(text: str, start: int, end: int) -> Iterator[int]:
    """The ends that sentencex misses after units, brackets and "(a)", but none inside a quotation."""
    for found in _CLEAR_END.finditer(text, start, end):
        count = text[start : found.end()].count
        if all(count(left) <= count(right) for left, right in ("()", "[]", "“”")) and not count('"') % 2:
            start = found.end()
            yield start


def _runs_on(text: str, before: tuple[int, int], start: int, end: int, language: str) -> bool:
    ending = text[max(before[0], before[1] - 24) : before[1]]
    return bool(
        _LOWER_CASE_WORD.match(text, start, end)
        or _ABBREVIATION.search(ending)
        or (text[start] in "0123456789([" and _BEFORE_NUMBER.search(ending))
        or (language == "de" and _GERMAN_ORDINAL.search(ending))
        or (before[1] - before[0] < 8 and _ONLY_A_MARK.fullmatch(ending))
        or (before[1] == start and text[start - 1].isascii() and text[start].isascii())
    )
