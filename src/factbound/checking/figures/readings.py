"""Whether a claim depends on what a vision model read from a picture."""

from collections.abc import Mapping, Sequence

from factbound.checking.figures.sheets import is_year
from factbound.checking.quantities import find_quantities, quantities_of
from factbound.checking.wording import term_set
from factbound.core.documents import Document, Span

SAME_SUBJECT = 0.4  # of a claim's words, in a span that has its number by more than chance


def rests_on_picture(claim: str, spans: Sequence[Span], documents: Mapping[str, Document]) -> bool:
    """Not if the plain text among its spans gives all its amounts, and the readings add at most a year."""
    read = [span for span in spans if documents[span.source].source.transcribed]
    if not read:
        return False
    plain = [span for span in spans if span not in read]
    amounts = {each.value for each in find_quantities(claim) if each.kind == "amount"}
    words = set(filter(str.isalpha, term_set(claim)))
    about_it = [span for span in plain if len(words & _terms([span])) >= SAME_SUBJECT * len(words)]
    if not amounts or amounts - _values(about_it):
        return True
    added = term_set(claim) & _terms(read) - _terms(plain)
    # A reading with none of its amounts was cited for the year, and may share one word by chance.
    by_chance = 0 if amounts & _values(read) else 1
    return sum(not is_year(term) for term in added) > by_chance


def _values(spans: Sequence[Span]) -> set[float]:
    return {each.value for span in spans for each in quantities_of(span)}


def _terms(spans: Sequence[Span]) -> frozenset[str]:
    return term_set(" ".join(f"{span.labels} {span.text}" for span in spans))
