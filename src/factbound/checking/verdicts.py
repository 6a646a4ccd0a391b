"""From a claim's evidence to its verdict, by the local entailment models."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from factbound.checking.arithmetic import is_change
from factbound.checking.claims import (
    MOSTLY,
    NEARLY_ALL,
    REFUSED,
    ClaimCheck,
    Correction,
    bearing,
    with_workings,
)
from factbound.checking.context import stated
from factbound.checking.doubts import Doubts, conflict, framed
from factbound.checking.entailment import Candidate, EntailmentScorer, ModelScore
from factbound.checking.evidence import premise_of
from factbound.checking.framing import asserts
from factbound.checking.names import missing_names
from factbound.checking.ranks import SUPERLATIVE
from factbound.checking.statements import Judgement, read_cell
from factbound.checking.wording import label_terms, length, likeness, shortened, term_set, words
from factbound.core.claims import Verdict

# Log odds of entailment, or of contradiction.
PLAIN = 4.0  # from which the second model's word is enough, and the first's on a close paraphrase
SURE = 2.0
BOTH = 3.5  # from which the two models' agreement is enough
AGREES = 3.0  # that a long claim needs of the first model, since one model alone overlooks a wrong detail
CERTAIN = 6.0
SECONDED = 1.0  # where code has matched the amounts, and the first model is sure
HOPELESS = -4.0
REFUTED = 1.5
OPPOSITE = 5.0  # from which a model overturns a judge
# Calibrated scores.
LIKELY = 0.7  # that a supported claim needs too, unless a model is sure
FAIR = 0.4  # and that it needs where the second model is surer still
CLEARLY_NOT = 0.35  # below this, a claim in someone else's report is called unsupported

SHORT, LONG = 16, 25  # words; outside English there is only one model
RELATED = 0.25  # of a claim's words, in any evidence that passes it
SECOND_OPINIONS = 3  # for one claim


class Scored(NamedTuple):
    candidate: Candidate
    result: ModelScore

    @property
    def passes(self) -> bool:
        result, candidate = self.result, self.candidate
        # Shown bare numbers, the second model passes a comparison whichever way it runs.
        compares = candidate.main.value and not (candidate.rules.measured or candidate.rules.workings)
        if not self._is_sure or candidate.rules.objections or (compares and result.first < 0):
            return False
        # Now and then a model sees entailment in a passage that has little to do with the claim.
        least = MOSTLY if candidate.wording["new_name"] else RELATED
        return not candidate.english or candidate.premise.coverage >= least

    @property
    def _is_sure(self) -> bool:
        result, candidate = self.result, self.candidate
        if result.first < AGREES and length(candidate.claim) > (LONG if candidate.english else SHORT):
            return False
        if result.model == "multilingual":
            return result.entailed >= SURE
        second, wording = result.model == "second", candidate.wording
        # The calibrated score leans on shared words, so it only seconds a model that is sure of a paraphrase.
        alone = PLAIN + (result.first < 0) if second else CERTAIN  # more, against the first model's doubt
        if result.entailed >= alone:
            return result.score >= (FAIR if second and result.entailed > PLAIN + 1 else 0.5)
        measured = any(ours.quantity.kind == "amount" for ours, _ in candidate.rules.matches)
        shortens = second and wording["best_span"] == wording["neighbours"] == 1  # it only leaves words out
        seconded = result.first >= (SURE if shortens else PLAIN)
        seconded &= result.entailed >= (SECONDED if measured else SURE)
        agreed = second and min(result.first, result.entailed) >= BOTH
        return (seconded or agreed) and result.score >= LIKELY


class LocalVerdicts:
    """Judges with the entailment models. When `auditing`, what is too close to call is `unchecked`."""

    def __init__(self, scorer: EntailmentScorer, auditing: bool) -> None:
        self._scorer, self._auditing = scorer, auditing

    def judge(self, check: ClaimCheck) -> Judgement:
        if judgement := check.settled():
            return self.of_its_subject(check, judgement)
        fact = self._as_fact(check)
        if fact.verdict == Verdict.SUPPORTED or check.statement.kind == "fact":
            return self.of_its_subject(check, fact)
        if check.novelty or not (inference := check.inference):
            return replace(fact, reason=fact.reason if fact.correction else check.novelty or fact.reason)
        read = self._read(inference)
        if read.passes and not inference.rules.summed:
            reason = with_workings("it follows from its premises", inference)
            return Judgement(Verdict(check.statement.kind), read.result.score, reason, check.own_evidence)
        reason = _shortfall(read, "its premises don't clearly imply it")
        reason = "only a capable judge can tell that its sum is apt" if inference.rules.summed else reason
        return Judgement(Verdict.UNSUPPORTED, min(read.result.score, 0.5), reason, fact.spans)

    def _as_fact(self, check: ClaimCheck) -> Judgement:
        tried: list[Candidate] = []
        scored: list[Scored] = []
        for candidate in check.candidates():
            tried.append(candidate)
            if candidate.rules.objections or any(_adds_nothing(candidate, each.candidate) for each in scored):
                continue
            spent = sum(each.result.model == "second" for each in scored)
            scored.append(read := self._read(candidate, spent < SECOND_OPINIONS, fallback=bool(scored)))
            if read.passes and read.result.first > self._needed_of_first(candidate, scored[:-1]):
                return self._doubted(check, candidate) or _support(check, read)
            if self._refutes(read) and candidate.wording["best_span"] >= NEARLY_ALL:
                break
        if refusal := check.proven(tried):
            return refusal
        nearly = next((each.candidate for each in scored if each.result.entailed > SURE), None)
        if nearly and (refusal := self._doubted(check, nearly)):
            return refusal
        best = max(scored, key=lambda each: (each.result.model != "first", each.result.score), default=None)
        best = best or Scored(tried[0], self._read(tried[0], second=False).result)
        return self._mended(check, tried, scored) or self._refusal(check, best, scored)

    def _needed_of_first(self, candidate: Candidate, earlier: Sequence[Scored]) -> float:
        """Each further choice of evidence is a chance to err, so both models must then agree.

        Against evidence that says the opposite, it must also have as much of the claim.
        """
        if closeness := [
            each.candidate.wording["best_span"] for each in earlier if each.result.contradicted > OPPOSITE
        ]:
            return SURE if candidate.wording["best_span"] >= max(closeness) else math.inf
        return (
            0 if any(each.result.model == "second" or self._refutes(each) for each in earlier) else -math.inf
        )

    def _doubted(self, check: ClaimCheck, candidate: Candidate) -> Judgement | None:
        return Doubts(self._scorer, check, candidate, lambda other: self._read(other).passes).refusal()

    def _read(self, candidate: Candidate, second: bool = True, fallback: bool = False) -> Scored:
        """By the first model and, unless that leaves no doubt, by the second."""
        if not candidate.english:
            return Scored(candidate, self._scorer.score(candidate, "multilingual"))
        read = Scored(candidate, self._scorer.score(candidate, "first"))
        if read.passes and _is_close_paraphrase(candidate):
            return read
        hopeless = read.result.entailed < HOPELESS and (fallback or read.result.score < REFUSED)
        if second and not hopeless:
            return Scored(candidate, self._scorer.score(candidate, "second"))
        return Scored(candidate, read.result._replace(entailed=min(read.result.entailed, 0)))

    def _mended(
        self, check: ClaimCheck, tried: Sequence[Candidate], scored: Sequence[Scored]
    ) -> Judgement | None:
        """The source has another value for the same thing if the claim passes with that value in it."""
        if any(each.result.entailed > (0 if each.result.first >= 0 else PLAIN) for each in scored):
            return None
        corrections = list(check.corrections(tried[0]))[:2]
        for wanted, match in tried[0].rules.measured if not tried[0].rules.objections else ():
            current = (it for it in check.rivals_of(wanted)[:1] if not is_change(it, match))
            corrections += filter(None, (check.corrected(wanted, it) for it in current))
        found = (each for each in corrections[:2] if self._read(each.candidate, fallback=True).passes)
        return next((each.refusal(REFUSED) for each in found if self._is_of_its_row(each)), None)

    def _is_of_its_row(self, correction: Correction) -> bool:
        """A row may imply a claim about something wider, so the claim must also imply the row."""
        span, claim = correction.span, correction.candidate.claim
        if not (
            span.value and correction.candidate.english and label_terms(span.row_label) - term_set(claim)
        ):
            return True
        return self._scorer.read([(claim, f"{span.row_label} was {correction.theirs}.")])[0].entailed > 0

    def _refutes(self, read: Scored) -> bool:
        """Among loosely related sentences a model sees contradictions that aren't there."""
        return read.result.contradicted > REFUTED and read.candidate.main_coverage >= MOSTLY

    def _refusal(self, check: ClaimCheck, best: Scored, scored: Sequence[Scored]) -> Judgement:
        candidate, score = best.candidate, best.result.score
        spans, frame = bearing(candidate), candidate.frame
        if frame and (frame.certain or check.quoted) and candidate.wording["best_span"] >= MOSTLY:
            return framed(frame, spans)
        refuting = next((each for each in scored[:1] if self._refutes(each)), None)
        if refuting and not any(each.result.entailed > 0 for each in scored):
            return conflict(refuting.candidate, min(score, CLEARLY_NOT))
        if check.misplaced and best.result.entailed < 0:
            return check.nothing_found()
        objection = next(iter(candidate.rules.objections), None)
        reason = objection.reason if objection else _shortfall(best, "the source doesn't clearly state it")
        clear = (
            not objection.unparsed if objection else score < CLEARLY_NOT or best.result.entailed < HOPELESS
        )
        clear |= bool(objection and objection.rule == "placement" and self._refutes(best))
        # All its words stand in one sentence, and yet it doesn't follow: it leaves out what matters.
        clear |= not objection and candidate.wording["best_span"] == 1 and best.result.entailed < SECONDED
        # Words that sum up cells are beyond the models, so their doubt proves nothing.
        sums_up = candidate.main.kind == "cell" and not candidate.rules.measured
        sums_up = not objection and (
            sums_up or bool(candidate.rules.measured and SUPERLATIVE.search(check.claim))
        )
        clear &= not (sums_up and best.result.contradicted < REFUTED)
        clear &= bool(objection) or not any(each.result.entailed > SURE for each in scored)
        if self._auditing and (shown := check.in_a_figure(candidate)):
            clear, reason = False, shown
        if self._auditing and not clear:
            return Judgement(Verdict.UNCHECKED, score, f"too close to call: {reason}", spans)
        return Judgement(Verdict.UNSUPPORTED, score, reason, spans)

    def of_its_subject(self, check: ClaimCheck, judgement: Judgement) -> Judgement:
        """In someone else's text, a heading may name a subject that the source never mentions."""
        if not (self._auditing and judgement.verdict == Verdict.SUPPORTED and check.language == "en"):
            return judgement
        span = judgement.spans[0]
        document = check.sources.documents.get(span.source)
        if not document or not check.statement.headings or check.scope.names(document.source):
            return judgement
        known = check.sources.terms(span.source) | term_set(check.claim)
        for heading in (each for each in check.statement.headings if term_set(each) - known):
            if not document.source.subject and asserts(heading, "en"):  # a finding, and no name
                continue
            pair = premise_of(check.claim, [span], check.sources).text, f"{heading}: {stated(span)}"
            if (
                self._scorer.read([pair])[0].contradicted > REFUTED
                and self._scorer.read([pair], "second")[0].entailed < HOPELESS
            ):
                reason = f'the source says this of "{check.sources.setting(span)}", not of "{heading}"'
                return Judgement(Verdict.UNSUPPORTED, REFUSED, reason, judgement.spans)
        return judgement

    def overturns(self, check: ClaimCheck, judged: Candidate) -> Judgement | None:
        """The refusal of what a judge passed, where one span has all but a word or a value, and differs."""
        claim = judged.pairs[0][1]
        new = term_set(claim) - term_set(judged.premise.text)
        near_copy = len(new) == 1 and _is_close_paraphrase(judged) and not read_cell(judged.claim)
        if near_copy and judged.english:
            [scores] = self._scorer.read([(stated(judged.main), claim)])
            if scores.contradicted > OPPOSITE:
                return conflict(judged, REFUSED)
        cited = check.as_cited or judged
        lacking = any(not objection.unparsed for objection in cited.rules.objections)
        return self._mended(check, [cited], []) if lacking else None


