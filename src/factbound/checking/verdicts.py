"""One claim on its way to a verdict."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from factbound.checking.cases import Candidate
from factbound.checking.evidence import (
    DocumentSet,
    Premise,
    SpanIndex,
    best_stretch,
    choose,
    excerpt_of,
    plain,
    quoted_run,
    stated,
)
from factbound.checking.framing import asserts
from factbound.checking.judge import JudgeAnswer, JudgePassage, JudgeQuestion
from factbound.checking.rules import retraction
from factbound.checking.rules.names import missing_names
from factbound.checking.rules.stance import links_cause
from factbound.checking.statements import Judgement, Kind, Statement, read_cell
from factbound.checking.wording import (
    language_of,
    leans_back,
    length,
    shortened,
    term_set,
    without_marks,
    words,
)
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Span

LONGEST_CLAIM = 400  # words
MOST_CITED = 12
PLAUSIBLE = 0.5
MOSTLY = 0.6  # of a claim's words
CLEARLY_MORE = 0.15  # of them, for other spans to be shown to a judge beside the cited ones
# Names that premises can imply without having them, as China implies "Asian".
_REGIONAL = re.compile(r"West|East|North|South|Asia|Europe|Africa|[A-Z][a-z]+(?:ian|ean|can|ese|ish|ern)s?")


@dataclass
class ClaimCheck:
    statement: Statement
    sources: DocumentSet
    pool: SpanIndex
    judged: bool = False  # a capable judge will rule, or has ruled, on what the rules leave open
    cases: list[Candidate] = field(default_factory=list)  # as a fact
    inference: Candidate | None = None  # as an analysis, or a heading over its section
    narrowed: Candidate | None = None
    judgement: Judgement | None = None

    def __post_init__(self) -> None:
        self.claim = without_marks(self.statement.text)
        self.cited = tuple(span for span in dict.fromkeys(self.statement.cited) if span.text.strip())
        self.language = "en"
        self._searched = False

    @property
    def seems_a_topic(self) -> bool:
        """By rules that know few verbs, so a judge, where there is one, reads such a heading too."""
        return self.statement.kind == "framing" and not asserts(self.claim, self.language)

    @property
    def best(self) -> Candidate:
        first, last = self.cases[0], self.cases[-1]
        if self.narrowed and self.narrowed.accepted and not last.inspection.binding:
            return self.narrowed
        if self.contradicted and not last.accepted and (last.reading is None or last.score < PLAUSIBLE):
            return first
        return max(
            self.cases,
            key=lambda case: (case.accepted, not case.inspection.binding, case.score, case.excerpt.coverage),
        )

    @property
    def argued(self) -> Candidate:
        """An analysis stands on its premises, unless it brings something new: then it is a fact."""
        return self.inference if self.inference and not self.inference.inspection.binding else self.best

    @property
    def contradicted(self) -> bool:
        return bool(self.cited and self.cases and self.cases[0].contradicted)

    def open(self) -> list[Candidate]:
        """Settle what needs no model, or else make the first cases."""
        self.judgement = self._quotation(self.cited) or self._heading()
        if self.judgement:
            return []
        if length(self.claim) > LONGEST_CLAIM:
            reason = f"it is longer than {LONGEST_CLAIM} words: check its sentences one by one"
            self.judgement = Judgement(Verdict.UNCHECKED, 0.5, reason)
            return []
        candidates = self._candidates
        self.language = self._language(candidates)
        if not any(map(str.isalnum, self.claim)):
            verdict = Verdict.FRAMING if self.statement.kind == "framing" else Verdict.UNSUPPORTED
            self.judgement = Judgement(verdict, 0, "it says nothing")
        elif self.seems_a_topic and not (self.judged and self.statement.premises):
            self.judgement = Judgement(Verdict.FRAMING, 1, "it asserts nothing")
        else:
            self.judgement = self._quotation(candidates)
        if self.judgement:
            return []
        if self.statement.kind != "fact" and self.statement.premises:
            self.inference = self._as_inference()
            if not self.inference.inspection.binding:
                return [self.inference]
        return self._as_cited() or self.search()

    def open_for_judge(self) -> list[Candidate]:
        """The cases that words and rules choose. Returns those that the local model must read first."""
        self.open()
        if self.judgement or not self.cases or not self.cited:
            return []
        cited = self.cases[0]
        if cited.inspection.binding:
            # Only the model can tell a wrong number from a right one under the wrong id.
            return [case for case in self.search() if self.contradicted and not case.inspection.binding]
        needed = cited.excerpt.coverage + CLEARLY_MORE
        if needed <= 1 and self.search() and self.cases[-1].excerpt.coverage < needed:
            self.cases.pop()
        return []

    def search(self) -> list[Candidate]:
        """Writers cite wrong ids for true sentences, so look near the cited spans and in the pool."""
        accepted = any(case and case.accepted for case in (*self.cases, self.inference))
        if self.judgement or accepted or self._searched:
            return []
        self._searched = True
        first = [] if self.cases else self._as_cited()
        # A number from one sentence must not be pieced together with the subject of one that contradicts it.
        barred = self.cited if self.contradicted else ()
        return first + self._add(choose(self.claim, self._candidates, self.sources, barred))

    def narrow(self) -> list[Candidate]:
        """Neighbouring sentences distract the model, so a near miss is read again beside one span."""
        wide = self.cases[-1] if self.cases and not self.judgement else None
        if (
            wide is None
            or any(case.accepted for case in self.cases)
            or not wide.reading
            or wide.score < PLAUSIBLE
        ):
            return []
        excerpt = excerpt_of(self.claim, wide.excerpt.spans[:1], self.sources)
        if excerpt.coverage >= MOSTLY and all(case.excerpt.read != excerpt.read for case in self.cases):
            self.narrowed = self._case(excerpt)
        return [self.narrowed] if self.narrowed else []

    def _as_cited(self) -> list[Candidate]:
        if len(self.cited) > MOST_CITED:
            return self._add(choose(self.claim, self.cited, self.sources))
        return self._add(excerpt_of(self.claim, self.cited, self.sources)) if self.cited else []

    def _add(self, excerpt: Premise) -> list[Candidate]:
        if any(case.excerpt.read == excerpt.read for case in self.cases):
            return []
        self.cases.append(self._case(excerpt))
        return self.cases[-1:]

    def _case(self, excerpt: Premise, sums: tuple[str, ...] | None = None) -> Candidate:
        case = Candidate.open(self.claim, self.language, excerpt, self.statement.context, sums)
        return case.for_judge() if self.judged else case

    @cached_property
    def _candidates(self) -> list[Span]:
        near = [other for span in self.cited[:MOST_CITED] for other in self.sources.near(span)]
        found = self.pool.search(term_set(self.claim)) or self.pool.spans[:1]
        return list(dict.fromkeys([*self.cited, *near, *self.statement.pool, *found]))

    def _language(self, candidates: list[Span]) -> str:
        """A short sentence is easily mistaken, so one that shares its source's words has its language."""
        wanted = {term for term in term_set(self.claim) if term.isalpha()}
        nearest = max(candidates, key=lambda span: len(wanted & term_set(stated(span))), default=None)
        if nearest is None:
            return language_of(self.claim)
        if len(wanted & term_set(stated(nearest))) >= 0.7 * len(wanted) > 0:
            return self.sources.language(nearest)
        return language_of(self.claim, self.sources.language(nearest))

    def _quotation(self, spans: tuple[Span, ...] | list[Span]) -> Judgement | None:
        if not (run := quoted_run(self.claim, spans, self.sources)):
            return None
        if self.statement.kind == "framing" and not asserts(self.claim, self.sources.language(run[0])):
            return None
        if finding := retraction(run[-1], excerpt_of(self.claim, run, self.sources), self.claim):
            return Judgement(finding.verdict, 0.05, finding.reason, run)
        return Judgement(Verdict.SUPPORTED, 1, "it is the source's own text", run, quoted=True)

    def _heading(self) -> Judgement | None:
        if self.statement.kind != "framing":
            return None
        documents = self.sources.documents.values()
        own = {document.source.title for document in documents}
        own |= {heading for span in (*self.cited, *self.pool.spans) for heading in span.headings}
        if plain(self.claim) in set(map(plain, own)):
            return Judgement(Verdict.FRAMING, 1, "it is a source's own heading")
        return None

    def _as_inference(self) -> Candidate:
        """An analysis may bring no name, date, number or cause that its premises lack."""
        premises = [
            Span("", 0, place, "sentence", text) for place, text in enumerate(self.statement.premises)
        ]
        sources = DocumentSet(self.sources.documents, self.language)
        excerpt = Premise(tuple(premises), self.cited[:MOST_CITED], sources, term_set(self.claim))
        case = self._case(excerpt, self.statement.workings)
        given = list(map(stated, excerpt.read))
        # Any word of a label may have a capital, so a judge decides on those.
        said = cell.text if (cell := read_cell(self.claim)) else self.claim
        known = " ".join([excerpt.settings, *given, self.statement.context])
        # A premise may say "the planet" for what its sources name, which a judge can see through.
        at_hand = [
            f"{self.sources.setting(span)} {stated(span)}"
            for name in missing_names(said, known)
            for span in self.pool.search(term_set(name), 1)
        ]
        new = [
            name for name in missing_names(said, " ".join([known, *at_hand])) if not _REGIONAL.fullmatch(name)
        ]
        binds = {
            "name": bool(new),
            "cause": not links_cause(self.claim, given),
        }
        findings = [
            replace(finding, binding=True, faint=False) if binds.get(finding.rule) else finding
            for finding in case.inspection.findings
            if finding.rule != "name" or missing_names(self.claim, known)
        ]
        worded = [replace(each, reason=_of_premises(each.reason)) for each in findings]
        worded = [] if self.seems_a_topic else worded
        case.inspection = replace(
            case.inspection, findings=tuple(sorted(worded, key=lambda each: not each.binding))
        )
        return case


