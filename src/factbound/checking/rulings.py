"""What a judge is asked about a claim, and the verdict that follows from its ruling."""

from typing import NamedTuple

from factbound.checking.anaphora import leans_back
from factbound.checking.claims import MOST_CITED, MOSTLY, REFUSED, ClaimCheck, bearing, with_workings
from factbound.checking.context import stated
from factbound.checking.entailment import Candidate
from factbound.checking.evidence import in_voice, premise_of
from factbound.checking.judge import NO_SOURCE, JudgeAnswer, JudgePassage, JudgeQuestion
from factbound.checking.scope import Scope
from factbound.checking.statements import Judgement, Kind
from factbound.checking.wording import shortened, term_set
from factbound.core.claims import Verdict
from factbound.core.documents import Span

JUDGED = 0.9  # the score of what a capable judge passes
WELL_CITED = 0.65  # of a claim's words, in the spans that it cites
MOST_SHOWN = 40  # cited spans; the local models read far fewer
JUDGE_WORDS = 200  # of one span; a sentence that is cut short would be refused
SEARCHED_WORDS = 300  # that a judge is shown for a claim that cites nothing


class JudgeRequest(NamedTuple):
    """What a judge is asked about a claim, and the spans behind the question's passages."""

    check: ClaimCheck
    question: JudgeQuestion
    spans: list[Span]
    candidate: Candidate


def for_judge(check: ClaimCheck) -> JudgeRequest | Judgement:
    """The question for a judge, or the verdict where none is needed."""
    if judgement := check.settled(judged=True):
        return judgement
    infers = check.inference is not None and not check.novelty
    candidates = [] if infers and check.statement.kind == "framing" else _worth_trying(check)
    if not infers and (refusal := check.proven(candidates)):
        return refusal
    fact = max(
        candidates,
        key=lambda each: (not each.rules.objections, round(each.premise.coverage * 4)),
        default=None,
    )
    if not infers and check.statement.kind == "analysis" and fact and fact.rules.objections:
        return Judgement(Verdict.UNSUPPORTED, REFUSED, check.novelty, bearing(fact))
    candidate = check.inference if infers else fact
    assert candidate
    read = candidate.premise.read
    if check.as_cited and not infers:
        more = _beyond_cited(check, check.as_cited, candidate)
        candidate, read = candidate if more else check.as_cited, [*more, *check.as_cited.premise.read]
    spans = [*check.all_cited[:MOST_SHOWN], *read]
    if fact and infers and not fact.rules.objections and fact.premise.coverage >= MOSTLY:
        spans += fact.premise.spans
    if not check.cited and not infers:
        spans += check.shortlist.wide(SEARCHED_WORDS).read
    spans = [span for span in dict.fromkeys(spans) if span.text.strip()]
    objections = [] if check.seems_a_topic else candidate.rules.objections
    if objections and not infers:  # a note must hold of all that the judge is shown
        objections = check.candidate(premise_of(check.claim, spans, check.sources)).rules.objections
    notes = list(dict.fromkeys(each.reason for each in objections))[:2]
    notes += [f"{working}, recomputed" for working in candidate.rules.workings]
    follows = check.statement.context if leans_back(check.written) else ""
    passages = tuple(
        JudgePassage(
            check.sources.setting(span) if span.source else "",
            span[:3] if span.source else NO_SOURCE,
            in_voice(span, check.sources, candidate.premise.wanted, JUDGE_WORDS, glossed=False),
        )
        for span in spans
    )
    kind: Kind = check.statement.kind if infers or check.statement.kind == "framing" else "fact"
    under = shortened(" > ".join(check.statement.headings[-2:]), 120)
    return JudgeRequest(
        check,
        JudgeQuestion(check.written, passages, kind, "; ".join(notes), under, follows),
        spans,
        candidate,
    )


