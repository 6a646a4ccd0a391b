"""`ask` with no model: the best passages and pictures for a question."""

from collections.abc import Sequence

from factbound.agent.answers import Answer, Excerpt
from factbound.agent.evidence import EvidenceStore
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.tools import LENS
from factbound.agent.trajectory import Trajectory
from factbound.core.report import Status
from factbound.core.settings import AgentSettings
from factbound.retrieval.corpus import Corpus, Passage, PictureHit
from factbound.retrieval.relevance import ANSWERS, BEARS_ON

NO_MODEL = "No model is named, so these are the best passages and pictures, not an answer."
NO_ANSWER = "The sources don't answer this question."


async def answer_without_model(
    question: str, pictures: Sequence[bytes], corpus: Corpus, toolbox: Toolbox
) -> Answer:
    store = EvidenceStore(corpus)
    trajectory = Trajectory(question=question, pictures=tuple(pictures), dialect="native")
    searches = [*first_searches(question, pictures), ToolUse("image_search_by_text_query", [question])]
    trajectory = await toolbox.seed(searches, store, trajectory)
    answer = search_results(trajectory, store, toolbox.settings)
    if _matched(trajectory) or any(passage.score >= ANSWERS for passage in store.passages):
        return answer.model_copy(update={"status": Status.COMPLETE, "notes": [NO_MODEL]})
    return answer.model_copy(update={"notes": [NO_ANSWER, *([NO_MODEL] if answer.passages else [])]})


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