def _of_premises(reason: str) -> str:
    for singular, plural in (("doesn't", "don't"), ("says", "say"), ("has", "have"), ("hedges", "hedge")):
        reason = reason.replace(f"the source {singular}", f"its premises {plural}")
    return reason.removesuffix(" here")


CLEARLY_NOT = 0.35  # below this score, a claim in someone else's report is called unsupported
CARRIES = 0.7  # of a claim's words
MOST_SHOWN = 40  # cited spans; the local model reads far fewer
JUDGE_WORDS = 200  # of one span; a sentence that is cut short would be refused
JUDGED = 0.9  # the score of what a capable judge passes


def ruled_out(check: ClaimCheck) -> Judgement | None:
    """The refusal that needs no model, if there is one."""
    case = check.argued
    if not case.excerpt.spans:
        return _refusal(check, case, Verdict.UNSUPPORTED, "no source was found for it")
    finding = case.inspection.binding
    return _refusal(check, case, finding.verdict, finding.reason) if finding else None


def _refuted(check: ClaimCheck) -> Judgement | None:
    case = check.argued
    if not (case.reading and case.reading.refuted):
        return None
    nearest = f'it conflicts with "{shortened(stated(case.excerpt.spans[0]))}"'
    reason = next((finding.reason for finding in case.inspection.findings), nearest)
    return _refusal(check, case, Verdict.CONTRADICTED, reason)


