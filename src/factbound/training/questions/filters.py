"""The five filters of Hyper-Search. Rules come first in each; a model, if there is one, sees what is left."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from factbound.agent.scoring import is_correct, normalise
from factbound.checking import Checker, Statement
from factbound.core.claims import Verdict
from factbound.core.documents import Span
from factbound.models.messages import Message, Model
from factbound.models.prompts import count_tokens, prompt
from factbound.reading.terms import terms
from factbound.retrieval.passages import word_count
from factbound.runtime.concurrency import each
from factbound.runtime.events import Listener, ignore
from factbound.training.folder import DataFolder
from factbound.training.questions.question import Question

QUESTION_WORDS, ANSWER_WORDS = range(4, 101), range(1, 9)
SAME_WORDING = 0.7  # the share of terms that two questions with one answer have in common


class _Review(BaseModel):
    clear: bool
    needs_picture: bool


@dataclass
class Filters:
    folder: DataFolder
    checker: Checker
    without_picture: bool
    answerer: Model | None = None
    judge: Model | None = None
    listener: Listener = ignore
    dropped: dict[str, list[Question]] = field(default_factory=dict)
    _reviews: dict[str, _Review] = field(default_factory=dict)

    async def apply(self, questions: Sequence[Question]) -> list[Question]:
        kept = await self._drop("poor", self._poor, questions)
        kept = self._without("duplicate", kept, duplicates(kept))
        kept = await self._drop("image_irrelevant", self._image_irrelevant, kept)
        kept = await self._drop("search_free", self._search_free, kept)
        return await self._drop("unverifiable", self._unverifiable, kept)

    async def _drop(
        self, name: str, fails: Callable[[Question], Awaitable[bool]], questions: Sequence[Question]
    ) -> list[Question]:
        failed = await each(fails, questions, doing=f"Filtering: {name}", listener=self.listener)
        return self._without(name, questions, failed)

    def _without(self, name: str, questions: Sequence[Question], failed: Sequence[bool]) -> list[Question]:
        self.dropped[name] = [question for question, fails in zip(questions, failed, strict=True) if fails]
        return [question for question, fails in zip(questions, failed, strict=True) if not fails]

    async def _poor(self, question: Question) -> bool:
        answer = normalise(question.answers[0])
        if word_count(question.text) not in QUESTION_WORDS or word_count(answer) not in ANSWER_WORDS:
            return True
        if question.made_by == "model" and question.tools == ["image_search_by_lens"]:
            return True  # it only asks what the picture's own caption says
        return answer in ("yes", "no") or not (await self._review(question)).clear

    async def _image_irrelevant(self, question: Question) -> bool:
        if not question.picture:
            return not self.without_picture
        return holds(question.text, question.subject) or not (await self._review(question)).needs_picture

    async def _search_free(self, question: Question) -> bool:
        if any(holds(question.text, answer) for answer in question.answers):
            return True
        if not self.answerer:
            return False
        pictures = self.folder.pictures_of(question) if await self.answerer.sees_pictures() else []
        asked = Message(
            "user", prompt("factbound.training", "unaided", question=question.text), tuple(pictures)
        )
        limit = 50 + 2 * count_tokens(question.answers[0])
        reply = (await self.answerer.complete([asked], stage="questions", max_tokens=limit)).text
        return any(holds(reply, answer) for answer in question.answers) or await is_correct(
            question.text, reply, question.answers, self.judge
        )

    async def _unverifiable(self, question: Question) -> bool:
        """The answer must stand in the evidence, and the checker must find each fact supported by its own."""
        spans = [span for hop in question.hops for span in hop.evidence]
        if not all(hop.evidence for hop in question.hops) or not _stating_the_answer(question):
            return True
        documents = {span.source: self.folder.document(span.source) for span in spans}
        statements = [Statement(hop.fact, hop.evidence) for hop in question.hops]
        judgements = await self.checker.check(statements, documents, stage="questions")
        return not all(
            judgement.verdict == Verdict.SUPPORTED and not set(hop.evidence).isdisjoint(judgement.spans)
            for hop, judgement in zip(question.hops, judgements, strict=True)
        )

    async def _review(self, question: Question) -> _Review:
        if not self.judge or question.made_by == "template":
            return _Review(clear=True, needs_picture=True)
        if question.id not in self._reviews:
            values = {"subject": question.subject, "question": question.text, "answer": question.answers[0]}
            asked = [Message("user", prompt("factbound.training", "review", **values))]
            self._reviews[question.id] = await self.judge.structured(
                asked, _Review, stage="questions", max_tokens=60
            )
        return self._reviews[question.id]


def holds(text: str, phrase: str) -> bool:
    """Whether the phrase is in the text, as whole words where its script has spaces."""
    text, phrase = normalise(f"x {text}"), normalise(phrase)
    unspaced = word_count(phrase) > len(phrase.split())
    return bool(phrase) and (phrase in text[1:] if unspaced else f" {phrase} " in f"{text} ")


def duplicates(questions: Sequence[Question]) -> list[bool]:
    """A question that repeats an earlier one, and every copy of one that has two different answers."""
    answers: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
    for question in questions:
        answers[normalise(question.text), question.picture].add(normalise(question.answers[0]))
    wordings: defaultdict[str, list[set[str]]] = defaultdict(list)
    asked: set[tuple[str, str]] = set()
    found = []
    for question in questions:
        earlier, words = wordings[normalise(question.answers[0])], set(terms(question.text))
        repeated = any(len(words & other) >= SAME_WORDING * len(words | other) for other in earlier)
        if question.made_by == "model":
            # A model asks for the same fact in other words.
            facts = {(span.id, normalise(question.answers[0])) for span in _stating_the_answer(question)}
            repeated = repeated or not asked.isdisjoint(facts)
            asked |= facts
        found.append(repeated or len(answers[normalise(question.text), question.picture]) > 1)
        earlier.append(words)
    return found


def _stating_the_answer(question: Question) -> list[Span]:
    spans = (span for hop in question.hops for span in hop.evidence)
    return [span for span in spans if holds(_in_context(span), question.answers[0])]


def _in_context(span: Span) -> str:
    return " ".join([*span.headings[-1:], span.row_label, span.column_label, span.text])
