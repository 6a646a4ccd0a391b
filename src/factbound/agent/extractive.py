"""`ask` with no model: the answer marked in its sentence or cell, and the best passages and pictures."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from factbound.agent.answers import Answer, Excerpt, defined_term
from factbound.agent.evidence import EvidenceStore
from factbound.agent.quotations import introduction, is_disowned, quotation, without_rivals
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.tools import LENS
from factbound.agent.trajectory import Trajectory
from factbound.core.claims import Claim, Verdict, cite
from factbound.core.documents import Document, Span
from factbound.core.report import Status
from factbound.core.settings import AgentSettings
from factbound.retrieval.answers import find_answer, is_near, missing_words
from factbound.retrieval.cells import best_cell
from factbound.retrieval.corpus import Corpus, Passage, PictureHit
from factbound.retrieval.passages import without_instructions
from factbound.retrieval.relevance import ANSWERS, BEARS_ON
from factbound.retrieval.scope import Identities

MOST_ITEMS = 10
NO_MODEL = "No model is named, so this is the sources' own answer, in their words."
PICTURE_FOUND = "No model is named, so these are the pages that hold the picture."
NOT_MARKED = "No model is named, and no one sentence or cell answers. These passages come nearest."
NEAR_MISS = "The nearest passages are not about {}."
NO_ANSWER = "The sources don't answer this question."
NOT_LOOKED_AT = "Only text was searched. A vision model could look at the pages."
_PAGE_PARTS = re.compile(
    r"(?i)\b(?:the|this|these|many) (?:document|presentation|slide|page|table|chart|figure|image)s?\b"
)


async def answer_without_model(
    question: str, pictures: Sequence[bytes], corpus: Corpus, toolbox: Toolbox
) -> Answer:
    store = EvidenceStore(corpus)
    trajectory = Trajectory(question=question, pictures=tuple(pictures), dialect="native")
    trajectory = await toolbox.seed(first_searches(question, pictures), store, trajectory)
    passages = _near(question, list(store.passages))
    trajectory = await toolbox.seed([ToolUse("image_search_by_text_query", [question])], store, trajectory)
    if _matched(trajectory):
        answer = search_results(trajectory, store, toolbox.settings)
        return answer.model_copy(update={"status": Status.COMPLETE, "notes": [PICTURE_FOUND]})
    answer = search_results(trajectory, store, toolbox.settings, with_passages=False)
    documents = {passage.source.id: await corpus.document(passage.source.id) for passage in passages}
    return await asyncio.to_thread(_with_answer, answer, passages, documents)


def _near(question: str, passages: list[Passage]) -> list[Passage]:
    """Those worth showing: what bears on the question, and with it the other best pages."""
    paged = [passage for passage in passages if passage.spans[0].page]
    bearing = [passage for passage in passages if passage.score >= BEARS_ON]
    # What is worked out from a company's statements, or seen on a page, matches no passage's words.
    named = Identities({passage.source for passage in paged}).scope(question).subjects
    close = named or _PAGE_PARTS.search(question) or any(passage in paged for passage in bearing)
    close = close or is_near(question, passages)
    return [passage for passage in passages if passage in bearing or (close and passage in paged)]


def _with_answer(answer: Answer, passages: list[Passage], documents: Mapping[str, Document]) -> Answer:
    if not passages:
        return answer.model_copy(update={"notes": [NO_ANSWER]})
    question = answer.question
    passages = without_rivals(question, passages)
    missing = missing_words(question, passages)
    claim = None if missing else _answering_claim(question, passages, documents)
    note = NEAR_MISS.format(" or ".join(f"“{word}”" for word in missing)) if missing else NOT_MARKED
    return answer.model_copy(
        update={
            "status": Status.COMPLETE if claim else Status.PARTIAL,
            "answer": claim.text if claim else "",
            "claims": [claim] if claim else [],
            "passages": [_excerpt(passage, documents[passage.source.id]) for passage in passages],
            "sources": list(dict.fromkeys([*(passage.source for passage in passages), *answer.sources])),
            "notes": [NO_MODEL] if claim else [note, *[NOT_LOOKED_AT] * bool(_PAGE_PARTS.search(question))],
        }
    )


def _answering_claim(
    question: str, passages: list[Passage], documents: Mapping[str, Document]
) -> Claim | None:
    """A cell that has the question's own name, or else marked words, or else a cell of a like name."""
    tabled = next((documents[each.source.id] for each in passages if each.spans[0].kind == "cell"), None)
    if tabled and tabled.source != passages[0].source and passages[0].source.subject:
        tabled = None  # another company's, or another year's
    asked = without_instructions(question)
    if tabled and (cell := best_cell(asked, tabled, exact=True).cell):
        return _claim(cell, cell.shown, documents)
    believed = [
        replace(
            each,
            spans=tuple(
                s for s in each.spans if s.kind == "cell" or not is_disowned(s, documents[s.source], question)
            ),
        )
        for each in passages
    ]
    if found := find_answer(question, believed):
        items = [span for each in believed for span in each.spans if span.lead_in == found.span.text]
        return _claim(found.span, found.text, documents, items[:MOST_ITEMS])
    cell = best_cell(asked, tabled).cell if tabled else None
    return _claim(cell, cell.shown, documents) if cell else None