def local_verdict(check: ClaimCheck, auditing: bool) -> Judgement:
    if check.inference and check.inference.accepted:
        return Judgement(Verdict(check.statement.kind), check.inference.score, "it follows from its premises")
    if check.cases and check.best.accepted:
        return Judgement(Verdict.SUPPORTED, check.best.score, _passed(check.best), check.best.spans)
    if refusal := ruled_out(check) or _refuted(check):
        return refusal
    case = check.argued
    if case.reading is None:
        reason = "the local model reads only English: a capable chat model is needed to judge it"
        return Judgement(Verdict.UNCHECKED, case.score, reason, _real(case.spans))
    finding = next(iter(case.inspection.findings), None)
    reason = finding.reason if finding else _shortfall(case, case is check.inference)
    if auditing and case.score >= CLEARLY_NOT and (finding is None or finding.faint):
        return Judgement(Verdict.UNCHECKED, case.score, f"too close to call: {reason}", case.spans)
    return _refusal(check, case, finding.verdict if finding else Verdict.UNSUPPORTED, reason)


def question_for(check: ClaimCheck) -> tuple[JudgeQuestion, list[Span]]:
    case = check.argued
    spans = [*case.spans, *case.excerpt.context]
    if case is not check.inference and check.cited:
        # What the writer cited is always shown, and what was searched out where it is the better case.
        cited = check.cases[0]
        miscited = {each.span for each in cited.inspection.findings if each.binding and each.contradicts}
        spans = [span for span in (*cited.excerpt.read, *check.cited[:MOST_SHOWN]) if span not in miscited]
        spans += [span for span in case.spans if case is not cited and span.text != span.row_label]
        spans = spans or list(case.spans)
    spans = list(dict.fromkeys(spans))
    notes = [
        finding.reason
        for finding in case.inspection.findings
        if finding.rule != "number" or not finding.faint
    ][:1]
    notes += [f"{working}, recomputed" for working in case.inspection.workings]
    if check.statement.context and leans_back(check.claim):
        notes.append(f'it follows "{shortened(check.statement.context, 120)}"')
    setting, wanted = check.sources.setting, case.excerpt.wanted
    passages = [
        JudgePassage(
            setting(span) if span.source else "",
            span[:3] if span.source else ("", 0, 0),
            best_stretch(stated(span), wanted, JUDGE_WORDS),
        )
        for span in spans
    ]
    kind: Kind = (
        check.statement.kind if case is check.inference or check.statement.kind == "framing" else "fact"
    )
    return JudgeQuestion(check.claim, tuple(passages), kind, "; ".join(notes)), spans


