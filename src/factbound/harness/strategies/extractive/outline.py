"""An outline from the question's parts, and from the headings under which the sources answer it."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from factbound.harness.context import RunContext
from factbound.harness.figures import VisualNeed
from factbound.harness.plan import PlannedSection
from factbound.harness.strategies.extractive.topics import (
    bearing,
    centrality,
    in_one_document,
    is_ancillary,
    is_named_topic,
    is_title,
    nearness,
    place_of,
    topic_of,
    with_neighbouring_topics,
    without_subjects,
)
from factbound.reading.sentences import split_sentences
from factbound.reading.terms import terms
from factbound.render.templating import label
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import with_headings
from factbound.retrieval.relevance import ANSWERS
from factbound.retrieval.scope import years_in

MAX_PARTS, MAX_SUBJECTS = 12, 10
MAX_ITEM_WORDS = 3
_ASKING = "how|why|what|when|where|which|who|wie|warum|was|comment|pourquoi|cómo|por qué|qué"
_NEXT_CLAUSE = re.compile(
    rf";\s+|；|,?\s+(?:and|but|und|et|y)\s+(?=(?:{_ASKING})\b)|(?<=\w{{4}})，(?=\w{{6}})"
    r"|(?<=\w\w)(?<![合兼归吞一相])(?:并且?(?![行发存列联购集入不非没未无且])|以及(?=如何|怎))(?=\w{4})",
    re.I,
)
_JOINERS = frozenset({"and", "or", "versus", "vs", "und", "oder", "et", "ou", "y", "và"})
_PRONOUN = re.compile(r"\b(?:it|they|them)\b")
_NAME = re.compile(r"(?<= )[A-Z][\w-]+(?: [A-Z][\w-]+)*")
_DEFINITION = re.compile(r"what (?:is|are|was|were) ((?:\S+ ){0,3}\S+)", re.I)
_UNSPACED_LETTER = r"(?!比较|对比|介绍|如何|怎|为什么|什么|哪|各|分别)[^\W\dA-Za-z的在有是和与及或较比]"
_UNSPACED_ITEM = rf" ?(?:[A-Za-z][A-Za-z0-9.+-]*|(?:{_UNSPACED_LETTER}){{2,6}}) ?"
_UNSPACED_LIST = re.compile(rf"(?:{_UNSPACED_ITEM}、)+{_UNSPACED_ITEM}(?:[和与及或]{_UNSPACED_ITEM})?")
_COMPARING = re.compile(r"compar|differ|contrast|versus$|vs$", re.I)
_BEFORE_THINGS = frozenset(
    {"the", "of", "to", "for", "on", "in", "with", "about", "between", "are", "were"}
    | {"my", "your", "our", "its", "their"}
)
_TOKEN = re.compile(r"\w(?:[\w'’+/-]|\.(?=\w))*|[^\w\s]")


@dataclass(frozen=True)
class QuestionPart:
    title: str
    query: str
    item: str = ""  # the listed thing that this part is about
    subjects: tuple[str, ...] = ()  # where it is asked of each of several
    compared_in: "QuestionPart | None" = None  # the clause that compares its item with others

    @property
    def queries(self) -> list[str]:
        return [f"{subject}: {self.query}" for subject in self.subjects] or [self.query]


def question_parts(question: str, language: str, names: Sequence[str] = ()) -> list[QuestionPart]:
    """One part for each listed thing and each further clause. A simple question has none.

    Where it lists both the `names` of documents' subjects and what to tell of them, the parts are the latter.
    """
    clauses = [
        clause.strip(" ?？.。,")
        for start, end in split_sentences(question, language)
        for clause in _NEXT_CLAUSE.split(question[start:end])
    ]
    clauses = [clause for clause in clauses if terms(clause, language)]
    parts: list[QuestionPart] = []
    for clause in clauses:
        title, query = _with_subject(clause, clauses[0], language)
        asks = re.match(rf"(?:{_ASKING})\b", title, re.I)
        whole = QuestionPart(_capitalised(title) + ("?" if asks else ""), query)
        if listed := _listed_parts(clause, language) or _unspaced_parts(clause):
            compares = any(map(_COMPARING.match, clause.split()))
            parts += [replace(part, compared_in=whole if compares else None) for part in listed]
        elif len(clauses) > 1:
            parts.append(whole)
    aspects = [part for part in parts if part.item and not any(name in part.item for name in names)]
    if len(names) > 1 and aspects:
        years, subjects = sorted(map(str, years_in(question))), tuple(names[:MAX_SUBJECTS])
        parts = [replace(part, query=" ".join([part.item, *years]), subjects=subjects) for part in aspects]
    return list({part.title.casefold(): part for part in parts}.values())[:MAX_PARTS]


def _with_subject(clause: str, first: str, language: str) -> tuple[str, str]:
    """A title and a query. A later clause, such as "how do we find them", has the first one's subject."""
    pronoun = _PRONOUN.search(clause)
    if clause == first or (not pronoun and len(terms(clause, language)) > MAX_ITEM_WORDS):
        return clause, clause
    if pronoun and (defined := _DEFINITION.fullmatch(first)):
        named = clause[: pronoun.start()] + defined[1] + clause[pronoun.end() :]
        return named, named
    names = _NAME.findall(first)
    if pronoun and pronoun[0] == "it" and len(names) == 1 and names[0] not in clause:
        return clause, clause[: pronoun.start()] + names[0] + clause[pronoun.end() :]
    subject = [word for word in first.split() if terms(word, language)]
    return clause, f"{clause} ({' '.join(subject[: 2 * MAX_ITEM_WORDS])})"


