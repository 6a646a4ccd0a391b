"""What an agent meets in training: its questions, and the searches that `ask` gives it."""

import pytest

from factbound.agent.evidence import EvidenceStore
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.trajectory import Trajectory
from factbound.core.settings import AgentSettings
from factbound.retrieval.opening import open_sources
from factbound.runtime.run import Run
from factbound.training.questions.question import placed, split
from factbound.training.questions.templates import Templates
from factbound.training.recipe import QuestionRecipe
from tests.support.drawings import bars, saved


async def shown(corpus, use, **settings):
    start = Trajectory(question="", dialect="tags", pictures=(saved(bars([90, 30])),))
    (seen,) = await Toolbox(settings=AgentSettings(**settings)).run([use], EvidenceStore(corpus), start)
    return seen.text


@pytest.mark.parametrize(
    "use",
    [
        ToolUse("text_search", ["population of Orlin"]),
        ToolUse("image_search_by_text_query", ["boats near a volcano"]),
        ToolUse("image_search_by_lens"),
    ],
    ids=lambda use: use.tool,
)
async def test_training_searches_as_ask_does(work, use):
    async with open_sources(work.settings, Run(), library=work.library) as served:
        assert await shown(work.engine("test"), use) == await shown(served, use)


async def test_a_table_is_cut_to_the_row_that_the_query_names(work):
    text = await shown(
        work.engine("test"), ToolUse("text_search", ["Census Population Orlin"]), passages=1, rows=1
    )
    assert text.startswith("1 of 6 rows:") and text.endswith("Island: [s1] Orlin | Population: [s2] 317")


def test_a_bridge_keeps_to_one_side_of_the_split(work):
    graph, recipe = work.folder.graph(), QuestionRecipe(templates=["bridge"])
    pages = {page.title: page.id for page in graph.of_kind("page")}
    test = {pages["Islands"], pages["The island of Orlin"], pages["The island of Melos"]}
    kept, both = split(placed(Templates(graph, work.folder, test).questions(recipe), graph), test)
    assert {(one.subject, one.answers[0]) for one in kept} == {
        ("Orlin", "317"),
        ("Melos", "338"),
    } and not both
