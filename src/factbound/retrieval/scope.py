"""Which documents a query is about, by whom it names and when."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from factbound.core.documents import Source
from factbound.retrieval.corpus import IndexedPassage
from factbound.retrieval.english import is_everyday

# What a document loses, in log odds.
OTHER_SUBJECT = 6.0
LATER_YEAR, EARLIER_YEAR, UNASKED_YEAR = 2.0, 3.0, 0.7  # a later report repeats the years before it
OTHER_LENGTH = 1.0  # a quarter's report for a year's question, or the reverse
UNLIKELY = 2.0  # a document that loses this much is read last

_WORD = re.compile(r"[^\W_]+")
_LEGAL_FORM = re.compile(
    r"the|inc|incorporated|corp|corporation|co|company|companies|com|ltd|limited|ll[cp]|lp|plc|holdings|group"
    r"|ag|gmbh|s[ae]|nv|spa|et|al"
)
_YEAR = re.compile(r"(?<![\d.,$])((?:19|20)\d\d)(?!\d|[.,]\d)|\bFY ?'?(\d\d)(?!\d)", re.I)
_FISCAL = re.compile(r"\bF(?:Y ?'?(?:19|20)?|19|20)\d\d(?!\d)", re.I)
_QUARTER = re.compile(r"(?<![a-z])Q[1-4](?![a-z\d])|\bquarter", re.I)
_AROUND_A_NAME = r"(?:\b(?:for|of|at|by) )?{}(?:['’]s?(?!\w))?"


class QueryScope(NamedTuple):
    query: str  # without the names, which every passage of their documents shares
    subjects: list[list[str]]  # the sources of each subject that the query names, the likeliest first
    names: list[str]  # as the query spells them
    losses: Mapping[str, float]  # by source, in log odds

    @property
    def named(self) -> set[str]:
        return {source for sources in self.subjects for source in sources}

    @property
    def leading(self) -> set[str]:
        return {sources[0] for sources in self.subjects}

    def likeliest(self, sources: Iterable[str]) -> list[str]:
        """Those that fit the query's time, or all where none does."""
        distinct = list(dict.fromkeys(sources))
        return [source for source in distinct if self.losses.get(source, 0) < UNLIKELY] or distinct

    def loss(self, passage: IndexedPassage) -> float:
        """Another company's document counts where it speaks of the one that is named."""
        other = passage.source not in self.named and any(name in passage.text for name in self.names)
        return 0 if other else self.losses.get(passage.source, 0)

    def is_wrong(self, passage: IndexedPassage) -> bool:
        return self.loss(passage) >= UNLIKELY


class Identities:
    """The subjects and periods of a collection's sources."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._sources = [source for source in sources if source.subject or source.period]
        by_subject = sorted((each for each in self._sources if each.period), key=_subject_words)
        self._series = [list(group) for _, group in groupby(by_subject, _subject_words)]
        self._by_name = defaultdict[str, list[Source]](list)
        for source in self._sources:
            for name in set(_names(source)):
                self._by_name[name].append(source)

    def scope(self, query: str) -> QueryScope:
        found = list(self._named_in(query))
        subjects = [self._with_namesakes(sources) for _, sources in found]
        named = {source.id for sources in subjects for source in sources}
        losses = {source.id: OTHER_SUBJECT for source in self._sources if named and source.subject}
        for sources in subjects or self._series:
            losses |= _losses_by_time(query, sources)
        rest = query
        for name, _ in found:
            rest = re.sub(_AROUND_A_NAME.format(re.escape(name)), "", rest)
        rest = _FISCAL.sub(lambda year: f"{max(years_in(year[0]))} ", rest if _WORD.search(rest) else query)
        ranked = (sorted(dict.fromkeys(each.id for each in one), key=losses.__getitem__) for one in subjects)
        distinct = list({ids[0]: ids for ids in ranked}.values())
        return QueryScope(" ".join(rest.split()).lstrip(":, "), distinct, [name for name, _ in found], losses)

    def _named_in(self, query: str) -> Iterator[tuple[str, list[Source]]]:
        """The longest name at each place. Spaces and case don't count, but everyday words need a capital."""
        words, start = list(_WORD.finditer(query)) if self._by_name else [], 0
        while start < len(words):
            for end in range(min(start + 6, len(words)), start, -1):
                typed = query[words[start].start() : words[end - 1].end()]
                sources = self._by_name.get("".join(_WORD.findall(typed.casefold())))
                if sources and not (typed.islower() and all(map(is_everyday, typed.split()))):
                    yield typed, sources
                    start = end - 1
                    break
            start += 1

    def _with_namesakes(self, sources: list[Source]) -> list[Source]:
        """A ticker may stand in only one of a company's file names."""
        subjects = {"".join(_subject_words(source)) for source in sources}
        return list(
            dict.fromkeys([*sources, *(each for name in subjects for each in self._by_name.get(name, ()))])
        )


def years_in_order(text: str) -> list[int]:
    return [int(whole or f"20{short}") for whole, short in _YEAR.findall(text)]


def years_in(text: str) -> set[int]:
    return set(years_in_order(text))


def _losses_by_time(query: str, sources: list[Source]) -> dict[str, float]:
    """Against the source that fits best, which loses nothing."""
    asked, quarterly = years_in(query), bool(_QUARTER.search(query))
    dated = {
        source.id: years
        for source in sources
        if source.period and (years := years_in(f"{source.period} {_file_name(source)}"))
    }
    latest = max(asked or {max(years) for years in dated.values()} or {0})

    def loss(source: Source) -> float:
        if source.id not in dated:
            return 0
        gap = min((year - latest for year in dated[source.id]), key=abs)
        if gap < 0 and asked and min(asked) <= latest + gap:
            return UNLIKELY
        cost = (LATER_YEAR if gap > 0 else EARLIER_YEAR) if asked else UNASKED_YEAR
        is_quarter = bool(_QUARTER.search(f"{source.period} {_file_name(source)}"))
        return cost * math.sqrt(abs(gap)) + OTHER_LENGTH * (is_quarter != quarterly)

    losses = {source.id: loss(source) for source in sources}
    least = min((losses[source] for source in dated), default=0)
    return {source: max(lost - least, 0) for source, lost in losses.items()}


def _names(source: Source) -> Iterator[str]:
    """What its subject may be called, in lower case and without spaces."""
    words = _subject_words(source)
    if not words:
        return
    yield "".join(words)
    # Of each party to a contract, as of one company, the first words will do unless they are everyday ones.
    for party in " ".join(words).split(" and "):
        own = party.split()
        yield from (
            "".join(own[: end + 1]) for end in range(len(own)) if not all(map(is_everyday, own[: end + 1]))
        )
    # A ticker or a short name, as people name their files.
    for short in ("".join(word[0] for word in words), _first_word(source)):
        if len(short) > 2 and (short[0] == words[0][0] or source.period) and not is_everyday(short):
            yield short


def _subject_words(source: Source) -> list[str]:
    """A periodic report that shows no subject is taken to be named after it."""
    name = source.subject or (source.period and _first_word(source))
    return [word for word in _WORD.findall(name.casefold()) if not _LEGAL_FORM.fullmatch(word)]


def _first_word(source: Source) -> str:
    return "".join(re.findall(r"[^\W\d_]+", _file_name(source).casefold())[:1])


def _file_name(source: Source) -> str:
    return "" if "://" in source.location else PurePosixPath(source.location).stem.replace("_", " ")