def _listed_parts(clause: str, language: str) -> list[QuestionPart]:
    tokens = list(_TOKEN.finditer(clause))
    words = [token.group() for token in tokens]
    parts = []
    for place, word in enumerate(words):
        if word.casefold() not in _JOINERS:
            continue
        items = [(tokens[a].start(), tokens[b - 1].end()) for a, b in _items_around(words, place, language)]
        for start, end in items:
            item = clause[start:end]
            query = clause[: items[0][0]] + item + clause[items[-1][1] :]
            parts.append(QuestionPart(_capitalised(item), query, item))
    return parts


def _unspaced_parts(clause: str) -> list[QuestionPart]:
    """Chinese and Japanese lists. With no spaces to end it, the last item stops at a particle."""
    if not (listed := _UNSPACED_LIST.search(clause)):
        return []
    items = [item.strip() for item in re.split("[、和与及或]", listed.group())]
    return [
        QuestionPart(item, clause[: listed.start()] + item + clause[listed.end() :], item) for item in items
    ]


def _items_around(words: list[str], joiner: int, language: str) -> list[tuple[int, int]]:
    """The word ranges of "A, B and C". Commas bound the inner items; the outer ones take their shape."""

    def run(start: int, step: int) -> list[int]:
        places: list[int] = []
        while (
            0 <= start < len(words)
            and len(places) < MAX_ITEM_WORDS
            and _is_content(words[start], language)
            and not (places and (_precedes_items if step < 0 else _COMPARING.match)(words[start]))
        ):
            places.append(start)
            start += step
        return places

    def past_articles(place: int, step: int) -> int:
        while 0 <= place < len(words) and words[place].casefold() in ("the", "a", "an"):
            place += step
        return place

    before: list[list[int]] = []
    place = joiner - 2 if joiner and words[joiner - 1] == "," else joiner - 1
    while item := run(place, -1):
        before.append(item)
        place = past_articles(item[-1] - 1, -1)
        if place < 0 or words[place] != ",":
            break
        place -= 1
    last = run(past_articles(joiner + 1, 1), 1)
    if not before or not last:
        return []
    first, inner = before[-1], before[:-1]
    if not inner and not _is_pair_of_things(words, first, last):
        return []
    after = " ".join(words[last[-1] + 1 : last[-1] + 2])
    closed = _COMPARING.match(after) or after in _BEFORE_THINGS  # so the last item is whole
    length = max(map(len, inner)) if inner else (max if closed else min)(len(first), len(last))
    # After a colon the list ends the clause, so no verb follows its last item.
    outer = [item if ":" in words[: first[-1]] else _trimmed(item, words, length) for item in (first, last)]
    return sorted((min(item), max(item) + 1) for item in [*inner, *outer])


