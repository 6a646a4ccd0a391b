"""Further questions about a claim that the entailment models passed, on what they tend to overlook."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from factbound.checking.claims import REFUSED, ClaimCheck, bearing
from factbound.checking.context import Frame, stated
from factbound.checking.entailment import Candidate, EntailmentScorer, PairScores, ScorerModel
from factbound.checking.evidence import in_voice
from factbound.checking.mentions import Mention, comparable, mentions_of
from factbound.checking.probes import forecast_score
from factbound.checking.rules import given_mentions, is_for
from factbound.checking.statements import Judgement, read_cell
from factbound.checking.wording import shortened, term_set
from factbound.core.claims import Verdict
from factbound.core.documents import Span

# Log odds of entailment, or of contradiction.
NO_FACT = -1.0  # of a sentence under its heading
RESTRICTED = 2.3  # against a claim's holding in all cases
SURE = 2.5
BETTER = 1.0  # by which a corrected claim must beat one that passes

EXPECTED, REPORTED = 0.5, -0.3  # scores of the forecast probe
SHORTENED = 0.7  # of a claim's words, in a sentence that it may have cut short
NEAR_YEARS = 10  # a year further off dates something else in its sentence, such as a founding
RIVALS = 4  # for one value
_CONDITION = re.compile(
    r"(?i)(?:but )?(?:only )?(?:if|unless|provided|when|except|subject to|(?:as|so) long as)\b"
)


@dataclass(frozen=True)
class Doubts:
    """`candidate` is the evidence that passed the claim, and `passes` tries a corrected claim."""

    scorer: EntailmentScorer
    check: ClaimCheck
    candidate: Candidate
    passes: Callable[[Candidate], bool]

    def refusal(self) -> Judgement | None:
        """The first doubt that proves right."""
        in_english = (self._restricted, self._forecast, self._exchanged) if self.candidate.english else ()
        found = (doubt() for doubt in (self._framed, *in_english, self._misdated, self._misattributed))
        return next(filter(None, found), None)

    @property
    def _claim(self) -> str:
        return self.candidate.pairs[0][1]

    def _read(self, premise: str, claim: str, model: ScorerModel = "first") -> PairScores:
        return self.scorer.read([(premise, claim)], model)[0]

    def _framed(self) -> Judgement | None:
        """The span stands under a heading such as "Myths", which the claim leaves out."""
        span, frame, sources = self.candidate.main, self.candidate.frame, self.check.sources
        wanted = self.candidate.premise.wanted
        # Only a word that the span lacks could carry the frame.
        if (
            not frame
            or self.check.keeps_frame(span)
            or wanted - term_set(f"{sources.identity(span)} {stated(span)}")
        ):
            return None
        if frame.certain and frame.voice in ("false", "option", "former"):
            return framed(frame, (span,))
        if not self.candidate.english or span.kind == "cell":
            return None
        voiced, heading = in_voice(span, sources, wanted), frame.text.rstrip(":")
        fact = f"It is a fact that {self._claim[0].lower()}{self._claim[1:]}"
        read = self._read(voiced if heading in voiced else f"{heading}: {voiced}", fact, "second")
        return framed(frame, (span,)) if read.entailed < NO_FACT else None

    def _restricted(self) -> Judgement | None:
        """The claim drops a condition of its sentence."""
        clause = _restricting_clause(self.candidate)
        always = f"{self._claim.rstrip('.')} in all cases."
        if (
            clause
            and self._read(clause, always).contradicted > RESTRICTED
            and self._read(clause, always, "second").entailed < 0
        ):
            return _unsupported(f'the source limits this: "{shortened(clause)}"', self.candidate.main)
        return None

    def _forecast(self) -> Judgement | None:
        """The claim gives as a fact a value that its source only expects. A cell has no tense."""
        if read_cell(self.check.claim):
            return None
        claim = ": ".join([*self.check.statement.headings[-1:], self.check.claim])
        for wanted, match in self.candidate.rules.measured:
            if not match.span or match.span.kind == "cell":
                continue
            said = f"{match.span.lead_in} {stated(match.span)}".strip()
            if (
                forecast_score(said, match.quantity.text) > EXPECTED
                and forecast_score(claim, wanted.quantity.text) < REPORTED
            ):
                return _unsupported(f"the source gives {match.shown} as a forecast or plan", match.span)
        return None

    def _exchanged(self) -> Judgement | None:
        """The first model doubts the claim, and is sure of it once two of its values change places."""
        evidence, claim = self.candidate.pairs[0]
        if (odds := self._read(evidence, claim).entailed) > SURE:
            return None
        for first, second in pairwise(match for _, match in self.candidate.rules.measured[:RIVALS]):
            exchanged = _with_places_changed(claim, first.quantity.text, second.quantity.text)
            if not (exchanged and comparable(first.quantity, second.quantity)):
                continue
            if self._read(evidence, exchanged).entailed > max(odds, 0) + SURE:
                reason = f"the source has {first.shown} and {second.shown} the other way round"
                return Judgement(Verdict.CONTRADICTED, REFUSED, reason, bearing(self.candidate))
        return None

    def _misdated(self) -> Judgement | None:
        """The value's sentence gives no year, and the same document has that value only for another year."""
        check = self.check
        for wanted, match in self.candidate.rules.measured:
            if match.period.years or match.quantity.spelt or not (wanted.period.years and match.span):
                continue
            spans = (span for span in check.shortlist.spans if span.source == match.span.source)
            dated = [
                each
                for each in given_mentions(list(spans), check.sources)
                if _are_near(each.period.years, wanted.period.years) and each.terms & wanted.terms
                if (each.quantity.value, each.quantity.unit) == (match.quantity.value, match.quantity.unit)
            ]
            if dated and dated[0].span and not any(is_for(each, wanted) for each in dated):
                return _unsupported(
                    f"the source gives {match.shown} for {dated[0].period.shown}", dated[0].span
                )
        return None

    def _misattributed(self) -> Judgement | None:
        """A model passes a part's value as the whole's, unless it is shown the value that fits better."""
        check = self.check
        for wanted, match in self.candidate.rules.measured:
            if not wanted.label:
                continue
            total = match.span and check.whole_of(match.span)
            whole = (
                next((each for each in mentions_of(total, check.sources) if each.label), None)
                if total
                else None
            )
            if whole and (correction := check.corrected(wanted, whole)) and self.passes(correction.candidate):
                return correction.refusal(REFUSED)
            rivals = check.rivals_of(wanted)[:RIVALS]
            rival = next((each for each in rivals if _fits_better(each, match, wanted, check)), None)
            if rival and (correction := check.corrected(wanted, rival)):
                model: ScorerModel = "second" if correction.candidate.english else "multilingual"
                ours, theirs = (
                    self.scorer.score(each, model) for each in (self.candidate, correction.candidate)
                )
                if theirs.entailed > ours.entailed + BETTER:
                    return correction.refusal(REFUSED)
        return None


