"""A question and its pictures become a short answer whose every sentence is checked."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from factbound.agent.answers import Answer, Excerpt, defined_term, definition
from factbound.agent.citations import CitedSentence, cited_sentences
from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent
from factbound.agent.scoring import exact_match
from factbound.agent.tools import Search, Toolbox
from factbound.agent.trajectory import Trajectory
from factbound.checking import Checker, Judgement, Statement
from factbound.core.claims import Claim, Verdict, cite
from factbound.core.documents import Document
from factbound.core.errors import OutageError
from factbound.core.report import Status
from factbound.models.messages import Model
from factbound.models.prompts import prompt
from factbound.reading.language import detect_language
from factbound.retrieval.corpus import Corpus, Passage, PictureHit
from factbound.retrieval.passages import with_headings, word_count
from factbound.retrieval.relevance import ANSWERS, BEARS_ON, relevance

STAGE = "ask"
NOT_FOUND = "NOT_FOUND"
FRAGMENT_WORDS = 4
NO_MODEL = "No model is named, so these are the best passages and pictures, not an answer."
NO_ANSWER = "The sources don't answer this question."
NOT_BORNE_OUT = "The sources don't bear out what the model answered."


@dataclass(frozen=True)
class Asking:
    question: str
    pictures: Sequence[bytes]
    corpus: Corpus
    toolbox: Toolbox
    trained_on: str | None = None  # the instructions of a model that was trained to make every search itself

    async def without_model(self) -> Answer:
        store = EvidenceStore(self.corpus)
        trajectory = Trajectory(question=self.question, pictures=tuple(self.pictures), dialect="native")
        searches = [*self._first_searches(), Search("image_search_by_text_query", [self.question])]
        trajectory = await self.toolbox.seed(searches, store, trajectory)
        answer = self._answer(trajectory, store, [], {})
        if self._matched(trajectory) or any(passage.score >= ANSWERS for passage in store.passages):
            return answer.model_copy(update={"status": Status.COMPLETE, "notes": [NO_MODEL]})
        return answer.model_copy(update={"notes": [NO_ANSWER, *([NO_MODEL] if answer.passages else [])]})

    async def with_model(self, model: Model, checker: Checker) -> Answer:
        store = EvidenceStore(self.corpus)
        documents: dict[str, Document] = {}
        checked: dict[str, list[Claim]] = {}

        async def check(text: str) -> str | None:
            checked[text] = [] if _gives_up(text) else await self._claims(text, store, checker, documents)
            return _feedback(checked[text])

        instructions = prompt("factbound.agent", "ask", not_found=NOT_FOUND)
        seeds = self._first_searches()
        if self.trained_on is not None:
            instructions, seeds = self.trained_on, []
        agent = Agent(model, self.toolbox, instructions, check=check, stage=STAGE)
        trajectory = await agent.run(store, self.question, self.pictures, seeds, record_failures=True)
        if trajectory.ending == "outage" and not checked:
            raise OutageError(trajectory.error)
        # A second try can be worse than the first.
        tries = [checked[step.answer] for step in reversed(trajectory.steps) if step.answer is not None]
        claims = next(
            (claims for claims in tries if any(map(_stands, claims))), next(filter(None, tries), [])
        )
        answer = self._answer(trajectory, store, claims, documents)
        notes = [] if answer.claims or not checked else [NOT_BORNE_OUT if answer.removed else NO_ANSWER]
        if trajectory.ending in ("outage", "budget", "no_answer"):
            notes.append(trajectory.error if trajectory.ending != "no_answer" else _unanswered(trajectory))
            answer = answer.model_copy(update={"status": Status.PARTIAL})
        return answer.model_copy(update={"notes": notes})

    def _first_searches(self) -> list[Search]:
        """Made for the model, which saves it a turn, and often all but one."""
        lens = [Search("image_search_by_lens")] if self.pictures else []
        return [*lens, Search("text_search", [self.question])]

    def _matched(self, trajectory: Trajectory) -> list[PictureHit]:
        lens = (seen for seen in trajectory.observations if seen.tool == "image_search_by_lens")
        return [hit for seen in lens for hit in seen.hits if hit.score >= ANSWERS]

    async def _claims(
        self, text: str, store: EvidenceStore, checker: Checker, documents: dict[str, Document]
    ) -> list[Claim]:
        for source in dict.fromkeys(span.source for span in store.spans):
            documents[source] = documents.get(source) or await self.corpus.document(source)
        sentences = await asyncio.to_thread(cited_sentences, text, detect_language(f"{self.question} {text}"))
        sentences = [_spelt_out(sentence, store, documents) for sentence in sentences]
        statements = [
            Statement(sentence.text, tuple(filter(None, map(store.span, sentence.handles))), context=before)
            for sentence, before in zip(sentences, ["", *(one.text for one in sentences)], strict=False)
        ]
        judgements = await checker.check(statements, documents, pool=store.spans, stage=STAGE)
        judgements = await asyncio.to_thread(self._on_topic, statements, judgements, store)
        return [
            Claim(
                id=f"c{number}",
                section="answer",
                text=statement.text,
                verdict=judgement.verdict,
                evidence=[cite(span, documents[span.source]) for span in judgement.spans],
                quoted=judgement.quoted,
                reason=judgement.reason,
                confirmations=judgement.confirmations,
                disputed_by=[cite(span, documents[span.source]) for span in judgement.disputed_by],
            )
            for number, (statement, judgement) in enumerate(zip(statements, judgements, strict=True), 1)
        ]

    def _on_topic(
        self, statements: list[Statement], judgements: list[Judgement], store: EvidenceStore
    ) -> list[Judgement]:
        """A true sentence need not be an answer, and a bare name is "stated" wherever it is mentioned."""
        supporting = {span for one in judgements if one.verdict == Verdict.SUPPORTED for span in one.spans}
        used = [passage for passage in store.passages if supporting.intersection(passage.spans)]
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
        """On the question, or on a query that the model made on its way there."""
        if any(passage.score >= BEARS_ON for passage in passages):
            return True
        return bool(relevance(self.question, list(map(with_headings, passages))).max() >= BEARS_ON)

    def _only_mentioned(self, statement: Statement, judgement: Judgement) -> bool:
        if word_count(statement.text) > FRAGMENT_WORDS or not judgement.spans:
            return False
        if self.pictures and any(span.kind == "caption" for span in judgement.spans):
            return False
        texts = [" ".join([*s.headings[-1:], s.row_label, s.column_label, s.text]) for s in judgement.spans]
        return bool(relevance(self.question, texts).max() < ANSWERS)

    def _answer(
        self,
        trajectory: Trajectory,
        store: EvidenceStore,
        claims: list[Claim],
        documents: dict[str, Document],
    ) -> Answer:
        kept = [claim for claim in claims if not claim.verdict.refused] if any(map(_stands, claims)) else []
        matched, settings = self._matched(trajectory), self.toolbox.settings
        described = (hit for seen in trajectory.observations for hit in seen.hits if hit.score >= ANSWERS)
        hits = list(dict.fromkeys([*matched, *described]))[: max(settings.pictures, len(matched))]
        # The page of a matched picture is relevant whatever its words are.
        pages = {hit.source.id for hit in matched}
        passages = [p for p in store.passages if (p.score >= BEARS_ON or p.source.id in pages) and not kept]
        passages = [passage for passage in passages if passage.text not in (hit.picture.text for hit in hits)]
        passages = passages[: settings.passages]
        cited = (
            documents[one.source].source for claim in kept for one in (*claim.evidence, *claim.disputed_by)
        )
        whole = len(kept) == len(claims) and all(claim.verdict != Verdict.UNCHECKED for claim in kept)
        return Answer(
            question=self.question,
            status=Status.NO_EVIDENCE if not kept else Status.COMPLETE if whole else Status.PARTIAL,
            answer=" ".join(claim.text for claim in kept),
            claims=kept,
            removed=[claim for claim in claims if claim.verdict.refused],
            passages=[_excerpt(passage) for passage in passages],
            pictures=[_excerpt(hit) for hit in hits],
            sources=list(
                dict.fromkeys([*cited, *(p.source for p in passages), *(hit.source for hit in hits)])
            ),
            searched=trajectory.searched,
            unread=list(self.corpus.unread),
        )


def _spelt_out(
    sentence: CitedSentence, store: EvidenceStore, documents: dict[str, Document]
) -> CitedSentence:
    """A bare term states nothing, so one that a source defines is answered with its definition."""
    for span in (*filter(None, map(store.span, sentence.handles)), *store.spans):
        if exact_match(sentence.text, [defined_term(span, documents[span.source])]):
            return CitedSentence(definition(span, documents[span.source]), (store.handle(span),))
    return sentence


def _excerpt(found: Passage | PictureHit) -> Excerpt:
    if isinstance(found, Passage):
        text, page, image = found.text, found.spans[0].page, None
    else:
        text, page, image = (
            found.picture.text or found.picture.alt,
            found.picture.page,
            found.picture.location,
        )
    source, score = found.source, round(found.score, 4)
    return Excerpt(text=text, source=source.id, location=source.location, page=page, image=image, score=score)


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
