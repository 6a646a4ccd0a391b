"""The words by which a picture is found."""

import re
from pathlib import PurePosixPath

from factbound.core.documents import Document, Paragraph, Picture
from factbound.retrieval.passages import word_count

NEARBY_BLOCKS = 4
# Below this many words of its own, a picture borrows from the text beside it.
ENOUGH_WORDS = 25
CONTEXT_CHARACTERS = 400


def describe(document: Document, block: int) -> str:
    """A picture's caption and alternative text, then its headings and what the text says of it."""
    picture = document.blocks[block]
    assert isinstance(picture, Picture)
    if picture.furniture:
        return ""
    own = [text for text in dict.fromkeys((picture.text, picture.alt)) if text]
    place = ": ".join(dict.fromkeys(filter(None, (document.source.title, *picture.headings[-2:]))))
    distances = (sign * step for step in range(1, NEARBY_BLOCKS + 1) for sign in (-1, 1))
    nearby = (document.blocks[block + step] for step in distances if 0 <= block + step < len(document.blocks))
    paragraphs = [near for near in nearby if isinstance(near, Paragraph) and not near.furniture]
    context = _mentions(picture, paragraphs)
    if not context and word_count(" ".join(own)) < ENOUGH_WORDS:
        context = next((near.text for near in paragraphs if near.headings == picture.headings), "")
    return "\n".join(filter(None, (*(own or [_file_name(picture)]), place, context[:CONTEXT_CHARACTERS])))


def _mentions(picture: Picture, paragraphs: list[Paragraph]) -> str:
    if not picture.label:
        return ""
    label = re.compile(re.escape(picture.label) + r"(?!\.?\d)")
    sentences = (near.text[start:end] for near in paragraphs for start, end in near.sentences)
    return " ".join(filter(label.search, sentences))


def _file_name(picture: Picture) -> str:
    return " ".join(re.findall(r"[^\W\d_]{2,}", PurePosixPath(picture.location or "").stem))
