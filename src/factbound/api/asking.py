"""A short answer to a question and its pictures."""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from factbound.agent.answering import STAGE, Answerer
from factbound.agent.answers import Answer
from factbound.agent.evidence import EvidenceStore
from factbound.agent.extractive import answer_without_model
from factbound.agent.queries import computed_answer
from factbound.agent.toolbox import TRAINED_TOOLS, Toolbox
from factbound.agent.tools import TOOLS, for_model
from factbound.api.requests import clean_question
from factbound.checking import Checker
from factbound.core.documents import grid_of
from factbound.core.errors import UnreadableError, UsageError
from factbound.core.report import Status
from factbound.core.settings import Settings
from factbound.models.chat import RoleModels
from factbound.reading.files import read_within
from factbound.retrieval.library import Library
from factbound.retrieval.opening import Paths, Place, existing_paths, open_sources
from factbound.runtime.concurrency import blocking
from factbound.runtime.configuration import with_model
from factbound.runtime.events import Listener, ignore
from factbound.runtime.extensions import Extensions, extensible
from factbound.runtime.heartbeat import with_heartbeat
from factbound.runtime.run import Run
from factbound.training.policy.card import open_trained, served_only

MOST_PICTURES = 16
PICTURE_PIXELS = 4_000_000


@extensible
@with_heartbeat("Looking for the answer")
async def ask_async(
    question: str,
    *,
    images: Paths | bytes | Iterable[bytes] = (),
    docs: Paths = (),
    library: Place | Library | None = None,
    web: bool = False,
    run: Place | None = None,
    stored_only: bool = False,
    model: str | None = None,
    base_url: str | None = None,
    settings: Settings | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> Answer:
    """Answers in a few checked sentences or, with no model, gives the best passages and pictures.

    `images` are files or their bytes. `run` is a finished run, whose stored sources are searched and,
    unless others are named or `stored_only`, its own folders. With no source at all, the source is the web.
    """
    question = clean_question(question, keep_lines=True)
    settings = with_model(settings, model, base_url)
    given = [images] if isinstance(images, str | bytes | os.PathLike) else list(images)
    if len(given) > MOST_PICTURES:
        raise UsageError(f"A question takes at most {MOST_PICTURES} pictures.")
    pictures = [await asyncio.to_thread(_picture, image) for image in given]
    work = Run(None, settings.budget, listener)
    places: dict[str, Any] = {"docs": docs, "library": library}
    said: list[str] = []
    if run is not None:
        from factbound.api.follow_up import follow_up_sources

        folder = Path(run).expanduser()
        places, said = await follow_up_sources(folder, docs, library, web, stored_only, settings, work)
    sources = open_sources(settings, work, web=web, question=question, **places)
    trained, card = await open_trained(settings, work) or (None, None)
    async with RoleModels(served_only(settings), work) as models:
        served = None if trained else models.get("agent")
        if served:
            await served.context_tokens()  # an unreachable server is named before any indexing
        agent = trained or served
        # These settings are for a served model that was trained on the tools of MM-DeepResearch.
        keeps_to_protocol = settings.agent.brief or settings.agent.dialect == "tags"
        vision = models.get("vision") if served and not keeps_to_protocol else None
        toolbox = Toolbox(
            names=TRAINED_TOOLS if keeps_to_protocol else tuple(TOOLS),
            vision=vision if vision and await vision.sees_pictures() else None,
            settings=settings.agent,
            # Asking the same model again would tell it nothing.
            expert=models.get("expert") if "expert" in settings.roles else None,
            summariser=models.get("researcher") or agent if settings.agent.summarise and agent else None,
            listener=listener,
            stage=STAGE,
        )
        if card:
            toolbox = replace(toolbox, names=card.tools, settings=card.agent, summariser=None)
        async with sources as corpus:
            with work.stage(STAGE):
                if computed := None if pictures else await computed_answer(question, corpus):
                    answer = computed
                elif agent:
                    checker = Checker(settings.checking, models.get("judge"))
                    answerer = Answerer(question, pictures, EvidenceStore(corpus), checker)
                    answer = await answerer.answer(agent, toolbox, card.instructions if card else None)
                else:
                    answer = await answer_without_model(question, pictures, corpus, toolbox)
            for passage in answer.passages:
                document = await corpus.document(passage.source)
                passage.table = grid_of(list(map(document.span, passage.spans)), document)
    answer.notes = [*answer.notes, *said]
    if outages := sorted(set(corpus.outages.values())):
        notes = [*answer.notes, *(f"A search failed: {outage}" for outage in outages)]
        answer = answer.model_copy(update={"status": Status.PARTIAL, "notes": notes})
    return answer.model_copy(update={"model": agent.name if agent else None, "usage": work.usage()})


def _picture(image: Place | bytes) -> bytes:
    try:
        if isinstance(image, bytes):
            return for_model(image, PICTURE_PIXELS)
        path = existing_paths(image)[0].resolve()
        return for_model(read_within(path, path.parent), PICTURE_PIXELS)
    except UnreadableError as error:
        name = "a picture" if isinstance(image, bytes) else Path(image).name
        raise UsageError(f"Cannot read {name}: {error}.") from error


ask = blocking(ask_async)
