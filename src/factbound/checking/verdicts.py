"""From a claim's evidence to its verdict, by the local entailment models."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from factbound.checking.claims import MOSTLY, NEARLY_ALL, REFUSED, ClaimCheck, bearing, with_workings
from factbound.checking.context import Frame, stated
from factbound.checking.entailment import Candidate, EntailmentScorer, Model, ModelScore
from factbound.checking.evidence import in_voice, premise_of
from factbound.checking.mentions import Mention
from factbound.checking.names import missing_names
from factbound.checking.statements import Judgement, read_cell
from factbound.checking.wording import length, likeness, shortened, term_set, words
from factbound.core.claims import Verdict
from factbound.core.documents import Span

# Log odds of entailment, or of contradiction.
PLAIN = 4.0  # from which the first model needs no second opinion on a close paraphrase
SURE = 2.0
AGREES = 3.0  # that a long claim needs of the first model, since one model alone overlooks a wrong detail
CERTAIN = 6.0
SECONDED = 1.0  # where code has matched the amounts, and the first model is sure
HOPELESS = -4.0
REFUTED = 1.5
NO_FACT = -1.0  # of a sentence under its heading
RESTRICTED = 2.3  # against a claim's holding in all cases
BETTER = 1.0  # by which a corrected claim must beat one that passes
# Calibrated scores.
LIKELY = 0.7  # that a supported claim needs too, unless both models are sure
CLEARLY_NOT = 0.35  # below this, a claim in someone else's report is called unsupported

SHORT = 16  # words
RELATED = 0.25  # of a claim's words, in any evidence that passes it
SHORTENED = 0.7  # of a claim's words, in a sentence that it may have cut short
_CONDITION = re.compile(
    r"(?i)(?:but )?(?:only )?(?:if|unless|provided|when|except|subject to|(?:as|so) long as)\b"
)
RIVALS = 4  # for one value
SECOND_OPINIONS = 3  # for one claim


class Scored(NamedTuple):
    candidate: Candidate
    result: ModelScore

    @property
    def passes(self) -> bool:
        result, candidate = self.result, self.candidate
        measured = any(ours.quantity.kind == "amount" for ours, _ in candidate.rules.matches)
        seconded = result.model == "second" and measured and result.first >= PLAIN
        needed = PLAIN if result.model == "first" else SECONDED if seconded else SURE
        likely = result.score >= (0.5 if result.first >= PLAIN and result.entailed >= CERTAIN else LIKELY)
        agreed = result.first >= AGREES or length(candidate.claim) <= SHORT
        if result.entailed < needed or not (likely and agreed) or candidate.rules.objections:
            return False
        # Now and then a model sees entailment in a passage that has little to do with the claim.
        least = MOSTLY if candidate.wording["new_name"] else RELATED
        return not candidate.english or candidate.premise.coverage >= least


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
            # Once some evidence has refuted the claim, both models must agree on other evidence.
            if read.passes and (read.result.first > 0 or not any(map(self._refutes, scored))):
                return (
                    self._out_of_context(check, read)
                    or self._misattributed(check, read)
                    or _support(check, read)
                )
            if self._refutes(read) and candidate.wording["best_span"] >= NEARLY_ALL:
                break
        if refusal := check.proven(tried):
            return refusal
        best = max(scored, key=lambda each: (each.result.model != "first", each.result.score), default=None)
        best = best or Scored(tried[0], self._read(tried[0], second=False).result)
        return self._mended(check, tried, scored) or self._refusal(check, best, scored)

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

    def _out_of_context(self, check: ClaimCheck, read: Scored) -> Judgement | None:
        """Models overlook a heading or condition around words that they recognise, unless asked."""
        candidate, premise = read.candidate, read.candidate.premise
        span, frame, claim = candidate.main, candidate.frame, candidate.pairs[0][1]
        if frame and not check.keeps_frame(span):
            # Only a word that the span lacks could carry the frame.
            own = premise.wanted - term_set(f"{check.sources.identity(span)} {stated(span)}")
            if frame.certain and not own and frame.voice in ("false", "option", "former"):
                return _framed(frame, (span,))
            if candidate.english and not own and span.kind != "cell":
                voiced = in_voice(span, check.sources, premise.wanted)
                text = voiced if frame.text.rstrip(":") in voiced else f"{frame.text.rstrip(':')}: {voiced}"
                pair = text, f"It is a fact that {claim[0].lower()}{claim[1:]}"
                if self._scorer.read([pair], "second")[0].entailed < NO_FACT:
                    return _framed(frame, (span,))
        if candidate.english and (clause := _restricting_clause(candidate)):
            [scores] = self._scorer.read([(clause, f"{claim.rstrip('.')} in all cases.")])
            if scores.contradicted > RESTRICTED:
                reason = f'the source limits this: "{shortened(clause)}"'
                return Judgement(Verdict.UNSUPPORTED, REFUSED, reason, (span,))
        return None

    def _misattributed(self, check: ClaimCheck, read: Scored) -> Judgement | None:
        """A model passes a part's value as the whole's, unless it is shown the value that fits better."""
        for wanted, match in read.candidate.rules.matches:
            rivals = (
                check.rivals_of(wanted)[:RIVALS] if wanted.quantity.kind == "amount" and wanted.label else []
            )
            whole = next((each for each in rivals if _is_whole_of(each, match, check)), None)
            if (
                whole
                and (correction := check.corrected(wanted, whole))
                and self._read(correction.candidate).passes
            ):
                return correction.refusal(REFUSED)
            rival = next((each for each in rivals if _fits_better(each, match, wanted, check)), None)
            if rival and (correction := check.corrected(wanted, rival)):
                model: Model = "second" if correction.candidate.english else "multilingual"
                ours, theirs = (
                    self._scorer.score(each, model) for each in (read.candidate, correction.candidate)
                )
                if theirs.entailed > ours.entailed + BETTER:
                    return correction.refusal(REFUSED)
        return None

    def _mended(
        self, check: ClaimCheck, tried: Sequence[Candidate], scored: Sequence[Scored]
    ) -> Judgement | None:
        """The source has another value for the same thing if the claim passes with that value in it."""
        if any(each.result.entailed > 0 and each.result.first >= 0 for each in scored):
            return None
        corrections = list(check.corrections(tried[0]))[:2]
        for wanted, _ in tried[0].rules.matches if not tried[0].rules.objections else ():
            if wanted.quantity.kind == "amount":
                corrections += filter(
                    None, (check.corrected(wanted, it) for it in check.rivals_of(wanted)[:1])
                )
        found = (each for each in corrections[:2] if self._read(each.candidate, fallback=True).passes)
        return next((each.refusal(REFUSED) for each in found), None)

    def _refutes(self, read: Scored) -> bool:
        """Among loosely related sentences a model sees contradictions that aren't there."""
        return read.result.contradicted > REFUTED and read.candidate.premise.coverage >= MOSTLY

    def _refusal(self, check: ClaimCheck, best: Scored, scored: Sequence[Scored]) -> Judgement:
        candidate, score = best.candidate, best.result.score
        spans, frame = bearing(candidate), candidate.frame
        if frame and (frame.certain or check.quoted) and candidate.wording["best_span"] >= MOSTLY:
            return _framed(frame, spans)
        refuting = next((each for each in scored[:1] if self._refutes(each)), None)
        if refuting and not any(each.result.entailed > 0 for each in scored):
            return _conflict(refuting.candidate, score)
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
            pair = premise_of(check.claim, [span], check.sources).text, f"{heading}: {stated(span)}"
            if (
                self._scorer.read([pair])[0].contradicted > REFUTED
                and self._scorer.read([pair], "second")[0].entailed < HOPELESS
            ):
                reason = f'the source says this of "{check.sources.setting(span)}", not of "{heading}"'
                return Judgement(Verdict.UNSUPPORTED, REFUSED, reason, judgement.spans)
        return judgement

    def refutes_value(self, check: ClaimCheck, judged: Candidate) -> Judgement | None:
        """Overturns a judge where the cited spans have another value, with which the claim would pass."""
        candidate = check.as_cited or judged
        lacking = any(not objection.unparsed for objection in candidate.rules.objections)
        return self._mended(check, [candidate], []) if lacking else None

    def refutes_near_copy(self, candidate: Candidate) -> Judgement | None:
        """Overturns a judge where one span has all but a word of the claim, and says the opposite."""
        new = term_set(candidate.pairs[0][1]) - term_set(candidate.premise.text)
        near_copy = len(new) == 1 and _is_close_paraphrase(candidate) and not read_cell(candidate.claim)
        models: tuple[Model, ...] = ("first", "second")
        if (
            near_copy
            and candidate.english
            and all(self._scorer.score(candidate, each).contradicted > PLAIN for each in models)
        ):
            return _conflict(candidate, REFUSED)
        return None


