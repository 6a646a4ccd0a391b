"""A claim beside one choice of evidence, and what the rules and the local model make of the pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from factbound.checking.evidence import Premise, stated
from factbound.checking.rules import RuleResults, inspect
from factbound.checking.rules.edits import copies
from factbound.checking.statements import read_cell
from factbound.checking.wording import term_set
from factbound.core.documents import Span

ONE_SPAN = 0.8  # of a claim's words


@dataclass(frozen=True, slots=True)
class ModelScore:
    """The local model's view."""

    score: float  # calibrated: at 0.5, support is as likely as not
    sure: bool  # enough for the verdict `supported`
    refuted: bool
    weakest: str = ""  # the part of the claim that is least borne out


@dataclass(slots=True)
class Candidate:
    claim: str
    language: str
    excerpt: Premise
    inspection: RuleResults
    reading: ModelScore | None = None  # None if it is contradicted, not in English, or left to a judge

    @classmethod
    def open(
        cls, claim: str, language: str, excerpt: Premise, context: str = "", sums: Sequence[str] | None = None
    ) -> "Candidate":
        return cls(claim, language, excerpt, inspect(claim, language, excerpt, context, sums))

    def for_judge(self) -> "Candidate":
        """Whose number it is, words tell for sure only where one span has nearly all of the claim's."""
        wanted = self.excerpt.wanted
        if any(len(wanted & term_set(stated(span))) >= ONE_SPAN * len(wanted) for span in self.excerpt.spans):
            return self
        findings = [
            replace(each, binding=False, contradicts=False) if each.misplaced else each
            for each in self.inspection.findings
        ]
        return replace(self, inspection=replace(self.inspection, findings=tuple(findings)))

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
        copied = len(new) <= 1 and any(copies(self.claim, stated(span)) for span in self.excerpt.spans)
        return copied or any(finding.contradicts for finding in self.inspection.findings)

    @property
    def score(self) -> float:
        return self.reading.score if self.reading else 0.1 if self.inspection.binding else 0.5

    @property
    def spans(self) -> tuple[Span, ...]:
        against = [finding.span for finding in self.inspection.findings if finding.span]
        return tuple(dict.fromkeys((*against, *self.excerpt.spans, *self.inspection.spans)))
