"""From cases, and a judge's answer where there is one, to a verdict."""

from factbound.checking.cases import Case
from factbound.checking.dockets import Docket
from factbound.checking.evidence import best_stretch, excerpt_of, stated
from factbound.checking.judge import Answer
from factbound.checking.questions import Question, Shown
from factbound.checking.statements import Judgement, Kind
from factbound.checking.wording import leans_back, shortened, term_set, words
from factbound.core.claims import Verdict
from factbound.core.documents import Span

CLEARLY_NOT = 0.35  # below this score, a claim in someone else's report is called unsupported
CARRIES = 0.7  # of a claim's words
MOST_SHOWN = 40  # cited spans; the local model reads far fewer
JUDGE_WORDS = 200  # of one span; a sentence that is cut short would be refused
JUDGED = 0.9  # the score of what a capable judge passes


def ruled_out(docket: Docket) -> Judgement | None:
    """The refusal that needs no model, if there is one."""
    case = docket.argued
    if not case.excerpt.spans:
        return _refusal(docket, case, Verdict.UNSUPPORTED, "no source was found for it")
    finding = case.inspection.binding
    return _refusal(docket, case, finding.verdict, finding.reason) if finding else None


def _refuted(docket: Docket) -> Judgement | None:
    case = docket.argued
    if not (case.reading and case.reading.refuted):
        return None
    nearest = f'it conflicts with "{shortened(stated(case.excerpt.spans[0]))}"'
    reason = next((finding.reason for finding in case.inspection.findings), nearest)
    return _refusal(docket, case, Verdict.CONTRADICTED, reason)


def local_verdict(docket: Docket, auditing: bool) -> Judgement:
    if docket.inference and docket.inference.accepted:
        return Judgement(
            Verdict(docket.statement.kind), docket.inference.score, "it follows from its premises"
        )
    if docket.cases and docket.best.accepted:
        return Judgement(Verdict.SUPPORTED, docket.best.score, _passed(docket.best), docket.best.spans)
    if refusal := ruled_out(docket) or _refuted(docket):
        return refusal
    case = docket.argued
    if case.reading is None:
        reason = "the local model reads only English: a capable chat model is needed to judge it"
        return Judgement(Verdict.UNCHECKED, case.score, reason, _real(case.spans))
    finding = next(iter(case.inspection.findings), None)
    reason = finding.reason if finding else _shortfall(case, case is docket.inference)
    if auditing and case.score >= CLEARLY_NOT and (finding is None or finding.faint):
        return Judgement(Verdict.UNCHECKED, case.score, f"too close to call: {reason}", case.spans)
    return _refusal(docket, case, finding.verdict if finding else Verdict.UNSUPPORTED, reason)


def question_for(docket: Docket) -> tuple[Question, list[Span]]:
    case = docket.argued
    spans = [*case.spans, *case.excerpt.context]
    if case is not docket.inference and docket.cited:
        # What the writer cited is always shown, and what was searched out where it is the better case.
        cited = docket.cases[0]
        miscited = {each.span for each in cited.inspection.findings if each.binding and each.contradicts}
        spans = [span for span in (*cited.excerpt.read, *docket.cited[:MOST_SHOWN]) if span not in miscited]
        spans += [span for span in case.spans if case is not cited and span.text != span.row_label]
        spans = spans or list(case.spans)
    spans = list(dict.fromkeys(spans))
    notes = [
        finding.reason
        for finding in case.inspection.findings
        if finding.rule != "number" or not finding.faint
    ][:1]
    notes += [f"{working}, recomputed" for working in case.inspection.workings]
    if docket.statement.context and leans_back(docket.claim):
        notes.append(f'it follows "{shortened(docket.statement.context, 120)}"')
    setting, wanted = docket.sources.setting, case.excerpt.wanted
    passages = [
        Shown(
            setting(span) if span.source else "",
            span[:3] if span.source else ("", 0, 0),
            best_stretch(stated(span), wanted, JUDGE_WORDS),
        )
        for span in spans
    ]
    kind: Kind = (
        docket.statement.kind if case is docket.inference or docket.statement.kind == "framing" else "fact"
    )
    return Question(docket.claim, tuple(passages), kind, "; ".join(notes)), spans


def judged_verdict(docket: Docket, answer: Answer, shown: list[Span]) -> Judgement:
    case = docket.argued
    if answer.verdict == "absent" and docket.seems_a_topic:
        return Judgement(Verdict.FRAMING, 1, "it asserts nothing")
    if answer.verdict == "absent":
        return Judgement(
            Verdict.UNCHECKED, case.score, f"no judge could check it. {answer.why}", _real(case.spans)
        )
    if case.near_copy and (refusal := _refuted(docket)):
        return refusal
    named = [shown[place] for place in answer.relied_on]
    if answer.verdict != "yes":
        verdict = Verdict.CONTRADICTED if answer.verdict == "contradicted" else Verdict.UNSUPPORTED
        reason = _no_inference(docket) or answer.why or "the judge found that the source doesn't state it"
        return Judgement(verdict, min(case.score, 1 - JUDGED), reason, _real(tuple(named) or case.spans))
    score = max(case.score, JUDGED)
    if case is docket.inference:
        return Judgement(
            Verdict(docket.statement.kind), score, "the judge found that it follows from its premises"
        )
    if docket.statement.kind == "framing" and not named:
        return Judgement(Verdict.FRAMING, score, "the judge found that it only names a topic")
    # A judge may leave out the span that a number came from; a reader needs it.
    relied = Case.open(
        docket.claim, docket.language, excerpt_of(docket.claim, named or shown, docket.sources)
    )
    spans = tuple(
        dict.fromkeys([*relied.spans, *(case.inspection.spans if relied.inspection.binding else ())])
    )
    return Judgement(Verdict.SUPPORTED, score, _passed(case, "the judge found that "), spans)


def _no_inference(docket: Docket) -> str:
    """Why an analysis had to stand as a fact, which is what its writer must mend."""
    if docket.inference:
        return finding.reason if (finding := docket.inference.inspection.binding) else ""
    unfounded = docket.statement.kind == "analysis"
    return "none of the facts that it follows from stands in the text" if unfounded else ""


def _refusal(docket: Docket, case: Case, verdict: Verdict, reason: str) -> Judgement:
    reason = _no_inference(docket) or reason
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


def _passed(case: Case, by: str = "") -> str:
    return "; ".join(
        [f"{by}the source states it", *(f"recomputed: {each}" for each in case.inspection.workings)]
    )


def _shortfall(case: Case, inferred: bool) -> str:
    given = term_set(case.excerpt.text)
    absent = list(
        dict.fromkeys(word.text for word in words(case.claim) if word.term and word.term not in given)
    )
    reason = "its premises don't clearly imply it" if inferred else "the source doesn't clearly state it"
    reason += f', least of all "{case.reading.weakest}"' if case.reading else ""
    return reason + (f" (words not found: {', '.join(absent[:6])})" if absent else "")