def _beyond_cited(check: ClaimCheck, cited: Candidate, found: Candidate) -> list[Span]:
    """What a search found that the citation lacks. One shared word is mostly chance, and only distracts."""
    wanted = found.premise.wanted
    lacking = wanted - term_set(cited.premise.text)

    def adds(span: Span) -> bool:
        if span.kind == "cell" or span in found.rules.spans:
            return True
        own = term_set(stated(span))
        beside = any(span[:2] == each[:2] for each in check.cited)
        return len(own & lacking) >= (1 if beside or 2 * len(own & wanted) >= len(wanted) else 2)

    if found is cited:
        return []
    if cited.rules.objections and not found.rules.objections:  # it has a name or a value that was missing
        return found.premise.read
    return premise_of(check.claim, list(filter(adds, found.premise.read)), check.sources).read


def _worth_trying(check: ClaimCheck) -> list[Candidate]:
    """Other evidence is sought only where the cited spans lack a value or much of the claim."""
    cited = check.as_cited or _cited_off_topic(check)
    enough = cited and not cited.rules.objections and cited.premise.coverage >= WELL_CITED
    if cited and enough:
        return [cited]
    return list(check.candidates()) or list(filter(None, [cited]))


def _cited_off_topic(check: ClaimCheck) -> Candidate | None:
    """A section on one topic may compare it with another. A judge sees both the heading and the source."""
    own, documents = Scope(check.claim, "", (), check.sources), check.sources.documents
    spans = [
        span
        for span in check.all_cited[:MOST_CITED]
        if not (own.excludes(span) or documents[span.source].source.subject)
    ]
    return check.candidate(premise_of(check.claim, spans, check.sources)) if spans else None


def judged_verdict(request: JudgeRequest, answer: JudgeAnswer) -> Judgement:
    check, candidate = request.check, request.candidate
    if answer.verdict == "absent" and check.seems_a_topic:
        return Judgement(Verdict.FRAMING, 1, "it asserts nothing")
    if answer.verdict == "absent":
        return Judgement(Verdict.UNCHECKED, 0.5, f"no judge could check it. {answer.why}", bearing(candidate))
    named = [span for place in answer.relied_on if (span := request.spans[place]).source]
    if answer.verdict in ("no", "contradicted"):
        verdict = Verdict.CONTRADICTED if answer.verdict == "contradicted" else Verdict.UNSUPPORTED
        reason = check.novelty or answer.why or "the judge found that the source doesn't state it"
        mended = (each for each in check.corrections(candidate) if each.theirs in reason)
        correction = next((each.candidate.claim for each in mended), "")
        return Judgement(verdict, REFUSED, reason, tuple(named) or bearing(candidate), correction=correction)
    infers = candidate is check.inference
    if check.statement.kind == "framing" and not (infers or named):
        return Judgement(Verdict.FRAMING, JUDGED, "the judge found that it only names a topic")
    # A judge may leave out the span that a number came from, and a reader needs it.
    shown = [span for span in (*named, *request.spans) if span.source]
    relied = check.candidate(premise_of(check.claim, list(dict.fromkeys(shown)), check.sources), [answer.why])
    unproven = [each for each in relied.rules.objections if each.rule != "placement" and not each.unparsed]
    if infers and (answer.verdict != "stated" or unproven or not named):
        reason = with_workings("the judge found that it follows from its premises", candidate)
        return Judgement(Verdict(check.statement.kind), JUDGED, reason, check.own_evidence)
    if unproven:
        return Judgement(
            Verdict.UNSUPPORTED, REFUSED, check.novelty or unproven[0].reason, bearing(candidate)
        )
    spans = tuple(dict.fromkeys([*(named or bearing(candidate)), *relied.rules.spans]))
    reason = with_workings("the judge found that the source states it", relied)
    return Judgement(
        Verdict.SUPPORTED,
        JUDGED,
        reason,
        spans,
        quoted=bool(check.quoted) and set(check.quoted) == set(spans),
    )
