"""The parts of a question: its clauses, and the things that it lists."""

import re
from dataclasses import dataclass

from factbound.reading.sentences import split_sentences
from factbound.reading.terms import terms

MAX_PARTS = 6
MAX_ITEM_WORDS = 3
_ASKING = "how|why|what|when|where|which|who|wie|warum|was|comment|pourquoi|cómo|por qué|qué"
_NEXT_CLAUSE = re.compile(
    rf";\s+|；|,?\s+(?:and|but|und|et|y)\s+(?=(?:{_ASKING})\b)|(?<=\w{{4}})，(?=\w{{6}})"
    r"|(?<=\w\w)(?<![合兼归吞一相])(?:并且?(?![行发存列联购集入不非没未无且])|以及(?=如何|怎))(?=\w{4})",
    re.I,
)
_JOINERS = frozenset({"and", "or", "versus", "vs", "und", "oder", "et", "ou", "y", "và"})
_PRONOUN = re.compile(r"\b(?:it|they|them)\b")
_DEFINITION = re.compile(r"what (?:is|are|was|were) ((?:\S+ ){0,3}\S+)", re.I)
_UNSPACED_LETTER = r"(?!比较|对比|介绍|如何|怎|为什么|什么|哪|各|分别)[^\W\dA-Za-z的在有是和与及或较比]"
_UNSPACED_ITEM = rf" ?(?:[A-Za-z][A-Za-z0-9.+-]*|(?:{_UNSPACED_LETTER}){{2,6}}) ?"
_UNSPACED_LIST = re.compile(rf"(?:{_UNSPACED_ITEM}、)+{_UNSPACED_ITEM}(?:[和与及或]{_UNSPACED_ITEM})?")
_COMPARING = re.compile(r"compar|differ|contrast|versus$|vs$", re.I)
_BEFORE_THINGS = frozenset({"the", "of", "to", "for", "on", "in", "with", "about", "between", "are", "were"})
_TOKEN = re.compile(r"\w(?:[\w'’+/-]|\.(?=\w))*|[^\w\s]")


@dataclass(frozen=True)
class QuestionPart:
    title: str
    query: str
    item: str = ""  # the listed thing that this part is about


def question_parts(question: str, language: str) -> list[QuestionPart]:
    """One part for each listed thing and each further clause. A simple question has none."""
    clauses = [
        clause.strip(" ?？.。,")
        for start, end in split_sentences(question, language)
        for clause in _NEXT_CLAUSE.split(question[start:end])
    ]
    clauses = [clause for clause in clauses if terms(clause, language)]
    parts: list[QuestionPart] = []
    for clause in clauses:
        if listed := _listed_parts(clause, language) or _unspaced_parts(clause):
            parts += listed
        elif len(clauses) > 1:
            title, query = _with_subject(clause, clauses[0], language)
            asks = re.match(rf"(?:{_ASKING})\b", title, re.I)
            parts.append(QuestionPart(_capitalised(title) + ("?" if asks else ""), query))
    return list({part.title.casefold(): part for part in parts}.values())[:MAX_PARTS]


def _with_subject(clause: str, first: str, language: str) -> tuple[str, str]:
    """A title and a query. A later clause, such as "how do we find them", has the first one's subject."""
    pronoun = _PRONOUN.search(clause)
    if clause == first or (not pronoun and len(terms(clause, language)) > MAX_ITEM_WORDS):
        return clause, clause
    if pronoun and (defined := _DEFINITION.fullmatch(first)):
        named = clause[: pronoun.start()] + defined[1] + clause[pronoun.end() :]
        return named, named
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
            0 <= start < len(words) and len(places) < MAX_ITEM_WORDS and _is_content(words[start], language)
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
    length = max(map(len, inner)) if inner else min(len(first), len(last))
    outer = [_trimmed(item, words, length) for item in (first, last)]
    return sorted((min(item), max(item) + 1) for item in [*inner, *outer])


def _is_pair_of_things(words: list[str], first: list[int], last: list[int]) -> bool:
    """As in "between stars and galaxies", and not in "how do stars form and die"."""
    names = words[first[0]][0].isupper() and words[last[0]][0].isupper()
    before = words[first[-1] - 1].casefold() if first[-1] else ""
    compared = any(_COMPARING.match(word) for word in words)
    return names or compared or before in _BEFORE_THINGS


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