def _precedes_items(word: str) -> bool:
    """As in "Compare Costco and Amazon", or "Costco's revenue and income"."""
    return bool(_COMPARING.match(word)) or word.endswith(("'s", "’s"))


def _is_pair_of_things(words: list[str], first: list[int], last: list[int]) -> bool:
    """As in "between stars and galaxies", and not in "how do stars form and die"."""
    names = words[first[0]][0].isupper() and words[last[0]][0].isupper()
    before = words[first[-1] - 1].casefold() if first[-1] else ""
    compared = any(_COMPARING.match(word) for word in words)
    return names or compared or before in _BEFORE_THINGS or _precedes_items(before)


def _trimmed(places: list[int], words: list[str], length: int) -> list[int]:
    """A name ends where its capitals do; other items are as long as their neighbours."""
    if not words[places[0]][0].isupper():
        return places[:length]
    lower = (count for count, place in enumerate(places) if words[place][0].islower())
    return places[: next(lower, len(places))]


def _is_content(word: str, language: str) -> bool:
    return word.casefold() not in _JOINERS and bool(terms(word, language))


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:] if text.split()[0].isalpha() else text


SPARE_SECTIONS = 3  # some turn out too thin to keep
MIN_SECTIONS = 4
WORDY = 12  # words
NAMED_TOPIC, ANCILLARY_TOPIC = 1.5, 0.6
COMPARED, TOGETHER = 6, 0.8  # passages on each of two things, and the share of them that name both
WEAK_TOPIC, OFF_TOPIC = 0.7, 0.5  # of the best one's weight


class Topic(NamedTuple):
    title: str
    query: str  # the first that found it
    best: Passage
    weight: float


class ExtractivePlanner:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    async def rephrase(self) -> list[str]:
        """Small encoders score a wordy question low, so its content words are tried alone."""
        question, language = self._context.question, self._context.language
        words = [word for word in question.split() if terms(word, language)]
        return [" ".join(words)] if len(question.split()) > WORDY and words else []

    async def sections(
        self, survey: dict[str, list[Passage]], parts: Sequence[QuestionPart]
    ) -> list[PlannedSection]:
        """One for each part of the question, and for each heading under which the sources answer it."""
        question, language = self._context.question, self._context.language
        listed = [set(terms(part.item, language)) for part in parts if part.item]
        asked = [set(terms(part.title, language)) for part in parts]

        def is_new(topic: Topic) -> bool:
            """A heading about just one of the listed things belongs in that thing's section."""
            words, place = (set(terms(text, language)) for text in (topic.title, place_of(topic.best)))
            known = words in asked or sum(item <= place for item in listed) == 1
            asked.append(words)
            return not known

        results = await self._widened(survey)
        bare = {query: await without_subjects(self._context, query) for query in results}
        topics = list(filter(is_new, await asyncio.to_thread(_topics, results, bare, language)))
        topics = topics[: max(self._context.effort.sections + SPARE_SECTIONS - len(parts), 1)]
        # What concerns all the listed things, or the whole document, opens the report.
        whole = [t for t in topics if is_title(t.title, await self._context.document(t.best.source.id))]
        opening = topics[:1] if listed else whole[:1]
        others = [topic for topic in topics if topic not in opening]
        return [
            *(_section(topic.title, question, topic.query) for topic in opening),
            *part_sections(parts),
            *(_section(topic.title, question, topic.query) for topic in _in_reading_order(others)),
            _section(label(language, "details"), question, question),  # kept only if the rest is thin
        ]

    async def _widened(self, survey: dict[str, list[Passage]]) -> dict[str, list[Passage]]:
        results = {q: bearing(q, passages) for q, passages in survey.items()}
        question = self._context.question
        results[question] = await with_neighbouring_topics(self._context, question, results[question])
        return results


