"""A claim beside one choice of evidence, and what the rules and the local model make of the pair."""

from dataclasses import dataclass

from factbound.checking.cells import read_cell
from factbound.checking.evidence import Excerpt
from factbound.checking.rules import Inspection, inspect
from factbound.checking.wording import term_set
from factbound.core.documents import Span


@dataclass(frozen=True, slots=True)
class Reading:
    """The local model's view."""

    score: float  # calibrated: at 0.5, support is as likely as not
    sure: bool  # enough for the verdict `supported`
    refuted: bool
    weakest: str = ""  # the part of the claim that is least borne out


@dataclass(slots=True)
class Case:
    claim: str
    language: str
    excerpt: Excerpt
    inspection: Inspection
    reading: Reading | None = None  # None if it is contradicted, not in English, or left to a judge

    @classmethod
    def open(cls, claim: str, language: str, excerpt: Excerpt, context: str = "") -> "Case":
        return cls(claim, language, excerpt, inspect(claim, language, excerpt, context))

    @property
    def english(self) -> bool:
        return {self.language, *map(self.excerpt.sources.language, self.excerpt.read)} == {"en"}

    @property
    def contradicted(self) -> bool:
        """By a rule that nothing overrules, so that the model need not read it."""
        return bool((finding := self.inspection.binding) and finding.contradicts)

    @property
    def accepted(self) -> bool:
        return bool(self.reading and self.reading.sure and not self.inspection.findings)

    @property
    def near_copy(self) -> bool:
        """The model misreads some free paraphrases, but reads well what differs in one word or by a rule."""
        if read_cell(self.claim):  # no sentence, and read badly
            return False
        new = self.excerpt.wanted - term_set(self.excerpt.text)
        return len(new) <= 1 or any(finding.contradicts for finding in self.inspection.findings)

    @property
    def score(self) -> float:
        return self.reading.score if self.reading else 0.1 if self.inspection.binding else 0.5

    @property
    def spans(self) -> tuple[Span, ...]:
        against = [finding.span for finding in self.inspection.findings if finding.span]
        return tuple(dict.fromkeys((*against, *self.excerpt.spans, *self.inspection.spans)))
