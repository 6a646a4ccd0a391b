"""How well a picture suits a section, judged by the words around it."""

import re
from collections.abc import Sequence

import numpy as np

from factbound.checking.wording import length, term_set
from factbound.core.documents import Paragraph
from factbound.harness.figures.memory import PictureCandidate, SectionQuery, SourceTable
from factbound.models.prompts import clip
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, embed, relevance

SHORTLIST = 10
TELLING_WORDS = 12
DESCRIPTION_TOKENS = 80
# For a caption's cosine with the nearest paragraph of evidence, with all of them, the question and the topic.
WEIGHTS = np.array([0.35, 0.25, 0.25, 0.15])
NEARNESS = 0.1
ANSWERING = 0.15
FAR = 0.1
OTHER_TOPIC = 0.12
MULTILINGUAL_OFFSET = 0.07  # that encoder finds any two texts more alike than the English one does
OFF_QUESTION = 0.18  # below this cosine, suiting a section that has strayed is not enough
RERANKED = 5
SAME_DATA, SAME_DATA_BESIDE = 0.8, 0.62  # cosines between a caption and a table
# A caption is compared with these by the encoder.
DECORATIVE = (
    "A portrait of a person, with his or her name and years of birth and death",
    "A photograph of a famous scientist",
    "A logo, icon or banner",
)
INFORMATIVE = (
    "A diagram that shows how it works",
    "A chart or graph that plots values",
    "A map",
    "A photograph of a place or an object",
)
DECORATIVE_COSINE, DECORATIVE_LEAD = 0.28, 0.15
_EXPLAINS = re.compile(r"(?i)\b(?:diagram|graph|chart|plot|schematic|map|cross.section)s?\b")
_DRAWING = "(?:diagram|figure|chart|graph|plot)"
_ANNOUNCES = re.compile(rf"(?i)\bfollowing {_DRAWING}\b|\b{_DRAWING} below\b|下图")
_FILE_NAME = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp)|\S*[/_]\S*", re.IGNORECASE)


def own_words(candidate: PictureCandidate) -> str:
    """Its caption or alternative text, unless that is only a file's name."""
    return "" if _FILE_NAME.fullmatch(candidate.caption) else candidate.caption


def is_weak(candidate: PictureCandidate) -> bool:
    """Whether neither its own words nor the text before it tell what it shows."""
    return _is_wordless(candidate) and not _ANNOUNCES.search(_lead(candidate))


def _is_wordless(candidate: PictureCandidate) -> bool:
    return length(own_words(candidate)) < (1 if candidate.picture.text else 3)


def _lead(candidate: PictureCandidate) -> str:
    """The paragraph that leads up to a picture, under the same heading."""
    blocks = candidate.document.blocks if candidate.document else []
    before = reversed(blocks[max(candidate.block - 3, 0) : candidate.block])
    prose = (each for each in before if isinstance(each, Paragraph) and each.style != "code")
    return next((each.text for each in prose if each.headings == candidate.picture.headings), "")


def description(candidate: PictureCandidate) -> str:
    """A short caption borrows from its heading, and from the paragraph that leads up to the picture."""
    words = candidate.leads if candidate.document is None else own_words(candidate)
    if candidate.document and length(words) < TELLING_WORDS:
        lead = _lead(candidate) if candidate.nearness or _is_wordless(candidate) else ""
        words = ". ".join(filter(None, (words.rstrip("."), candidate.context, lead)))
    return clip(words, DESCRIPTION_TOKENS)


def fit(asked: SectionQuery, texts: Sequence[str], nearness: Sequence[float]) -> list[float]:
    """How well each text suits a section. A heading says little, so the evidence itself counts most."""
    vectors = embed(texts, asked.language)
    question, topic, *paragraphs = embed([asked.question, asked.topic, *asked.paragraphs], asked.language)
    evidence = vectors @ np.array(paragraphs or [topic]).T
    likeness = WEIGHTS @ np.array(
        [evidence.max(axis=1), evidence.mean(axis=1), vectors @ question, vectors @ topic]
    )
    likeness -= 2 * FAR * (vectors @ question < OFF_QUESTION)
    likeness -= 0 if asked.language == "en" else MULTILINGUAL_OFFSET
    return [
        float(like) + NEARNESS * (near + 0.4 * bool(near))
        for like, near in zip(likeness, nearness, strict=True)
    ]


