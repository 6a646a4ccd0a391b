"""An outline from the question's parts, and from the headings under which the sources answer it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from factbound.harness.plan import Plan, PlannedSection
from factbound.harness.question import question_parts
from factbound.harness.roles import Survey
from factbound.harness.visuals import VisualNeed
from factbound.harness.workshop import Workshop
from factbound.ranking.corpus import Passage
from factbound.ranking.relevance import BEARS_ON
from factbound.ranking.terms import terms

SPARE_SECTIONS = 2  # some turn out too thin to keep
TITLE_CHARACTERS = 90
_NAMES_NO_TOPIC = re.compile(
    r"\b(?:summary|introduction|overview|conclusions?|abstract|examples?|notes?|solution|answer|usage|options)\b"
    r"|总结|简介|概述|摘要|结论",
    re.I,
)
_NUMBERING = re.compile(r"^(?:[A-Z]\.)?\d+(?:\.\d+)*\.?\s+")


def topic_of(passage: Passage) -> str:
    """The innermost heading that says what a passage is about."""
    for heading in reversed(passage.spans[0].headings):
        if len(heading) <= TITLE_CHARACTERS and not _NAMES_NO_TOPIC.search(heading) and "(" not in heading:
            return _NUMBERING.sub("", heading)
    return _NUMBERING.sub("", passage.source.title)[:TITLE_CHARACTERS] or passage.source.location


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
            for topic, query in _topics(survey)
            # A heading about just one of the listed things belongs in that thing's section.
            if sum(item <= set(terms(topic, language)) for item in listed) != 1
        ]
        room = max(self._workshop.effort.sections + SPARE_SECTIONS - len(sections), 1)
        # What concerns all the listed things opens the report.
        opening = 1 if listed else 0
        ordered = [*topics[:opening], *sections, *topics[opening:room]]
        return Plan(title=question, sections=list({s.title.casefold(): s for s in ordered}.values()))


def _section(title: str, goal: str, query: str) -> PlannedSection:
    need = VisualNeed(form="diagram", subject=title, role=goal, placement="beside the text that it explains")
    return PlannedSection(title=title, goal=goal, queries=[query], visuals=[need])


def _topics(survey: Survey) -> list[tuple[str, str]]:
    """Headings, the weightiest first, each with the query that found it first."""
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    queries: dict[str, str] = {}
    for rank, (query, passages) in enumerate(survey.results.items()):
        for passage in passages:
            if passage.score >= BEARS_ON:
                topic = topic_of(passage)
                queries.setdefault(topic, query)
                # A part's results count for less than the whole question's.
                scores[topic].setdefault(passage.spans[0].id, passage.score * (0.7 if rank else 1))

    def weight(topic: str) -> float:
        best, *others = sorted(scores[topic].values(), reverse=True)
        return best + 0.2 * sum(others[:2])

    return [(topic, queries[topic]) for topic in sorted(scores, key=weight, reverse=True)]
