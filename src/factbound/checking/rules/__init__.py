"""Rules for what entailment models miss."""

from collections.abc import Sequence
from dataclasses import dataclass

from factbound.checking.evidence import Premise, stated
from factbound.checking.quantities import find_quantities
from factbound.checking.rules.cues import is_arithmetic
from factbound.checking.rules.dates import check_dates
from factbound.checking.rules.edits import check_edits
from factbound.checking.rules.findings import Objection
from factbound.checking.rules.mentions import mentions_in, mentions_of
from factbound.checking.rules.names import check_antecedent, check_names, missing_names
from factbound.checking.rules.numbers import check_numbers
from factbound.checking.rules.stance import (
    CREDITED,
    DENIAL,
    check_cause,
    check_quotes,
    check_scope,
    check_stance,
    withdrawn,
)
from factbound.checking.statements import read_cell
from factbound.checking.wording import shortened, term_set, words
from factbound.core.documents import Span

__all__ = ["Objection", "RuleResults", "inspect", "retraction"]


@dataclass(frozen=True, slots=True)
class RuleResults:
    findings: tuple[Objection, ...]  # the gravest first
    restated: str  # the claim with the source's figures for those that it rounded or converted
    workings: tuple[str, ...] = ()  # of the values that were recomputed
    spans: tuple[Span, ...] = ()  # those that gave a number
    computed: bool = False  # it says nothing but what code worked out, in its source's words

    @property
    def binding(self) -> Objection | None:
        return next((finding for finding in self.findings if finding.binding), None)


def inspect(
    claim: str, language: str, excerpt: Premise, context: str = "", sums: Sequence[str] | None = None
) -> RuleResults:
    """Numbers are checked in every language, and wording only where claim and source are both English.

    `sums` are those that an inference states, and None for any other claim.
    """
    sources = excerpt.sources
    languages = {language, *map(sources.language, excerpt.read)}
    english = languages == {"en"}
    read = " ".join(map(stated, excerpt.read))
    evidence = f"{excerpt.settings}\n{read}"

    given = [
        mention
        for span in dict.fromkeys((*excerpt.spans, *excerpt.context))
        for mention in mentions_of(span, sources.language(span))
    ]
    given += mentions_in(excerpt.settings)
    numbers = check_numbers(claim, mentions_in(claim, language), given, sums)
    findings = [*numbers.findings, *check_dates(claim, evidence, english)]
    if len(languages) == 1:
        findings += check_quotes(claim, evidence)
    if english:
        sentences = [stated(span) for span in excerpt.spans]
        findings += filter(None, (retraction(span, excerpt, claim) for span in excerpt.spans[:1]))
        findings += check_stance(claim, sentences)
        if excerpt.spans and missing_names(claim, evidence):  # only then is the whole source read
            findings += check_names(claim, evidence, sources.terms(excerpt.spans[0].source))
        findings += check_antecedent(claim, context, evidence)
        if not read_cell(claim):  # any two cells of a table are near copies
            findings += check_edits(claim, sentences, derived=bool(numbers.derivations))
        findings += check_scope(claim, " ".join(sentences)) + check_cause(claim, read)
    findings.sort(key=lambda finding: (not finding.binding, not finding.contradicts, finding.faint))
    workings = tuple(derivation.working for derivation in numbers.derivations)
    computed = bool(numbers.derivations) and all(each.directed for each in numbers.derivations)
    computed = computed and not _new_words(claim, evidence)
    for ours, theirs in numbers.respellings if not read_cell(claim) else ():  # its unit is in its label
        claim = claim.replace(ours, theirs, 1)
    return RuleResults(tuple(findings), claim, workings, tuple(dict.fromkeys(numbers.spans)), computed)


def _new_words(claim: str, evidence: str) -> bool:
    given, quantities = term_set(evidence), find_quantities(claim)
    prose = (
        word for word in words(claim) if not any(each.start <= word.start < each.end for each in quantities)
    )
    return any(word.term and word.term not in given and not is_arithmetic(word.lower) for word in prose)


def retraction(span: Span, excerpt: Premise, claim: str) -> Objection | None:
    """The source may state a thing only to take it back in the next sentence."""
    before, after = (other.text if (other := excerpt.sources.beside(span, step)) else "" for step in (-1, 1))
    denial = withdrawn(before, after)
    if denial and not (DENIAL.search(claim) or CREDITED.search(claim)):
        return Objection(
            "negation", f'the source takes this back: "{shortened(denial, 100)}"', contradicts=True
        )
    return None
