"""Whether passages answer a question: the words that do, and the words of the question that they miss."""

import re
import threading
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from factbound.core.documents import Document, Span
from factbound.models.local import answer_marker
from factbound.reading.language import detect_language
from factbound.reading.terms import terms
from factbound.retrieval.corpus import Passage
from factbound.retrieval.english import is_english
from factbound.retrieval.keywords import keyword_scores
from factbound.retrieval.passages import query_windows, split_passages, with_headings, without_instructions
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, relevance, rerank, similarity
from factbound.retrieval.scope import years_in
from factbound.retrieval.search import SURE

PASSAGES = 4
RELEVANCE_WEIGHT = 8  # what a passage's score, from 0 to 1, adds to the log odds of its answer
SURE_SENTENCE = 0.85
MOST_WORDS = 0.45
MOST_MISSING = 5
NARROWING = 0.9  # the log odds that the passages must gain when a word is left out
SYNONYM = 0.6  # a cosine

KIN_LETTERS = 5
SIGNED_WITHIN = 25  # blocks
_SPEAKER = re.compile(r"(?:^|(?<=[A-Z] ))(?:We|I) ")
_SIGNATURE = re.compile(r"/[sS]/\s*(\w.{2,60}?)(?= We | I |$)")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+\b")
_WHETHER = re.compile(r"(?:is|are|was|were|do|does|did|has|have|may|can|must|should|will) ", re.I)
_WORD = re.compile(r"[^\W_]+(?:[.,]\d+)*")

PassageProse = tuple[Passage, list[Span]]


class ShortAnswer(NamedTuple):
    span: Span
    start: int  # of the answer in the span's text
    end: int
    score: float  # of its passage

    @property
    def text(self) -> str:
        return self.span.text[self.start : self.end]


def find_answer(question: str, passages: Sequence[Passage]) -> ShortAnswer | None:
    """The words that answer, in the prose of the best few passages. Outside English, a whole sentence."""
    prose = ((each, [span for span in each.spans if span.kind != "cell"]) for each in passages)
    readable = [(passage, spans) for passage, spans in prose if spans and passage.score >= BEARS_ON][
        :PASSAGES
    ]
    english = [
        (passage, spans) for passage, spans in readable if is_english(question) and is_english(passage.text)
    ]
    return (_marked(question, english) if english else None) or _best_sentence(question, readable)


def prose_about(question: str, documents: Sequence[Document]) -> list[Passage]:
    """Prose with the words or their kin ("audited" for "auditor"), best first. It runs no model."""
    passages, texts = _prose(tuple(documents))
    languages = [each.source.language for each in passages]
    stems = " ".join(word[:KIN_LETTERS] for word in _WORD.findall(question))
    scores = (
        keyword_scores(question, texts, languages) + keyword_scores(stems, texts, languages) / 2
        if texts
        else []
    )
    best = sorted(range(len(passages)), key=lambda row: -scores[row])[: 3 * PASSAGES]
    return [passages[row] for row in best if scores[row]]


@cached(LRUCache(4), key=lambda documents: tuple(each.source.id for each in documents), lock=threading.Lock())
def _prose(documents: tuple[Document, ...]) -> tuple[list[Passage], list[str]]:
    passages = [passage for document in documents for passage in split_passages(document, tables=False)]
    return passages, list(map(with_headings, passages))


def find_signer(
    question: str, passages: Sequence[Passage], documents: Sequence[Document]
) -> tuple[str, list[Span]] | None:
    """The name under a signed statement that answers in the first person, with the signature and statement.

    "We have audited", over "/s/ Quill LLP", says who the auditor is, if a model reads it so.
    """
    stems = {word[:KIN_LETTERS] for word in terms(question)}

    def statements(passage: Passage) -> list[Span]:
        spoken = (span for span in passage.spans if _SPEAKER.search(span.text))
        return [span for span in spoken if stems <= {word[:KIN_LETTERS] for word in terms(span.text)}]

    ranked = rerank(question, list(filter(statements, passages)))
    spoken = ((passage, span) for passage in ranked for span in statements(passage))
    for passage, span in islice(spoken, PASSAGES):
        document = next(each for each in documents if each.source.id == span.source)
        near = range(max(span.block - 2, 0), min(span.block + SIGNED_WITHIN, len(document.blocks)))
        signatures = ((_SIGNATURE.search(each.text), each) for n in near for each in document.spans_of(n))
        signed, signature = next(((found, each) for found, each in signatures if found), (None, span))
        if signed:
            name = signed[1].strip()
            said = span._replace(text=f"{name} {_SPEAKER.split(span.text, 1)[1]}")
            answer = _marked(question, [(passage, [said])])
            if answer and answer.start < len(name):
                return name, list(dict.fromkeys([signature, span]))
    return None