async def undivided(context: RunContext, parts: Sequence[QuestionPart]) -> list[QuestionPart]:
    """Two things that the sources only ever set against each other are told of in one section."""
    kept: list[QuestionPart] = []
    for whole, group in groupby(parts, lambda part: None if part.subjects else part.compared_in):
        listed = list(group)
        if whole and len(listed) == 2:
            both = set(terms(" ".join(part.item for part in listed), context.language))
            found = await context.search(part.query for part in listed)
            best = [each for passages in found for each in passages[:COMPARED] if each.score >= ANSWERS]
            joint = sum(both <= set(terms(each.text, context.language)) for each in best)
            listed = [whole] if joint >= TOGETHER * 2 * COMPARED else listed
        kept += listed
    return kept


def part_sections(parts: Sequence[QuestionPart]) -> list[PlannedSection]:
    return [_section(part.title, part.query, *part.queries) for part in parts]


def _in_reading_order(topics: list[Topic]) -> list[Topic]:
    """The best source leads, and each source's topics keep their order."""
    locations = list(dict.fromkeys(topic.best.source.location for topic in topics))
    return sorted(topics, key=lambda t: (locations.index(t.best.source.location), t.best.spans[0].block))


def _section(title: str, goal: str, *queries: str) -> PlannedSection:
    need = VisualNeed(form="diagram", subject=title, role=goal, placement="beside the text that it explains")
    return PlannedSection(title=title, goal=goal, queries=list(queries), visuals=[need])


def _topics(results: dict[str, list[Passage]], asked: dict[str, str], language: str) -> list[Topic]:
    """Headings, the weightiest first. The first query is the question; `asked` has each without names."""
    found: dict[tuple[str, str], dict[str, Passage]] = defaultdict(dict)
    queries: dict[tuple[str, str], str] = {}
    for query, passages in results.items():
        for passage in passages:
            place = passage.source.id, topic_of(passage)
            queries.setdefault(place, query)
            found[place].setdefault(passage.spans[0].id, passage)
    question = next(iter(results))
    topics, alone = [], in_one_document([each for passages in results.values() for each in passages])
    for place, under in found.items():
        best, *others = sorted(under.values(), key=lambda passage: -passage.score)
        shown = [topic_of(best), best.text] if alone else [place_of(best), with_headings(best)]
        heading, text = nearness(asked[queries[place]], shown)
        [central] = centrality(results[queries[place]], [with_headings(best)], language)
        weight = best.score**3 + 1.5 * heading + text + central + 0.1 * len(others[:2])
        weight *= 1 if queries[place] == question else 0.8  # what only a part of the question found
        weight *= 1 if heading > 0.05 else 0.75  # a heading such as "Looking ahead"
        weight *= NAMED_TOPIC if is_named_topic(question, best) else 1
        weight *= ANCILLARY_TOPIC if is_ancillary(best) else 1
        topics.append(Topic(place[1], queries[place], best, weight))
    topics.sort(key=lambda topic: -topic.weight)
    if alone:  # every passage of it scores well, so a brief is not filled up with weaker topics
        wanted = [t for t in topics if is_named_topic(question, t.best) or not is_ancillary(t.best)] or topics
        topics = [topic for topic in wanted if topic.weight >= OFF_TOPIC * wanted[0].weight]
    strong = [topic for topic in topics if topic.weight >= WEAK_TOPIC * topics[0].weight]
    sources = {topic.best.source.id for topic in strong}
    # A weak heading of some other source fills a short report only if it answers.
    topics = [topic for topic in topics if topic.best.source.id in sources or topic.best.score >= ANSWERS]
    return topics[: max(len(strong), MIN_SECTIONS + SPARE_SECTIONS)]
