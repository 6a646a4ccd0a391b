"""One claim in its context: what needs no model, the evidence to try, and what the rules prove."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from factbound.checking.anaphora import leans_back
from factbound.checking.context import CERTAIN, DIGITS, DocumentSet, stated, voice_of
from factbound.checking.entailment import Candidate
from factbound.checking.evidence import Premise, Shortlist, SpanIndex, plain, premise_of, quoted_run
from factbound.checking.framing import asserts
from factbound.checking.mentions import Mention, mentions_in, mentions_of
from factbound.checking.names import antecedent_of, missing_names
from factbound.checking.rules import (
    apply_rules,
    bears_out,
    claimed_mentions,
    given_mentions,
    is_for,
    rivals,
)
from factbound.checking.scope import Scope
from factbound.checking.statements import Judgement, Statement
from factbound.checking.wording import label_terms, language_of, length, term_set, without_marks
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Span

LONGEST_CLAIM = 400  # words
MOST_CITED = 12
ANCHORS = 3  # spans that are each tried as the main evidence
MOSTLY = 0.55  # of a claim, in a span that is read without its neighbours first
NEARLY_ALL = 0.85  # of a claim's words, in a span that is surely about the same thing
SAME_THING = 0.5  # and in one that may be
RIVAL_SPANS = 12
COMMON = 100  # up to this, a number stands in many a cell
PROVEN = 0.05  # the score of what a rule refutes
REFUSED = 0.1  # and of what a model does


class Correction(NamedTuple):
    """A claim with the source's value in place of its own."""

    candidate: Candidate
    ours: str
    theirs: str
    span: Span

    def refusal(self, score: float) -> Judgement:
        labels = f" ({self.span.labels})" if self.span.kind == "cell" and self.span.labels else ""
        reason = f"the source says {self.theirs}{labels}, not {self.ours}"
        spans = tuple(dict.fromkeys((self.span, *bearing(self.candidate))))
        return Judgement(Verdict.CONTRADICTED, score, reason, spans, correction=self.candidate.claim)


def bearing(candidate: Candidate) -> tuple[Span, ...]:
    """The spans of a candidate that give one of its values, or a word that the others lack."""
    premise = candidate.premise
    spans = [candidate.main, *candidate.rules.spans]
    lacking = premise.wanted - term_set(" ".join([premise.settings, *map(stated, spans)]))
    for span in (*premise.spans, *(each for each in premise.context if each.kind != "cell")):
        if len(lacking & term_set(stated(span))) > (span in premise.context):
            spans.append(span)
            lacking -= term_set(stated(span))
    return tuple(span for span in dict.fromkeys(spans) if span.source)


def with_workings(reason: str, candidate: Candidate) -> str:
    return "; ".join([reason, *(f"recomputed: {each}" for each in candidate.rules.workings[:2])])