def _claim(span: Span, marked: str, documents: Mapping[str, Document], items: Sequence[Span] = ()) -> Claim:
    """A sentence that introduces a list is given with its `items`."""
    document = documents[span.source]
    whose = "" if document.source.subject in span.text else document.source.subject
    lead = defined_term(span, document) or ("" if span.kind == "cell" else introduction(span, document))
    text = " ".join([quotation(span, whose, lead), *(item.text for item in items)])
    return Claim(
        id="c1",
        section="answer",
        text=text,
        verdict=Verdict.SUPPORTED,
        evidence=[cite(each, document) for each in (span, *items)],
        emphasis=marked if span.kind == "cell" or marked != span.text else "",
        quoted=text == span.text,
    )


def first_searches(question: str, pictures: Sequence[bytes]) -> list[ToolUse]:
    return [*([ToolUse(LENS)] if pictures else []), ToolUse("text_search", [question])]


def search_results(
    trajectory: Trajectory, store: EvidenceStore, settings: AgentSettings, *, with_passages: bool = True
) -> Answer:
    """The best passages and pictures that a trajectory found, as an answer that has no claims."""
    matched = _matched(trajectory)
    described = (hit for seen in trajectory.observations for hit in seen.hits if hit.score >= ANSWERS)
    hits = list(dict.fromkeys([*matched, *described]))[: max(settings.pictures, len(matched))]
    # The page of a matched picture is relevant whatever its words are.
    pages = {hit.source.id for hit in matched}
    passages = [p for p in store.passages if with_passages and (p.score >= BEARS_ON or p.source.id in pages)]
    passages = [passage for passage in passages if passage.text not in (hit.picture.text for hit in hits)]
    passages = passages[: settings.passages]
    return Answer(
        question=trajectory.question,
        status=Status.NO_EVIDENCE,
        passages=[_excerpt(passage) for passage in passages],
        pictures=[_excerpt(hit) for hit in hits],
        sources=list(dict.fromkeys([*(p.source for p in passages), *(hit.source for hit in hits)])),
        searched=trajectory.searched,
        unread=list(store.corpus.unread),
    )


def _matched(trajectory: Trajectory) -> list[PictureHit]:
    lens = (seen for seen in trajectory.observations if seen.tool == LENS)
    return [hit for seen in lens for hit in seen.hits if hit.score >= ANSWERS]


def _excerpt(found: Passage | PictureHit, document: Document | None = None) -> Excerpt:
    source = found.source
    shown = Excerpt(text="", source=source.id, location=source.location, score=round(found.score, 4))
    if isinstance(found, PictureHit):
        picture = found.picture
        update = {"text": picture.text or picture.alt, "page": picture.page, "image": picture.location}
        return shown.model_copy(update=update | {"block": found.block})
    first = found.spans[0]
    lead = introduction(first, document) if document and first.kind != "cell" else ""
    context = ": ".join(
        each for each in dict.fromkeys((*first.headings[-1:], lead)) if each not in found.text
    )
    shown.spans = [span.id for span in found.spans]
    return shown.model_copy(update={"text": found.text, "page": first.page, "context": context})
