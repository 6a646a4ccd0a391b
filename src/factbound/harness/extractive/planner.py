"""An outline from the question's parts, and from the headings under which the sources answer it."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from factbound.harness.extractive.topics import nearness, topic_of
from factbound.harness.plan import Plan, PlannedSection
from factbound.harness.question import question_parts
from factbound.harness.roles import Survey
from factbound.harness.visuals import VisualNeed
from factbound.harness.workshop import Workshop
from factbound.ranking.corpus import Passage
from factbound.ranking.passages import with_headings
from factbound.ranking.relevance import BEARS_ON
from factbound.ranking.terms import terms

SPARE_SECTIONS = 2  # some turn out too thin to keep
MIN_SECTIONS = 4
WEAK_TOPIC = 0.7  # of the best one's weight


class ExtractivePlanner:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop

    async def rephrase(self) -> list[str]:
        return []

    async def plan(self, survey: Survey, rejected: Plan | None, feedback: Sequence[str]) -> Plan:
        question, language = self._workshop.question, self._workshop.language
        parts = question_parts(question, language)
        sections = [_section(part.title, part.query, part.query) for part in parts]
        listed = [set(terms(part.item, language)) for part in parts if part.item]
        topics = [
            _section(topic, question, query)
            for topic, query in await asyncio.to_thread(_topics, survey)
            # A heading about just one of the listed things belongs in that thing's section.
            if sum(item <= set(terms(topic, language)) for item in listed) != 1
        ]
        room = max(self._workshop.effort.sections + SPARE_SECTIONS - len(sections), 1)
        # What concerns all the listed things opens the report.
        opening = 1 if listed else 0
        ordered = [*topics[:opening], *sections, *topics[opening:room]]
        titled: dict[str, PlannedSection] = {}
        for section in ordered:
            titled.setdefault(section.title.casefold(), section)
        return Plan(title=question, sections=list(titled.values()))


def _section(title: str, goal: str, query: str) -> PlannedSection:
    need = VisualNeed(form="diagram", subject=title, role=goal, placement="beside the text that it explains")
    return PlannedSection(title=title, goal=goal, queries=[query], visuals=[need])


def _topics(survey: Survey) -> list[tuple[str, str]]:
    """Headings, the weightiest first, each with the query that found it first."""
    found: dict[tuple[str, str], dict[str, Passage]] = defaultdict(dict)
    queries: dict[tuple[str, str], str] = {}
    for query, passages in survey.results.items():
        for passage in passages:
            if passage.score >= BEARS_ON:
                place = passage.source.id, topic_of(passage)
                queries.setdefault(place, query)
                found[place].setdefault(passage.spans[0].id, passage)
    question = next(iter(survey.results))
    weights: dict[tuple[str, str], float] = {}
    for place, under in found.items():
        best, *others = sorted(under.values(), key=lambda passage: -passage.score)
        heading, text = nearness(queries[place], [f"{best.source.title}: {place[1]}", with_headings(best)])
        weight = best.score + heading + text + 0.2 * sum(passage.score for passage in others[:2])
        # What only a part of the question found counts for less.
        weights[place] = weight * (1 if queries[place] == question else 0.8)
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    strong = [place for place in ranked if weights[place] >= WEAK_TOPIC * weights[ranked[0]]]
    return [(place[1], queries[place]) for place in ranked[: max(len(strong), MIN_SECTIONS + 1)]]