class ClaimCheck:
    def __init__(self, statement: Statement, sources: DocumentSet, pool: SpanIndex) -> None:
        self.statement, self.sources, self._pool = statement, sources, pool
        self.written = without_marks(statement.text)
        self._antecedent = antecedent_of(self.written, statement.context)
        self.claim = _with_name(self.written, self._antecedent)
        before = statement.context if leans_back(self.written) else ""
        self.scope = Scope(self.claim, before, statement.headings, sources)
        self.all_cited = tuple(span for span in dict.fromkeys(statement.cited) if span.text.strip())
        self.cited = tuple(span for span in self.all_cited if not self.scope.excludes(span))

    @cached_property
    def _at_hand(self) -> list[Span]:
        """Writers cite wrong ids for true sentences, so the spans near the cited ones and the pool count."""
        cited = self.statement.cited
        near = [other for span in cited[:MOST_CITED] for other in self.sources.near(span)]
        found = self._pool.search(term_set(self.claim)) or self._pool.spans[:1]
        return [
            span for span in dict.fromkeys((*cited, *near, *self.statement.pool, *found)) if span.text.strip()
        ]

    @cached_property
    def _in_scope(self) -> list[Span]:
        return [span for span in self._at_hand if not self.scope.excludes(span)]

    @cached_property
    def misplaced(self) -> Span | None:
        """A span that has the claim's words, but says them of some other subject."""
        wanted = term_set(self.written) - term_set(" ".join(map(self.sources.identity, self._in_scope[:1])))
        kept = set(self._in_scope)
        shares = {span: _share(wanted, stated(span)) for span in self._at_hand if span not in kept}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] >= NEARLY_ALL else None

    @cached_property
    def language(self) -> str:
        """A claim that has its sources' words is in their language."""
        wanted = frozenset(filter(str.isalpha, term_set(self.claim)))
        nearest = max(self._at_hand, key=lambda span: len(wanted & term_set(stated(span))), default=None)
        if nearest is None:
            return language_of(self.claim)
        language = self.sources.language(nearest)
        alike = (term_set(stated(span)) for span in self._at_hand if self.sources.language(span) == language)
        if wanted and len(wanted.difference(*alike)) <= 0.3 * len(wanted):
            return language
        return language_of(self.claim, language)

    @cached_property
    def claimed(self) -> list[Mention]:
        return claimed_mentions(self.claim, self.language, self.statement.headings)

    @property
    def seems_a_topic(self) -> bool:
        """By rules that know few verbs, so a judge, where there is one, reads such a heading too."""
        return self.statement.kind == "framing" and not asserts(self.written, self.language)

    def settled(self, judged: bool = False) -> Judgement | None:
        """The verdict on a heading, a plain quotation, or a text that cannot be checked."""
        if self._is_a_sources_heading():
            return Judgement(Verdict.FRAMING, 1, "it is a source's own heading")
        if not any(map(str.isalnum, self.claim)):
            verdict = Verdict.FRAMING if self.statement.kind == "framing" else Verdict.UNSUPPORTED
            return Judgement(verdict, 0, "it says nothing")
        if self.seems_a_topic:
            asks = judged and self.statement.premises
            return None if asks else Judgement(Verdict.FRAMING, 1, "it asserts nothing")
        if self.quoted and all(map(self.keeps_frame, self.quoted)):
            return Judgement(Verdict.SUPPORTED, 1, "it is the source's own text", self.quoted, quoted=True)
        if length(self.claim) > LONGEST_CLAIM:
            reason = f"it is longer than {LONGEST_CLAIM} words: check its sentences one by one"
            return Judgement(Verdict.UNCHECKED, 0.5, reason)
        return None

    @cached_property
    def quoted(self) -> tuple[Span, ...]:
        """The spans that it repeats letter for letter, of the same subject."""
        run = quoted_run(self.written, self.cited, self.sources)
        run = run or quoted_run(self.written, self._in_scope, self.sources)
        if run and self._antecedent:
            return run if term_set(self._antecedent) & term_set(self._premise(run).text) else ()
        return run

    def keeps_frame(self, span: Span) -> bool:
        """Whether nothing around the span changes its meaning, or the claim stands in the same voice."""
        if not (frame := self.sources.frame(span)) or plain(frame.text).rstrip(":") in plain(self.written):
            return True
        around = (*self.statement.headings, self.statement.context)
        if plain(frame.text) in map(plain, around):
            return True
        voices = (voice_of(text, self.language) for text in self.statement.headings)
        return any(voice == frame.voice and likeness >= CERTAIN for voice, likeness in voices)

    def _is_a_sources_heading(self) -> bool:
        if self.statement.kind != "framing":
            return False
        own = {document.source.title for document in self.sources.documents.values()}
        own |= {heading for span in (*self.cited, *self._pool.spans) for heading in span.headings}
        return plain(self.claim) in set(map(plain, own))

    @cached_property
    def shortlist(self) -> Shortlist:
        return self._shortlist(self._in_scope)

    def _shortlist(self, spans: Sequence[Span]) -> Shortlist:
        amounts = {
            each: term_set(each.quantity.text) or frozenset([f"#{each.quantity.start}"])
            for each in self.claimed
            if each.quantity.kind == "amount" and each.label
        }

        topic = term_set(self.claim).difference(*(term_set(each.written) for each in self.claimed))

        def gives(given: Mention, wanted: Mention, span: Span) -> bool:
            if not (bears_out(given, wanted) and is_for(given, wanted)):
                return False
            # Among a document's thousands of numbers, some other thing's is near to any round one.
            same = abs(given.quantity.value) == abs(wanted.quantity.value)
            if same and (span.kind != "cell" or abs(wanted.quantity.value) > COMMON * wanted.quantity.step):
                return True
            about = term_set(" ".join([*span.headings[-1:], span.lead_in, stated(span)]))
            return bool(topic & about - term_set(self.sources.identity(span)))

        def values_in(span: Span) -> frozenset[str]:
            given = mentions_of(span, self.sources)
            found = (it for it in amounts if any(gives(each, it, span) for each in given))
            return frozenset().union(*map(amounts.__getitem__, found))

        return Shortlist(self.claim, spans, self.sources, values_in, frozenset().union(*amounts.values()))

    def _premise(self, spans: Sequence[Span]) -> Premise:
        return premise_of(self.claim, spans, self.sources)

    def candidate(self, premise: Premise, sums: Sequence[str] = ()) -> Candidate:
        rules = apply_rules(self.claim, self.claimed, premise, self.language, sums)
        return Candidate(self.claim, self.language, premise, rules)

    @cached_property
    def as_cited(self) -> Candidate | None:
        if len(self.cited) > MOST_CITED:
            return self.candidate(self._shortlist(self.cited).wide())
        return self.candidate(self._premise(self.cited)) if self.cited else None

    def candidates(self) -> Iterator[Candidate]:
        """The evidence worth reading, the likeliest first. Neighbours distract a model from a close match."""
        seen = [self.as_cited.premise.read] if self.as_cited else []
        yield from filter(None, [self.as_cited])
        for premise in self._premises() if self.shortlist.spans else ():
            if premise.read not in seen:
                seen.append(premise.read)
                yield self.candidate(premise)

    def whole_of(self, cell: Span) -> Span | None:
        around = " ".join([self.claim, self.statement.context, *self.statement.headings])
        return self.sources.whole_of(cell, term_set(around))

    def _anchor(self, span: Span) -> Premise:
        """A claim that gives no amount and names no segment is about the whole."""
        vague = span.value and not any(each.quantity.kind == "amount" for each in self.claimed)
        return self.shortlist.around((vague and self.whole_of(span)) or span)

    def in_a_figure(self, candidate: Candidate) -> str:
        """Says where a figure has the claim's amounts, if the candidate's main span lacks one."""
        amounts = [each for each in self.claimed if each.quantity.kind == "amount"]
        given = {
            ours.quantity.start for ours, theirs in candidate.rules.matches if theirs.span == candidate.main
        }
        numbers = [number for each in amounts for number in DIGITS.findall(each.quantity.text)]
        topic = frozenset(filter(str.isalpha, term_set(self.claim)))
        if numbers and any(each.quantity.start not in given for each in amounts):
            for source in dict.fromkeys(span.source for span in self.shortlist.spans):
                if figure := self.sources.figure_with(source, numbers, topic):
                    return f"a figure{f' on page {figure.page}' if figure.page else ''} has its numbers"
        return ""

    def _premises(self) -> Iterator[Premise]:
        shortlist, (best, *others) = self.shortlist, self.shortlist.spans
        close = self.quoted or shortlist.share(best) >= MOSTLY or best.kind == "cell"
        if self.quoted:
            yield self._premise(self.quoted)
        if not close:
            yield shortlist.wide()
        yield self._anchor(best)
        if not self.cited and self.language == "en":
            others = list(dict.fromkeys([shortlist.nearest_in_meaning(), *others]))
        anchors = [span for span in others if span != best][: ANCHORS - 1 if close else 1]
        if not any(span.value for span in (best, *anchors)):  # prose has more words in common than any row
            named = (
                span
                for span in others
                if span.value and (row := label_terms(span.row_label)) and row <= shortlist.wanted
            )
            anchors += islice(named, 1)
        yield from map(self._anchor, anchors)
        if close:
            yield shortlist.wide()

    @cached_property
    def inference(self) -> Candidate | None:
        """An analysis or a heading, beside its premises and the spans that it cites."""
        premises = [
            Span("", 0, place, "sentence", text) for place, text in enumerate(self.statement.premises)
        ]
        cited = self.all_cited[: 2 * MOST_CITED]  # it may compare one subject with others
        if self.statement.kind == "fact" or not (premises or cited):
            return None
        sources = (
            self.sources if self.language == "en" else DocumentSet(self.sources.documents, self.language)
        )
        premise = Premise(tuple(premises) or cited, cited if premises else (), sources, term_set(self.claim))
        return self.candidate(premise, self.statement.workings)

    @property
    def own_evidence(self) -> tuple[Span, ...]:
        """Of an analysis that stands on spans alone."""
        return () if self.statement.premises else self.all_cited

    @cached_property
    def novelty(self) -> str:
        """Why it is no inference: it brings a number, date or name that its premises lack."""
        if not self.inference:
            unfounded = self.statement.kind == "analysis"
            return "none of the facts that it follows from stands in the text" if unfounded else ""
        if self.seems_a_topic:
            return ""
        for objection in self.inference.rules.objections:
            if not objection.unparsed:
                hint = ": state the sum that gives it" if objection.rule == "number" else ""
                return objection.reason.replace("the source doesn't", "its premises don't") + hint
        known = " ".join([self.inference.premise.text, self.statement.context, *self.statement.headings])
        # Any word of a label may have a capital, and a premise may say "the planet" for what a source names.
        said = self.claim.rpartition("): ")[2]
        at_hand = [
            f"{self.sources.setting(span)} {stated(span)}"
            for name in missing_names(said, known)
            for span in self._pool.search(term_set(name), 1)
        ]
        new = missing_names(said, " ".join([known, *at_hand]), regions=False) if self.language == "en" else []
        return f"its premises don't mention {' or '.join(new[:3])}" if new else ""

    def rivals_of(self, wanted: Mention) -> list[Mention]:
        spans = (*self.cited[:MOST_CITED], *self.shortlist.by_words()[:RIVAL_SPANS])
        return rivals(wanted, self.claim, given_mentions(spans, self.sources), self.claimed)

    def corrected(self, wanted: Mention, rival: Mention) -> Correction | None:
        """The claim with a rival value, if the rules then find nothing against it."""
        assert rival.span
        ours = wanted.whole or wanted.written
        theirs = rival.shown if rival.whole or not wanted.whole else rival.written
        if wanted.whole and rival.whole:
            ours, theirs = wanted.written, rival.written
        return self._replaced(ours, theirs, rival.span)

    def _replaced(self, ours: str, theirs: str, span: Span) -> Correction | None:
        pattern = rf"(?i)(?<![\w.,]){re.escape(ours)}(?![.,]?\d)"
        text, count = re.subn(pattern, lambda _: theirs, self.written, count=1)
        mended = ClaimCheck(replace(self.statement, text=text), self.sources, self._pool)
        mended.language = self.language
        if not count or text == self.written:
            return None
        if _share(term_set(text), f"{self.sources.setting(span)} {stated(span)}") < SAME_THING:
            return None
        others = [span, *self.shortlist.spans]
        candidate = mended.candidate(mended._shortlist(others).around(span))
        return (
            None
            if candidate.rules.objections
            else Correction(replace(candidate, claim=text), ours, theirs, span)
        )

    def corrections(self, candidate: Candidate) -> Iterator[Correction]:
        """Ways to mend a claim that has one wrong value or date, the likeliest first."""
        objections = candidate.rules.objections
        for objection in objections[:2]:
            if objection.instead:
                dated = (span for span in candidate.premise.read if objection.instead[1] in stated(span))
                yield from filter(None, (self._replaced(*objection.instead, span) for span in dated))
            elif wanted := objection.mention:
                yield from filter(None, (self.corrected(wanted, each) for each in self.rivals_of(wanted)[:2]))

    def proven(self, candidates: Sequence[Candidate]) -> Judgement | None:
        """The refusal that needs no model: one span has the claim's words, and another value."""
        if not candidates:
            return self.nothing_found()
        if any(not each.rules.objections and each.premise.coverage >= MOSTLY for each in candidates):
            return None
        if any(objection.unparsed for objection in candidates[0].rules.objections):
            return None
        found = list(self.corrections(candidates[0]))
        for correction in found[:1]:
            span = correction.span
            wanted = term_set(correction.candidate.claim)
            whole = _share(wanted, f"{self.sources.setting(span)} {stated(span)}") >= NEARLY_ALL
            alone = len(mentions_in(span.text)) <= len(self.claimed) or span.kind == "cell"
            if whole and alone and term_set(span.row_label) <= wanted and not self.sources.frame(span):
                return correction.refusal(PROVEN)
        return None

    def nothing_found(self) -> Judgement:
        if span := self.misplaced:
            reason = f'the source says this of something else: "{self.sources.setting(span)}"'
            return Judgement(Verdict.UNSUPPORTED, PROVEN, reason, (span,))
        return Judgement(Verdict.UNSUPPORTED, 0, self.novelty or "no source was found for it")


def _share(wanted: frozenset[str], text: str) -> float:
    return len(wanted & term_set(text)) / max(len(wanted), 1)


def _with_name(claim: str, name: str) -> str:
    pronoun, _, rest = claim.partition(" ")
    return f"{name}{'' if pronoun in ('It', 'He', 'She') else '’s'} {rest}" if name else claim


def rule_refusal(statement: Statement, documents: Mapping[str, Document]) -> Judgement | None:
    """The refusal that a rule can prove against a statement's cited spans and premises, with no model."""
    check = ClaimCheck(statement, DocumentSet(documents, framed=False), SpanIndex())
    if statement.kind == "framing" or check.quoted:
        return None
    if statement.kind == "analysis" and check.inference:
        numbers = any(not each.unparsed for each in check.inference.rules.objections)
        return Judgement(Verdict.UNSUPPORTED, PROVEN, check.novelty) if numbers else None
    return check.proven(list(check.candidates()))
