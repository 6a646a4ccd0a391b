"""Makes the questions: written from the hypergraph, filtered, and split by source."""

import asyncio

from pydantic import BaseModel

from factbound.checking import Checker
from factbound.models.chat import RoleModels
from factbound.runtime.concurrency import blocking, each
from factbound.runtime.events import Listener, ignore
from factbound.runtime.run import Run
from factbound.training.questions.filters import Filters
from factbound.training.questions.question import Question, QuestionSummary, held_out, placed, split
from factbound.training.questions.templates import Templates
from factbound.training.questions.writing import QuestionWriter, assignments
from factbound.training.workspace import Workspace


class _Dropped(BaseModel):
    dropped_as: str
    question: Question


async def make_questions_async(
    work: Workspace, *, templates: bool = False, listener: Listener = ignore
) -> QuestionSummary:
    """A model writes them, unless none is named or `templates` are asked for. Then it only filters."""
    folder, recipe = work.folder, work.recipe.questions
    graph = folder.graph()
    test_sources = held_out(graph, recipe.test_share, work.recipe.seed)
    with Run(folder.journal("questions"), work.settings.budget, listener) as run:
        async with RoleModels(work.settings, run) as models:
            made: list[Question | None]
            if writer := None if templates else models.get("writer"):
                write, wanted = QuestionWriter(folder, writer).write, list(assignments(graph, test_sources))
                made = await each(write, wanted, doing="Writing questions", listener=listener)
            else:
                made = await asyncio.to_thread(
                    lambda: list(Templates(graph, folder, test_sources).questions(recipe))
                )
            judge, answerer = models.get("judge"), models.get("agent")
            checker = Checker(work.settings.checking, judge)
            filters = Filters(folder, checker, recipe.without_picture, answerer, judge, listener)
            kept = await filters.apply(placed(filter(None, made), graph))
    kept, filters.dropped["in_both_splits"] = split(kept, test_sources)
    dropped = {name: len(questions) for name, questions in filters.dropped.items()}
    dropped |= {"not_written": made.count(None)} if writer else {}
    summary = QuestionSummary(
        made=len(made),
        made_by="model" if writer else "template",
        asked_without_tools=answerer is not None,
        dropped=dropped,
        train=sum(question.split == "train" for question in kept),
        test=sum(question.split == "test" for question in kept),
        test_sources=sorted(test_sources),
    )
    rejects = (
        _Dropped(dropped_as=name, question=one) for name, some in filters.dropped.items() for one in some
    )
    folder.write_rows("dropped", rejects)
    folder.write_rows("questions", kept)
    folder.write("questions-summary.json", summary)
    return summary


make_questions = blocking(make_questions_async)