def _adds_nothing(candidate: Candidate, earlier: Candidate) -> bool:
    """More sentences around the same words would only give a model another chance to err."""
    ours, theirs = candidate.premise, earlier.premise
    around_it = earlier.main in ours.read and earlier.wording["best_span"] >= MOSTLY
    return around_it and not (ours.wanted & term_set(ours.text)) - term_set(theirs.text)


def _is_close_paraphrase(candidate: Candidate) -> bool:
    """Whether the claim has most of one sentence's words and few others, so that it drops no condition."""
    span = candidate.main
    plain = span.kind != "cell" and not candidate.frame and not candidate.rules.workings
    return plain and likeness(term_set(candidate.rules.restated), term_set(stated(span))) >= 0.75


def _support(check: ClaimCheck, read: Scored) -> Judgement:
    quoted = bool(check.quoted) and set(check.quoted) <= set(read.candidate.premise.spans)
    reason = with_workings(
        "it is the source's own text" if quoted else "the source states it", read.candidate
    )
    spans = check.quoted if quoted else bearing(read.candidate)
    return Judgement(Verdict.SUPPORTED, max(read.result.score, 0.51), reason, spans, quoted=quoted)


def _shortfall(read: Scored, reason: str) -> str:
    candidate = read.candidate
    if candidate.english and (names := missing_names(candidate.claim, candidate.premise.text)):
        return f"{reason}: there is no mention of {' or '.join(list(dict.fromkeys(names))[:3])} here"
    if any(
        word.term and word.term not in term_set(candidate.premise.text) for word in words(candidate.claim)
    ):
        return f'{reason}, least of all "{read.result.weakest}"' if read.result.weakest else reason
    return f'{reason} by itself: it says "{shortened(stated(candidate.main))}"'