def judged_verdict(check: ClaimCheck, answer: JudgeAnswer, shown: list[Span]) -> Judgement:
    case = check.argued
    if answer.verdict == "absent" and check.seems_a_topic:
        return Judgement(Verdict.FRAMING, 1, "it asserts nothing")
    if answer.verdict == "absent":
        return Judgement(
            Verdict.UNCHECKED, case.score, f"no judge could check it. {answer.why}", _real(case.spans)
        )
    if case.near_copy and (refusal := _refuted(check)):
        return refusal
    named = [shown[place] for place in answer.relied_on]
    if answer.verdict != "yes":
        verdict = Verdict.CONTRADICTED if answer.verdict == "contradicted" else Verdict.UNSUPPORTED
        reason = _no_inference(check) or answer.why or "the judge found that the source doesn't state it"
        return Judgement(verdict, min(case.score, 1 - JUDGED), reason, _real(tuple(named) or case.spans))
    score = max(case.score, JUDGED)
    if case is check.inference:
        return Judgement(
            Verdict(check.statement.kind), score, "the judge found that it follows from its premises"
        )
    if check.statement.kind == "framing" and not named:
        return Judgement(Verdict.FRAMING, score, "the judge found that it only names a topic")
    # A judge may leave out the span that a number came from; a reader needs it.
    relied = Candidate.open(
        check.claim, check.language, excerpt_of(check.claim, named or shown, check.sources)
    )
    spans = tuple(
        dict.fromkeys([*relied.spans, *(case.inspection.spans if relied.inspection.binding else ())])
    )
    return Judgement(Verdict.SUPPORTED, score, _passed(case, "the judge found that "), spans)


def _no_inference(check: ClaimCheck) -> str:
    """Why an analysis had to stand as a fact, which is what its writer must mend."""
    if check.inference:
        return finding.reason if (finding := check.inference.inspection.binding) else ""
    unfounded = check.statement.kind == "analysis"
    return "none of the facts that it follows from stands in the text" if unfounded else ""


def _refusal(check: ClaimCheck, case: Candidate, verdict: Verdict, reason: str) -> Judgement:
    reason = _no_inference(check) or reason
    findings = case.inspection.findings
    disowned = any(not finding.faint and finding.rule not in ("number", "date") for finding in findings)
    # Rules of wording are sure enough to lower the score only where one sentence carries the claim.
    wanted = case.excerpt.wanted
    disowned = disowned and any(
        len(wanted & term_set(span.text)) >= CARRIES * len(wanted) for span in case.excerpt.spans
    )
    ceiling = 1 - JUDGED if verdict == Verdict.CONTRADICTED else CLEARLY_NOT if disowned else 1
    ceiling = ceiling if case.excerpt.spans else 0
    return Judgement(verdict, min(case.score, ceiling), reason, _real(case.spans))


def _real(spans: tuple[Span, ...]) -> tuple[Span, ...]:
    return tuple(span for span in spans if span.source)


def _passed(case: Candidate, by: str = "") -> str:
    return "; ".join(
        [f"{by}the source states it", *(f"recomputed: {each}" for each in case.inspection.workings)]
    )


def _shortfall(case: Candidate, inferred: bool) -> str:
    given = term_set(case.excerpt.text)
    absent = list(
        dict.fromkeys(word.text for word in words(case.claim) if word.term and word.term not in given)
    )
    reason = "its premises don't clearly imply it" if inferred else "the source doesn't clearly state it"
    reason += f', least of all "{case.reading.weakest}"' if case.reading else ""
    return reason + (f" (words not found: {', '.join(absent[:6])})" if absent else "")


def rule_refusal(statement: Statement, documents: Mapping[str, Document]) -> Judgement | None:
    """The refusal that a rule can prove against a statement's cited spans and premises, with no model."""
    check = ClaimCheck(statement, DocumentSet(documents), SpanIndex(()), judged=True)
    check.open()
    if check.cases and check.best.inspection.binding:
        check.search()
    return None if check.judgement or not (check.cases or check.inference) else ruled_out(check)
