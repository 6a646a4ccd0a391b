"""`ask` with a model: a question and its pictures become a short answer whose every sentence is checked."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from factbound.agent.answers import Answer, defined_term, definition
from factbound.agent.citations import CitedSentence, cited_sentences, infers, workings_in
from factbound.agent.evidence import EvidenceStore
from factbound.agent.extractive import NO_ANSWER, first_searches, search_results
from factbound.agent.loop import Agent
from factbound.agent.scoring import exact_match
from factbound.agent.toolbox import TRAINED_TOOLS, Toolbox
from factbound.agent.trajectory import Trajectory
from factbound.checking import Checker, Judgement, Statement
from factbound.checking.figures.readings import rests_on_picture
from factbound.core.claims import Claim, Verdict, cite
from factbound.core.documents import Document
from factbound.core.errors import OutageError
from factbound.core.report import Status
from factbound.models.messages import Model
from factbound.models.prompts import prompt
from factbound.reading.language import detect_language
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import with_headings, word_count
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, relevance

STAGE = "ask"
NOT_FOUND = "NOT_FOUND"
FRAGMENT_WORDS = 4
NOT_BORNE_OUT = "The sources don't bear out what the model answered."


@dataclass(frozen=True)
class Answerer:
    question: str
    pictures: Sequence[bytes]
    store: EvidenceStore
    checker: Checker
    documents: dict[str, Document] = field(default_factory=dict)

    async def answer(self, model: Model, toolbox: Toolbox, trained_on: str | None = None) -> Answer:
        """`trained_on` is the instructions of a model that was trained to make every search itself."""
        checked: dict[str, list[Claim]] = {}

        async def check(text: str) -> str | None:
            checked[text] = [] if _gives_up(text) else await self._claims(text)
            return _feedback(checked[text])

        digs = not set(toolbox.names) <= set(TRAINED_TOOLS)
        instructions = prompt("factbound.agent", "ask", not_found=NOT_FOUND, digs=digs)
        seeds = first_searches(self.question, self.pictures)
        if trained_on is not None:
            instructions, seeds = trained_on, []
        agent = Agent(model, toolbox, instructions, check=check, stage=STAGE)
        trajectory = await agent.run(self.store, self.question, self.pictures, seeds, record_failures=True)
        if trajectory.ending == "outage" and not checked:
            raise OutageError(trajectory.error)
        # A second try can be worse than the first.
        tries = [checked[step.answer] for step in reversed(trajectory.steps) if step.answer is not None]
        claims = next((each for each in tries if any(map(_stands, each))), next(filter(None, tries), []))
        answer = self._answer(trajectory, toolbox, claims)
        if checked and not answer.claims:
            answer.notes.append(NOT_BORNE_OUT if answer.removed else NO_ANSWER)
        if trajectory.ending in ("outage", "budget", "no_answer"):
            answer.notes.append(
                trajectory.error if trajectory.ending != "no_answer" else _unanswered(trajectory)
            )
            answer.status = Status.PARTIAL
        return answer

    async def _claims(self, text: str) -> list[Claim]:
        store, documents = self.store, self.documents
        for source in dict.fromkeys(span.source for span in store.spans):
            documents[source] = documents.get(source) or await store.corpus.document(source)
        sentences = await asyncio.to_thread(cited_sentences, text, detect_language(f"{self.question} {text}"))
        sentences = list(map(self._spelt_out, sentences))
        statements = [
            Statement(
                sentence.text,
                store.cited(sentence.marks),
                "analysis" if infers(sentence.marks) else "fact",
                context=before,
                headings=(self.question,),
                workings=workings_in(sentence.marks),
            )
            for sentence, before in zip(sentences, ["", *(one.text for one in sentences)], strict=False)
        ]
        # The answer comes first, so it may use a value that a later sentence works out.
        sums = tuple(dict.fromkeys(each for statement in statements for each in statement.workings))
        statements = [
            replace(s, workings=sums) if s.kind == "analysis" and not s.workings else s for s in statements
        ]
        judgements = await self.checker.check(statements, documents, pool=store.spans, stage=STAGE)
        judgements = await asyncio.to_thread(self._on_topic, statements, judgements)
        pairs = enumerate(zip(statements, judgements, strict=True), 1)
        return [judged_claim(f"c{number}", "answer", *pair, documents) for number, pair in pairs]

    def _spelt_out(self, sentence: CitedSentence) -> CitedSentence:
        """A bare term states nothing, so one that a source defines is answered with its definition."""
        for span in (*self.store.cited(sentence.marks), *self.store.spans):
            if exact_match(sentence.text, [defined_term(span, self.documents[span.source])]):
                return CitedSentence(
                    definition(span, self.documents[span.source]), (self.store.handle(span),)
                )
        return sentence

    def _on_topic(self, statements: list[Statement], judgements: list[Judgement]) -> list[Judgement]:
        """A true sentence need not be an answer, and a bare name is "stated" wherever it is mentioned."""
        supporting = {span for one in judgements if one.verdict == Verdict.SUPPORTED for span in one.spans}
        used = [passage for passage in self.store.passages if supporting.intersection(passage.spans)]
        if used and not self.pictures and not self._bear_on(used):
            reason = "its sources are about something else"
            return [replace(one, verdict=Verdict.UNSUPPORTED, reason=reason) for one in judgements]
        return [
            replace(judgement, verdict=Verdict.UNCHECKED, reason="its source names it, but not as the answer")
            if judgement.verdict == Verdict.SUPPORTED and self._only_mentioned(statement, judgement)
            else judgement
            for statement, judgement in zip(statements, judgements, strict=True)
        ]

    def _bear_on(self, passages: list[Passage]) -> bool:
        """On the question, or on a query that the model made. A reranker cannot tell for rows of numbers."""
        if any(passage.score >= BEARS_ON or passage.spans[0].kind == "cell" for passage in passages):
            return True
        return bool(relevance(self.question, list(map(with_headings, passages))).max() >= BEARS_ON)

    def _only_mentioned(self, statement: Statement, judgement: Judgement) -> bool:
        if word_count(statement.text) > FRAGMENT_WORDS or not judgement.spans:
            return False
        if self.pictures and any(span.kind == "caption" for span in judgement.spans):
            return False
        texts = [" ".join([*s.headings[-1:], s.row_label, s.column_label, s.text]) for s in judgement.spans]
        return bool(relevance(self.question, texts).max() < ANSWERS)

    def _answer(self, trajectory: Trajectory, toolbox: Toolbox, claims: list[Claim]) -> Answer:
        kept = [claim for claim in claims if not claim.verdict.refused] if any(map(_stands, claims)) else []
        answer = search_results(trajectory, self.store, toolbox.settings, with_passages=not kept)
        cited = (
            self.documents[e.source].source for claim in kept for e in (*claim.evidence, *claim.disputed_by)
        )
        if kept:
            whole = len(kept) == len(claims) and all(claim.verdict != Verdict.UNCHECKED for claim in kept)
            answer.status = Status.COMPLETE if whole else Status.PARTIAL
        answer.answer, answer.claims = " ".join(claim.text for claim in kept), kept
        answer.removed = [claim for claim in claims if claim.verdict.refused]
        answer.sources = list(dict.fromkeys([*cited, *answer.sources]))
        return answer


def judged_claim(
    name: str, section: str, statement: Statement, judgement: Judgement, documents: Mapping[str, Document]
) -> Claim:
    """A statement as its reader gets it. What rests on a vision model's reading is marked so."""
    verdict, spans = judgement.verdict, judgement.spans or statement.cited
    if verdict is Verdict.SUPPORTED and rests_on_picture(statement.text, spans, documents):
        verdict = Verdict.READ_FROM_IMAGE
    return Claim(
        id=name,
        section=section,
        text=statement.text,
        verdict=verdict,
        evidence=[cite(span, documents[span.source]) for span in spans if verdict is not Verdict.FRAMING],
        workings=list(statement.workings) if verdict is Verdict.ANALYSIS else [],
        quoted=judgement.quoted and verdict is not Verdict.READ_FROM_IMAGE,
        reason=judgement.reason,
        confirmations=judgement.confirmations,
        disputed_by=[cite(span, documents[span.source]) for span in judgement.disputed_by],
    )


def _stands(claim: Claim) -> bool:
    return not claim.verdict.refused and claim.verdict != Verdict.FRAMING


def _gives_up(text: str) -> bool:
    return NOT_FOUND in text or text.strip(" .\"'").casefold() in ("not found", NOT_FOUND.casefold())


def _feedback(claims: list[Claim]) -> str | None:
    refused = [claim for claim in claims if claim.verdict.refused]
    return prompt("factbound.agent", "refused", claims=refused, not_found=NOT_FOUND) if refused else None


def _unanswered(trajectory: Trajectory) -> str:
    unreadable = trajectory.steps and trajectory.error == trajectory.steps[-1].feedback
    return f"The model gave no answer in {len(trajectory.steps)} turns." if unreadable else trajectory.error