def _conflict(candidate: Candidate, score: float) -> Judgement:
    reason = f'it conflicts with "{shortened(stated(candidate.main))}"'
    return Judgement(Verdict.CONTRADICTED, min(score, CLEARLY_NOT), reason, bearing(candidate))


def _framed(frame: Frame, spans: tuple[Span, ...]) -> Judgement:
    words = shortened(frame.text.rstrip(":"), 100)
    reason = f'the source adds "{words}"' if frame.follows else f'the source says this only under "{words}"'
    denied = frame.certain and frame.voice in ("false", "denied")
    return Judgement(Verdict.CONTRADICTED if denied else Verdict.UNSUPPORTED, REFUSED, reason, spans)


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


def _is_whole_of(rival: Mention, match: Mention, check: ClaimCheck) -> bool:
    """Whether the match is one segment's, which the claim doesn't name, and the rival is the whole's."""
    ours, theirs, sources = match.span, rival.span, check.sources
    if not (ours and theirs and ours.value and theirs.value) or ours.source != theirs.source:
        return False
    same = (
        ours.row_label.lower() == theirs.row_label.lower() and ours.value.period == theirs.value.period != ""
    )
    own, other = (term_set(f"{sources.setting(each)} {each.labels}") for each in (ours, theirs))
    if (
        not same
        or ours.block == theirs.block
        or (own - other) & term_set(" ".join([check.claim, *check.statement.headings]))
    ):
        return False
    # A filing repeats its totals more often than their parts.
    amounts = [span.value.amount for span in check.shortlist.by_words() if span.value]
    lead = amounts.count(theirs.value.amount) - amounts.count(ours.value.amount)
    return lead > 0 if ours.value.unit == "%" else lead >= 0 and theirs.value.amount > ours.value.amount > 0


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