def _best_sentence(question: str, readable: Sequence[PassageProse]) -> ShortAnswer | None:
    """For what has no short answer, as a "how" or a "whether" seldom has. The reranker must be sure of it."""
    places = [
        (passage, span) for passage, spans in readable[:2] if passage.score >= ANSWERS for span in spans
    ]
    texts = [" ".join(filter(None, (*span.headings[-1:], span.meaning))) for _, span in places]
    scores = relevance(without_instructions(question), texts)
    if scores.max(initial=0) < (SURE_SENTENCE if is_english(question) else ANSWERS):
        return None
    passage, span = places[scores.argmax()]
    return ShortAnswer(span, 0, len(span.text), passage.score)


def _marked(question: str, readable: Sequence[PassageProse]) -> ShortAnswer | None:
    contexts = [_context(passage, spans) for passage, spans in readable]
    texts = [
        " ".join([context, *(s.text for s in spans)])
        for context, (_, spans) in zip(contexts, readable, strict=True)
    ]
    marks = answer_marker().mark(
        query_windows("".join(question.rpartition("?")[:2]) or question, 1)[0], texts
    )
    found = []
    for (passage, spans), context, mark in zip(readable, contexts, marks, strict=True):
        starts = accumulate((len(span.text) + 1 for span in spans), initial=len(context) + 1)
        for span, start in zip(spans, starts, strict=False):
            if mark.odds > 0 and start <= mark.start < start + len(span.text):
                answer = ShortAnswer(
                    span, mark.start - start, min(mark.end - start, len(span.text)), passage.score
                )
                found.append((mark.odds + RELEVANCE_WEIGHT * passage.score, answer))
    return max(found, key=lambda each: each[0])[1] if found else None


def _context(passage: Passage, spans: Sequence[Span]) -> str:
    """Whose words they are, since the question may name what the passage calls "we"."""
    parts = (passage.source.identity, *spans[0].headings[-1:], spans[0].lead_in)
    return "".join(f"{part.rstrip('.')}. " for part in dict.fromkeys(parts) if part).strip()


def is_near(question: str, passages: Sequence[Passage]) -> bool:
    """Whether the best pages of long documents have most of the question's words between them.

    The pages that a sum or a count needs seldom score well, and are worth showing all the same.
    """
    paged = [passage for passage in passages[: PASSAGES + 1] if passage.spans[0].page]
    if not paged:
        return False
    language = paged[0].source.language
    asked = set(terms(without_instructions(question), language))
    held = terms(" ".join(f"{each.source.name} {with_headings(each)}" for each in paged), language)
    return len(asked.intersection(held)) > MOST_WORDS * len(asked)


def missing_words(question: str, passages: Sequence[Passage]) -> list[str]:
    """What makes the best passages a near miss: "tidal", where they give the cost of wind power.

    That is a name or year which none of them has, or a word without which they would answer far better.
    """
    question, language = (
        question.rpartition("?")[0] or question,
        passages[0].source.language if passages else "",
    )
    if not passages or (language != "en" if is_english(question) else language != detect_language(question)):
        return []
    texts = [with_headings(passage) for passage in passages[:PASSAGES]]
    everywhere = " ".join(f"{each.source.name} {with_headings(each)}" for each in passages)
    anywhere = set(terms(everywhere, language))
    in_best = set(terms(f"{passages[0].source.name} {texts[0]}", language))
    names = _NAME.findall(question) if language == "en" and not question.istitle() else []
    whether = bool(_WHETHER.match(question))  # then any word can be the very point
    words, missing, doubtful = _WORD.findall(question), [], []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        own = set(terms(word, language))
        # The new word in "how large", "prices evolved" or "drawbacks of dams" asks something of a subject.
        is_subject = after != "of" and before.lower() != "how" and in_best.isdisjoint(terms(before, language))
        if years := years_in(word):
            missing += [] if years <= years_in(everywhere) else [word]
        elif word in names and not own <= anywhere:
            missing.append(word)
        elif (whether and not own <= anywhere) or (is_subject and not own <= in_best):
            doubtful.append(word)
    if (whether or passages[0].score < SURE) and len(doubtful) <= MOST_MISSING:
        missing += [word for word in doubtful if _narrows(word, f"{question}?", texts)]
    return list(dict.fromkeys(missing))


def _narrows(word: str, question: str, texts: Sequence[str]) -> bool:
    without = " ".join(re.sub(rf"\b{re.escape(word)}\b", "", question).split())
    before, after = (relevance(each, texts).max().clip(1e-6, 1 - 1e-6) for each in (question, without))
    if np.log(after / (1 - after)) - np.log(before / (1 - before)) < NARROWING:
        return False
    others = sorted({each for each in _WORD.findall(texts[0].lower()) if each.isalpha()})
    return bool(similarity(word.lower(), others).max(initial=0) < SYNONYM)
