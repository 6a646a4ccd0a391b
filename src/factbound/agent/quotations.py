"""A source's words, quoted so that they keep their meaning: with their lead-in, and with whose they are."""

from collections.abc import Sequence
from itertools import permutations

from factbound.checking.context import frame_of
from factbound.core.documents import Document, Span
from factbound.reading.terms import terms
from factbound.retrieval.corpus import Passage

DISOWNED = ("false", "option", "former")  # voices in which a source does not stand behind its words
TWINS = 0.7  # the share of their words that two sentences have in common
TWIN_WORDS = 2


def is_disowned(span: Span, document: Document, question: str) -> bool:
    """A myth, a quiz's option or a withdrawn rule, unless the question asks for just that."""
    frame, language = frame_of(span, document), document.source.language
    if not frame or not frame.certain or frame.voice not in DISOWNED:
        return False
    framing = set(terms(frame.text, language)) - set(terms(f"{span.text} {document.source.title}", language))
    return frame.follows or framing.isdisjoint(terms(question, language))


def introduction(span: Span, document: Document, *, if_in_doubt: bool = True) -> str:
    """The lead-in, heading or notice without which a sentence would say something else. Mostly empty."""
    frame = frame_of(span, document)
    shown = frame.text if frame and (frame.certain or if_in_doubt) and not frame.follows else ""
    return ": ".join(each.rstrip(":：. ") for each in dict.fromkeys((shown, span.lead_in)) if each)


def quotation(span: Span, *before: str) -> str:
    """A sentence, or a cell with its labels, after whose it is and what introduces it."""
    text = f"{span.labels}: {span.shown.rstrip('.')}." if span.kind == "cell" and span.labels else span.text
    return ": ".join(filter(None, (*(each.rstrip(".") for each in before), text)))


def without_rivals(question: str, passages: Sequence[Passage]) -> list[Passage]:
    """Leaves out the dog's dose where the cat's is asked for.

    A rival words a sentence as another passage does, under a neighbouring heading or in another document,
    and the question names the other's place and not its own.
    """
    named = [_named_in_place(question, passage) for passage in passages]
    sentences = [_sentences(passage) for passage in passages]
    rivals = {
        own
        for own, other in permutations(range(len(passages)), 2)
        if named[own] < named[other]
        and _are_parallel(passages[own], passages[other])
        and any(
            text != other_text and len(words & others) >= TWINS * len(words | others)
            for text, words in sentences[own].items()
            for other_text, others in sentences[other].items()
        )
    }
    return [passage for number, passage in enumerate(passages) if number not in rivals]


def _named_in_place(question: str, passage: Passage) -> set[str]:
    source = passage.source
    place = " ".join([source.identity, *passage.spans[0].headings])
    return set(terms(question, source.language)).intersection(terms(place, source.language))


def _sentences(passage: Passage) -> dict[str, set[str]]:
    """Each with its terms, but for numbers."""
    found = {
        span.text: {term for term in terms(span.text, passage.source.language) if term.isalpha()}
        for span in passage.spans
        if span.kind != "cell"
    }
    return {text: words for text, words in found.items() if len(words) >= TWIN_WORDS}


def _are_parallel(first: Passage, second: Passage) -> bool:
    headings = [passage.spans[0].headings for passage in (first, second)]
    return (
        headings[0][:-1] == headings[1][:-1]
        if first.source == second.source
        else headings[0][-1:] == headings[1][-1:]
    )
