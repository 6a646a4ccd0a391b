"""An outline from the question's parts, and from the headings under which the sources answer it."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from factbound.harness.extractive.topics import (
    centrality,
    nearness,
    place_of,
    topic_of,
    with_neighbouring_topics,
)
from factbound.harness.figures import VisualNeed
from factbound.harness.plan import Plan, PlannedSection
from factbound.harness.question import question_parts
from factbound.harness.roles import Survey
from factbound.harness.workshop import Workshop
from factbound.reading.terms import terms
from factbound.render.templating import label
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import with_headings
from factbound.retrieval.relevance import BEARS_ON

SPARE_SECTIONS = 3  # some turn out too thin to keep
MIN_SECTIONS = 4
WORDY = 12  # words
WEAK_TOPIC = 0.7  # of the best one's weight
STRAY_TOPIC = 0.5  # below this, a heading of some other source does not even fill a short report


class Topic(NamedTuple):
    title: str
    query: str  # the first that found it
    best: Passage
    weight: float


class ExtractivePlanner:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    async def rephrase(self) -> list[str]:
        """Small encoders score a wordy question low, so its content words are tried alone."""
        question, language = self._workshop.question, self._workshop.language
        words = [word for word in question.split() if terms(word, language)]
        return [" ".join(words)] if len(question.split()) > WORDY and words else []

    async def plan(self, survey: Survey, rejected: Plan | None, feedback: Sequence[str]) -> Plan:
        question, language = self._workshop.question, self._workshop.language
        parts = question_parts(question, language)
        sections = [_section(part.title, part.query, part.query) for part in parts]
        listed = [set(terms(part.item, language)) for part in parts if part.item]
        asked = [set(terms(part.title, language)) for part in parts]

        def is_new(topic: Topic) -> bool:
            """A heading about just one of the listed things belongs in that thing's section."""
            words, place = (set(terms(text, language)) for text in (topic.title, place_of(topic.best)))
            known = words in asked or sum(item <= place for item in listed) == 1
            asked.append(words)
            return not known

        results = await self._widened(survey)
        topics = [topic for topic in await asyncio.to_thread(_topics, results, language) if is_new(topic)]
        topics = topics[: max(self._workshop.effort.sections + SPARE_SECTIONS - len(sections), 1)]
        # What concerns all the listed things opens the report.
        opening, others = (topics[:1], topics[1:]) if listed else ([], topics)
        return Plan(
            title=question,
            sections=[
                *(_section(topic.title, question, topic.query) for topic in opening),
                *sections,
                *(_section(topic.title, question, topic.query) for topic in _in_reading_order(others)),
                _section(label(language, "details"), question, question),  # kept only if the rest is thin
            ],
        )

    async def _widened(self, survey: Survey) -> dict[str, list[Passage]]:
        results = {q: [p for p in passages if p.score >= BEARS_ON] for q, passages in survey.results.items()}
        question = self._workshop.question
        results[question] = await with_neighbouring_topics(self._workshop, question, results[question])
        return results


def _in_reading_order(topics: list[Topic]) -> list[Topic]:
    """The best source leads, and each source's topics keep their order."""
    locations = list(dict.fromkeys(topic.best.source.location for topic in topics))
    return sorted(topics, key=lambda t: (locations.index(t.best.source.location), t.best.spans[0].block))


def _section(title: str, goal: str, query: str) -> PlannedSection:
    need = VisualNeed(form="diagram", subject=title, role=goal, placement="beside the text that it explains")
    return PlannedSection(title=title, goal=goal, queries=[query], visuals=[need])


def _topics(results: dict[str, list[Passage]], language: str) -> list[Topic]:
    """Headings, the weightiest first. The first query is the question."""
    found: dict[tuple[str, str], dict[str, Passage]] = defaultdict(dict)
    queries: dict[tuple[str, str], str] = {}
    for query, passages in results.items():
        for passage in passages:
            place = passage.source.id, topic_of(passage)
            queries.setdefault(place, query)
            found[place].setdefault(passage.spans[0].id, passage)
    question = next(iter(results))
    topics = []
    for place, under in found.items():
        best, *others = sorted(under.values(), key=lambda passage: -passage.score)
        heading, text = nearness(queries[place], [place_of(best), with_headings(best)])
        [central] = centrality(results[queries[place]], [with_headings(best)], language)
        weight = best.score**3 + 1.5 * heading + text + central + 0.1 * len(others[:2])
        weight *= 1 if queries[place] == question else 0.8  # what only a part of the question found
        weight *= 1 if heading > 0.05 else 0.75  # a heading such as "Looking ahead"
        topics.append(Topic(place[1], queries[place], best, weight))
    topics.sort(key=lambda topic: -topic.weight)
    strong = [topic for topic in topics if topic.weight >= WEAK_TOPIC * topics[0].weight]
    sources = {topic.best.source.id for topic in strong}
    topics = [t for t in topics if t.best.source.id in sources or t.weight >= STRAY_TOPIC * topics[0].weight]
    return topics[: max(len(strong), MIN_SECTIONS + SPARE_SECTIONS)]
