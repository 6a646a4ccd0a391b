"""The abbreviations that a document defines, as in "small language models (SLMs)"."""

import re
from collections.abc import Iterator, Mapping

from factbound.core.documents import Document, Paragraph
from factbound.reading.identity import LEGAL_ENDING

_DEFINED = re.compile(r" \((?:the )?[“\"]?([A-Z][A-Za-z&]{0,6}[A-Z])s?[”\"]?\)")
_USED = re.compile(r"\b([A-Z][A-Za-z&]{0,6}[A-Z])s?\b")
_WORD = re.compile(r"[^\s/-]+")
_MINOR = 3  # letters, of a word such as "of" that gives none to the abbreviation
_REACH = 120  # characters


def abbreviations(document: Document) -> dict[str, str]:
    """Each in the singular, with the words that it stands for. The first definition counts."""
    found: dict[str, str] = {}
    for block in document.blocks:
        if isinstance(block, Paragraph) and block.style != "code" and "(" in block.text:
            found = dict(definitions(block.text)) | found
    return found


def subject_initials(document: Document) -> str:
    """As AMD for Advanced Micro Devices, if the text uses them. Two letters stand for too many things."""
    name = LEGAL_ENDING.sub("", document.source.subject)
    initials = "".join(word[0] for word in name.split() if word[0].isupper())
    texts = (block.text for block in document.blocks if isinstance(block, Paragraph))
    used = len(initials) > 2 and any(initials in _USED.findall(text) for text in texts if initials in text)
    return initials if used else ""


def definitions(text: str) -> Iterator[tuple[str, str]]:
    for defined in _DEFINED.finditer(text):
        letters = [each.lower() for each in defined[1] if each.isupper()]
        for word in reversed(list(_WORD.finditer(text, max(defined.start() - _REACH, 0), defined.start()))):
            if word[0][0].lower() == letters[-1]:
                letters.pop()
            elif len(word[0]) > _MINOR:
                break
            if not letters:
                yield defined[1], text[word.start() : defined.start()]
                break


def used_in(text: str, known: Mapping[str, str]) -> dict[str, str]:
    """The known abbreviations of a text, as it writes them, with their meanings."""
    return {used[0]: known[used[1]] for used in _USED.finditer(text) if used[1] in known} if known else {}
