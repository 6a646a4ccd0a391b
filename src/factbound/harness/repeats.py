"""Finds the sentences that a report has said before."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from factbound.checking.anaphora import may_lean_on_previous
from factbound.core.report import SUMMARY
from factbound.harness.blocks import CLOSING, Draft, Sentence
from factbound.harness.context import RunContext
from factbound.harness.gates import remove_with_dependants, rest_on_too
from factbound.reading.terms import terms

NEW_WORDS = 0.2  # the share that a repeat may have
MIN_TERMS = 4  # fewer can recur by chance

Key = TypeVar("Key", bound=Hashable)


class _Wording(NamedTuple):
    letters: str
    words: frozenset[str]
    spans: frozenset[str]


class Said(Generic[Key]):
    """Sentences, each under a key of the caller's and with the ids of the spans that it cites."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._said: dict[Key, _Wording] = {}

    def add(self, key: Key, text: str, spans: Iterable[str] = ()) -> None:
        self._said[key] = self._wording(text, spans)

    def repeated(self, text: str, spans: Iterable[str] = (), *, verbatim: bool = False) -> Key | None:
        """The sentence that has the same letters or, unless `verbatim`, that this one adds nothing to."""
        new = self._wording(text, spans)
        same = (key for key, old in self._said.items() if old.letters == new.letters)
        restated = (key for key, old in self._said.items() if not verbatim and _restates(new, old))
        return next(same, None) or next(restated, None)

    def _wording(self, text: str, spans: Iterable[str]) -> _Wording:
        letters = "".join(filter(str.isalnum, text.casefold()))
        return _Wording(letters, frozenset(terms(text, self._language)), frozenset(spans))


def _restates(new: _Wording, old: _Wording) -> bool:
    """The same words, or the same evidence in nearly the same words and with no new number."""
    added = new.words - old.words
    if not (new.spans and new.spans <= old.spans):
        return len(new.words) >= MIN_TERMS and new.words == old.words
    return len(added) <= NEW_WORDS * len(new.words) and not any(map(str.isdigit, "".join(added)))


def remove_repeats(context: RunContext, drafts: Sequence[Draft], earlier: Said[str] | None = None) -> None:
    """The answer and the conclusion may restate the sections, but not in the same words.

    `earlier` is what a finished report says, to which the drafts are being added.
    """
    everywhere, in_sections = Said[Sentence](context.language), Said[Sentence](context.language)
    for draft in sorted(drafts, key=lambda draft: draft.id != SUMMARY):
        near = Said[Sentence](context.language) if draft.id in (SUMMARY, *CLOSING) else in_sections
        for sentence in (each for each in draft.prose if not each.removed):
            text, spans = sentence.text, [span.id for span in sentence.evidence]
            first = everywhere.repeated(text, verbatim=True)
            first = first or (None if _is_needed(draft, sentence) else near.repeated(text, spans))
            if first or (earlier and earlier.repeated(text, spans)):
                remove_with_dependants(context, draft, sentence, "final", "It repeats an earlier sentence.")
                rest_on_too(drafts, sentence, [first] if first else [])
            else:
                everywhere.add(sentence, text)
                near.add(sentence, text, spans)


def _is_needed(draft: Draft, sentence: Sentence) -> bool:
    """A fact may be told again where an argument, or the next sentence, stands on it."""
    if draft.block_of(sentence).form == "step":
        return True
    sentences = list(draft)
    following = sentences[sentences.index(sentence) + 1 :][:1]
    return any(sentence in other.premises for other in sentences) or any(
        may_lean_on_previous(other.text) and not other.quoted for other in following
    )