def conflict(candidate: Candidate, score: float) -> Judgement:
    reason = f'it conflicts with "{shortened(stated(candidate.main))}"'
    return Judgement(Verdict.CONTRADICTED, score, reason, bearing(candidate))


def framed(frame: Frame, spans: tuple[Span, ...]) -> Judgement:
    words = shortened(frame.text.rstrip(":"), 100)
    reason = f'the source adds "{words}"' if frame.follows else f'the source says this only under "{words}"'
    denied = frame.certain and frame.voice in ("false", "denied")
    return Judgement(Verdict.CONTRADICTED if denied else Verdict.UNSUPPORTED, REFUSED, reason, spans)


def _unsupported(reason: str, span: Span) -> Judgement:
    return Judgement(Verdict.UNSUPPORTED, REFUSED, reason, (span,))


def _are_near(first: frozenset[int], second: frozenset[int]) -> bool:
    return any(abs(ours - theirs) <= NEAR_YEARS for ours in first for theirs in second)


def _restricting_clause(candidate: Candidate) -> str:
    """The part of a sentence that an undated claim shortens, with the conditions but not the contrasts."""
    span, wanted = candidate.main, term_set(candidate.rules.restated)
    dated = any(ours.quantity.kind == "year" for ours, _ in candidate.rules.matches)
    if span.kind == "cell" or dated or candidate.wording["best_span"] < SHORTENED:
        return ""
    if read_cell(candidate.claim) and not _CONDITION.search(stated(span)):
        return ""  # its row's name picks one of the sentence's values, which then holds for no other row
    parts = re.split(r"(?<=[,;]) ", stated(span))
    kept = " ".join(part for part in parts if wanted & term_set(part) or _CONDITION.match(part))
    return f"{kept.rstrip(',;.')}." if term_set(kept) - wanted else ""


def _with_places_changed(claim: str, first: str, second: str) -> str:
    """Empty unless the claim has both values, and they differ."""
    pattern = re.compile(rf"(?<![\w.,])(?:{re.escape(first)}|{re.escape(second)})(?![.,]?\d)")
    both = len(set(pattern.findall(claim))) == 2
    return pattern.sub(lambda found: second if found[0] == first else first, claim) if both else ""


def _fits_better(rival: Mention, match: Mention, wanted: Mention, check: ClaimCheck) -> bool:
    assert rival.span
    named = term_set(check.claim)
    if match.span and match.span.kind == "cell":
        ours, theirs = (term_set(each.row_label) - {"total"} for each in (match.span, rival.span))
        unnamed = ours - named - term_set(check.sources.identity(match.span))
        return bool(unnamed and theirs and theirs <= named and rival.terms & named >= ours & named)
    dated = bool(rival.period.years & wanted.period.years - match.period.years)
    return rival.span == match.span and (
        dated or len(rival.terms & wanted.terms) > len(match.terms & wanted.terms)
    )
