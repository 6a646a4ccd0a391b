"""Whether a span is about what a claim is about, where only their surroundings say so."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from factbound.checking.context import DocumentSet, stated
from factbound.checking.wording import likeness, term_set, words
from factbound.core.documents import Source, Span

PARALLEL = 0.5  # the likeness of two titles or sentences that say one thing of different subjects
MOST_SIBLINGS = 40
SAME_POINT = 0.7  # and of two sentences on one point
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
# The legal form is no part of what a firm is called.
_LEGAL_FORM = re.compile(
    r"(?i)\b(?:inc|corp(?:oration)?|co(?:m|mpany)?|incorporated"
    r"|ltd|limited|llc|plc|gmbh|ag|group|holdings|et al)\b"
)


class Scope:
    """What a claim names, or else its antecedent, or else the nearest heading above it."""

    def __init__(self, claim: str, antecedent: str, headings: Sequence[str], sources: DocumentSet) -> None:
        texts = [text for text in (claim, antecedent, *reversed(headings)) if text]
        self._levels = list(map(term_set, texts))
        self._capitalised = [{word.term for word in words(text) if not word.text.islower()} for text in texts]
        self._dated = any(_YEAR.search(text) for text in texts)
        self._sources = sources
        self._later: dict[str, list[str]] = {}
        self._rival_sources: dict[str, frozenset[str]] = {}
        self._rival_sections: dict[tuple[str, tuple[str, ...]], frozenset[str]] = {}

    def excludes(self, span: Span) -> bool:
        """Whether the claim is about the subject of another document, edition or parallel section."""
        if span.source not in self._sources.documents:
            return False
        if span.source not in self._rival_sources:
            self._rival_sources[span.source] = self._other_source(self._sources.documents[span.source].source)
        if (place := (span.source, span.headings)) not in self._rival_sections:
            self._rival_sections[place] = self._other_section(*place)
        if not self._dated and self._is_replaced(span):
            return True
        rivals = (self._rival_sources[span.source], self._rival_sections[place])
        if not any(rivals):
            return False
        own = term_set(" ".join([*span.headings, span.lead_in, stated(span)]))
        return any(rival and not rival & own for rival in rivals)

    def names(self, source: Source) -> bool:
        """Whether the claim or its surroundings name the source's subject."""
        return any(self._short_names(source) & level for level in self._capitalised)

    def _short_names(self, source: Source) -> frozenset[str]:
        return term_set(self._sources.initials(source.id)) | {_short_name(source)} - {""}

    def _others(self, source: Source) -> list[Source]:
        return [each.source for each in list(self._sources.documents.values()) if each.source != source]

    def _is_replaced(self, span: Span) -> bool:
        """Whether a later edition of the same text, such as a policy, speaks of the same thing."""
        source = self._sources.documents[span.source].source
        if span.source not in self._later:
            editions = (
                each for each in self._others(source) if _words(each) == _words(source) != frozenset()
            )
            self._later[span.source] = [each.id for each in editions if _is_later(each, source)]
        return not (source.subject and source.period) and any(
            likeness(_alphabetic(span.text), _alphabetic(other.text)) >= SAME_POINT
            for later in self._later[span.source]
            for path in self._sources.sections(later)
            if path[1:][-1:] == span.headings[1:][-1:]
            for other in self._sources.section(later, path)
        )

    def _other_source(self, source: Source) -> frozenset[str]:
        others, own = self._others(source), self._short_names(source)
        for level in self._capitalised if own else ():
            if own & level:
                break
            if named := level & frozenset().union(*map(self._short_names, others)):
                return frozenset(named)
        title = term_set(source.identity)
        parallel = [other for other in others if likeness(title, term_set(other.identity)) >= PARALLEL]
        # A later edition also speaks of earlier years, so a year excludes only the editions before it.
        rivals = [other for other in parallel if _words(other) != _words(source) or _is_later(other, source)]
        return self._named_instead(title, [term_set(other.identity) for other in rivals])

    def _other_section(self, source: str, headings: tuple[str, ...]) -> frozenset[str]:
        paths = self._sources.sections(source)
        for depth in range(len(headings)):
            own = term_set(" ".join(headings[depth:]))
            siblings = [
                path
                for path in paths
                if path[:depth] == headings[:depth] and path[depth : depth + 1] != headings[depth : depth + 1]
                if len(path) == len(headings)
            ]
            for path in siblings[:MOST_SIBLINGS]:
                named = self._named_instead(own, [term_set(path[depth])])
                if named and self._are_parallel(source, headings, path):
                    return named
        return frozenset()

    def _named_instead(self, own: frozenset[str], rivals: Iterable[frozenset[str]]) -> frozenset[str]:
        """The words that tell a rival from `own`, at the first level that names either."""
        rivals = [rival for rival in rivals if rival - own and own - rival]
        for level in self._levels:
            for rival in rivals:
                if rival - own <= level and not (own - rival) & level:
                    return rival - own
            if any((own - rival) & level for rival in rivals):
                break
        return frozenset()

    def _are_parallel(self, source: str, first: tuple[str, ...], second: tuple[str, ...]) -> bool:
        ours, theirs = (
            [_alphabetic(span.text) for span in self._sources.section(source, path)]
            for path in (first, second)
        )
        return any(likeness(one, other) >= PARALLEL for one in ours for other in theirs)


def about_the_same(first: Span, second: Span, sources: DocumentSet) -> bool:
    """Whether two spans may be about one thing. One that names no one is about its document's subject."""
    documents = [sources.documents.get(span.source) for span in (first, second)]
    if not (documents[0] and documents[1]):
        return True
    ours, theirs = (_subject(each.source) for each in filter(None, documents))
    reports = all(each.source.period for each in filter(None, documents))  # and no mere publishers
    if reports and ours and theirs and not ours & theirs:
        return bool(ours & term_set(second.text) or theirs & term_set(first.text))
    return not any(
        Scope(stated(one), "", one.headings[-1:], sources).excludes(other)
        for one, other in ((first, second), (second, first))
    )


@lru_cache(maxsize=4096)
def _subject(source: Source) -> frozenset[str]:
    return term_set(_LEGAL_FORM.sub("", source.subject))


@lru_cache(maxsize=4096)
def _short_name(source: Source) -> str:
    """The term that a subject goes by: "Costco" for "Costco Wholesale Corporation"."""
    return next((word.term for word in words(source.subject.replace(".", " ")) if word.term), "")


def _alphabetic(text: str) -> frozenset[str]:
    return frozenset(filter(str.isalpha, term_set(text)))


def _words(source: Source) -> frozenset[str]:
    return _alphabetic(source.title) | _subject(source)


def _is_later(first: Source, second: Source) -> bool:
    ours, theirs = (_YEAR.findall(each.identity) for each in (first, second))
    return bool(ours and theirs) and max(ours) > max(theirs)