def weigh(asked: SectionQuery, found: Sequence[PictureCandidate]) -> list[PictureCandidate]:
    """Scores the likeliest candidates, and returns them best first."""

    def promise(candidate: PictureCandidate) -> float:
        shared = len(asked.terms & term_set(description(candidate))) / max(len(asked.terms), 1)
        return shared + candidate.nearness + 2 * candidate.given

    if not (shortlist := sorted(found, key=promise, reverse=True)[:SHORTLIST]):
        return []
    fits = fit(asked, list(map(description, shortlist)), [each.nearness for each in shortlist])
    for candidate, score in zip(shortlist, fits, strict=True):
        candidate.score = score + _kind(candidate, asked.language) - FAR * (not candidate.nearness)
        candidate.score -= _strayed(asked, candidate)
    best = sorted(shortlist, key=lambda candidate: -candidate.score)[:RERANKED]
    for candidate, answers in zip(best, relevance(asked.question, list(map(description, best))), strict=True):
        candidate.score += ANSWERING * float(answers)
        if not candidate.nearness:  # a picture from elsewhere makes up for that by answering the question
            candidate.score += FAR if answers >= ANSWERS else 0 if answers >= BEARS_ON else -FAR / 2
    return sorted(shortlist, key=lambda candidate: -candidate.score)


def _strayed(asked: SectionQuery, candidate: PictureCandidate) -> float:
    """What a picture loses if it illustrates a heading that the section never mentions."""
    if (
        candidate.given
        or not asked.spans
        or any(s.headings == candidate.picture.headings for s in asked.spans)
    ):
        return 0
    spoken = asked.terms.union(*(term_set(span.text) for span in asked.spans))
    heading, caption = _names(candidate)
    # Such as another of a manual's many tools.
    if heading and heading <= caption and not heading & (spoken if candidate.nearness else asked.terms):
        return 3 * OTHER_TOPIC
    return OTHER_TOPIC * all(3 * len(name & spoken) < 2 * len(name) for name in (heading, caption) if name)


def shows_the_subject(question: str, candidate: PictureCandidate) -> bool:
    """Whether a picture is about the question as a whole, and not an instance or a detail of it."""
    asked, (heading, caption) = term_set(question), _names(candidate)
    named = 2 * len(caption & asked) > len(caption) or 3 * len((heading | caption) & asked) >= 2 * len(asked)
    return named or candidate.given or bool(candidate.approved)


def _names(candidate: PictureCandidate) -> tuple[frozenset[str], frozenset[str]]:
    """The terms of its heading, and of its caption's first sentence."""
    return term_set(candidate.context), term_set(re.split(r"\. |。", own_words(candidate))[0])


def explains(candidate: PictureCandidate) -> bool:
    words = f"{candidate.picture.text}\n{candidate.picture.alt[:120]}"[:150]
    announced = _is_wordless(candidate) and not is_weak(candidate)
    return announced or bool(_EXPLAINS.search(words))


def _kind(candidate: PictureCandidate, language: str) -> float:
    """A bonus for a picture that explains, and a penalty for a portrait or a logo."""
    if explains(candidate):
        return 0.04
    named = clip(candidate.caption, 60) or re.sub(r"[\W_]", " ", candidate.picture.location or "")
    likeness = embed([*DECORATIVE, *INFORMATIVE], language) @ embed([named], language)[0]
    decorative, informative = likeness[: len(DECORATIVE)].max(), likeness[len(DECORATIVE) :].max()
    return -0.25 if decorative >= max(DECORATIVE_COSINE, informative + DECORATIVE_LEAD) else 0


def suiting(
    section: str, topics: dict[str, str], found: Sequence[PictureCandidate]
) -> list[PictureCandidate]:
    """The candidates that suit this section's topic better than any other's."""
    if not found:
        return []
    scores = np.array([relevance(topic, list(map(description, found))) for topic in topics.values()])
    return [
        each for each, best in zip(found, scores.argmax(axis=0), strict=True) if list(topics)[best] == section
    ]


def mark_charts(pictures: Sequence[PictureCandidate], tables: Sequence[SourceTable], language: str) -> None:
    """Finds the pictures that are a source's own chart of a table. One of checked cells says it better."""
    plotted = [table for table in tables if table.plotted and table.plot_bears]
    if plotted and pictures:
        likeness = (
            embed(list(map(description, pictures)), language) @ embed([t.about for t in plotted], language).T
        )
        for picture, row in zip(pictures, likeness, strict=True):
            table = plotted[row.argmax()]
            beside = picture.key[0] == table.key[0] and abs(picture.block - table.key[1]) <= 4
            if row.max() >= (SAME_DATA_BESIDE if beside else SAME_DATA) and not picture.given:
                picture.charts = table.key
