import asyncio
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import pytest

from factbound.agent.scoring import format_reward
from factbound.core.errors import OutageError, ReplyError
from factbound.models.messages import Reply
from factbound.retrieval.library import LibraryCorpus
from factbound.runtime.configuration import changed
from factbound.runtime.run import Run
from factbound.training.environment import NoSources
from factbound.training.questions.question import placed
from factbound.training.questions.templates import Templates
from factbound.training.recipe import TreeRecipe
from factbound.training.trajectories import make_demonstrations, scripted, search_trees, taught
from factbound.training.tree import Expert, Tree
from tests.support.chat_server import ChatServer, Fail
from tests.support.lessons import answering, calling
from tests.support.small_corpus import SmallCorpus

LENS = "image_search_by_lens"


class Speaker:
    """Says what its script makes of the conversation so far."""

    def __init__(self, script):
        self.script, self.heard = script, []

    async def sees_pictures(self):
        return False

    async def complete(self, messages, **_):
        self.heard.append("\n".join(message.text for message in messages(10_000)[1:]))
        return Reply(text=self.script(self.heard[-1]))


@pytest.fixture
def bridge(work):
    """How many live on the island in the picture: the lens gives Kessa, and then a passage gives 310."""
    graph = work.folder.graph()
    made = placed(Templates(graph, work.folder).questions(work.recipe.questions), graph)
    return next(one for one in made if one.template == "bridge" and one.answers == ("310",))


@pytest.fixture
async def environment(work):
    async with work.environment(work.engine("test"), Run()) as (environment, _):
        yield environment


def served(work, server, role):
    return replace(work, settings=changed(work.settings, roles={role: {"name": "m", "base_url": server.url}}))


async def test_a_script_runs_real_tools_and_never_guesses(environment, bridge):
    (solution,) = await scripted(environment, bridge)
    trajectory = solution.trajectory
    assert [seen.tool for seen in trajectory.observations] == [LENS, "text_search"]
    assert "smoking volcano" in trajectory.observations[0].text and format_reward(trajectory) == 1
    answer, handle = trajectory.answer.split()
    assert f"{handle} {answer}" in trajectory.observations[1].text
    assert await scripted(replace(environment, corpus=NoSources()), bridge) == []


async def test_experts_solve_together_what_none_solves_alone(environment, bridge):
    def reader(heard):
        if "310" in heard:
            return answering("310")
        return calling("text_search", "Census Kessa") if "Kessa" in heard else "No idea."

    lens = Speaker(lambda heard: answering("Kessa") if "Kessa" in heard else calling(LENS))
    experts, recipe = (
        [Expert(LENS, lens), Expert("text_search", Speaker(reader))],
        TreeRecipe(nodes=7, solutions=1),
    )
    tree = Tree(environment, experts, bridge, recipe)
    (found,) = await tree.search()
    assert [seen.tool for seen in found.observations] == [LENS, "text_search"] and found.answer == "310"
    assert tree.model_calls == 6 == sum(len(expert.model.heard) for expert in experts)
    for expert in experts:
        alone = Tree(environment, [expert], bridge, recipe)
        assert await alone.search() == [] and alone.model_calls == 7


async def test_a_prefix_that_shows_the_evidence_is_tried_again_only_if_the_recipe_says(environment, bridge):
    async def calls(question, *, use_evidence):
        answers = iter(["1", "2", "310"])
        model = Speaker(
            lambda heard: answering(next(answers)) if "310" in heard else calling("text_search", "Census")
        )
        recipe = TreeRecipe(solutions=1, use_evidence=use_evidence)
        tree = Tree(environment, [Expert("text_search", model)], question, recipe)
        assert len(await tree.search()) == 1
        return tree.model_calls

    assert await calls(bridge, use_evidence=True) == 4
    without_hops = bridge.model_copy(update={"hops": ()})
    assert await calls(bridge, use_evidence=False) == await calls(without_hops, use_evidence=False) == 6


async def test_a_lucky_guess_is_no_solution(environment, bridge):
    guesser = Expert("text_search", Speaker(lambda _: answering("310")))
    assert await Tree(environment, [guesser], bridge, TreeRecipe(nodes=2)).search() == []


@pytest.mark.parametrize(
    ("tools", "answer", "kept"),
    [
        ([LENS, "text_search"], "310 [s1]", True),
        (["text_search"], "310 [s1]", False),
        ([LENS, "text_search"], "310", False),
        ([LENS, "text_search"], "310 [s999]", False),
    ],
)
async def test_a_teacher_must_look_the_picture_up_and_cite(environment, bridge, tools, answer, kept):
    turns = [*(calling(tool, "Census Kessa") for tool in tools), answering(answer)]
    teacher = Speaker(lambda heard: turns[heard.count("<tool_response>")])
    assert bool(await taught(environment, teacher, bridge)) is kept


async def test_a_call_is_made_once(work, monkeypatch):
    engine, calls, search = work.engine("test"), [], LibraryCorpus.search
    monkeypatch.setattr(LibraryCorpus, "search", lambda *given: calls.append(given) or search(*given))
    first, second = await asyncio.gather(engine.search("fishing net", 2), engine.search("fishing net", 2))
    assert first == second == await engine.search("fishing net", 2) and len(calls) == 1
    assert first[0].spans[0].headings[-1] == "seine"


async def test_the_reward(environment, bridge):
    turns = [answering("310"), answering("9"), "<answer>310</answer>", "9"]
    outcomes = await environment.play([(Speaker(lambda _, turn=turn: turn), bridge) for turn in turns])
    assert [outcome.reward for outcome in outcomes] == pytest.approx([1, 0.1, 0.9, 0])


async def test_an_outage_is_never_a_reward(work, environment, bridge):
    with pytest.raises(OutageError):
        down = replace(environment, corpus=SmallCorpus())
        await down.play([(Speaker(lambda _: calling("text_search", "outage")), bridge)])
    player = [(Speaker(lambda _: answering("three hundred and ten")), bridge)]
    with ChatServer([{"correct": True}, "Hm."]) as server:
        async with served(work, server, "judge").environment(NoSources(), Run()) as (judged, _):
            assert (await judged.play(player))[0].reward == pytest.approx(1)
            with pytest.raises(ReplyError):
                await judged.play(player)


def test_a_teacher_and_experts_can_be_endpoints_and_work_resumes(work, monkeypatch):
    questions = {one.text: one for one in work.questions("train") if one.tools == ["text_search"]}

    def script(request):
        assert "<tools>" in request.text
        if len(server.requests) > failing_after:
            return Fail(401)
        if not (question := questions.get(request.messages[1]["content"] if not request.pictures else "")):
            return answering("unknown")
        return (
            answering(f"{question.answers[0]} [s1]")
            if request.messages[2:]
            else calling("text_search", question.hops[0].query)
        )

    monkeypatch.setattr("factbound.training.trajectories.CHUNK", 2)
    with ChatServer(script) as server:
        failing_after, teacher = 8, served(work, server, "agent")
        with pytest.raises(Exception, match="key"):
            make_demonstrations(teacher)
        failing_after = 10_000
        assert make_demonstrations(teacher).solved == len(questions)
        calls = len(server.requests)
        assert make_demonstrations(teacher).solved == len(questions) and len(server.requests) == calls
        assert search_trees(work, {"text_search": f"scripted@{server.url}"}).solved == len(questions)
    assert {one.made_by for one in work.folder.solutions("demonstrations")} == {"teacher"}
    assert {one.made_by for one in work.folder.solutions("trajectories")} == {"tree"}


@pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
def test_ray_makes_the_same_demonstrations(work):
    isolated = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.call([*isolated, "true"]):
        pytest.skip("Ray is started only in a network namespace of its own")
    here = work.folder.solutions("demonstrations")
    shutil.rmtree(work.folder.journal("demonstrations"))
    (work.folder.path / "demonstrations.jsonl").unlink()
    command = ["factbound", "data", "demonstrations", "--data", work.data, "--library", work.library]
    beside_ray = [*isolated, sys.executable, "-m", "tests.support.local_ray"]
    subprocess.run(
        [*beside_ray, sys.executable, "-m", *command, "--ray", "{address}"], check=True, timeout=240
    )
    assert work.folder.solutions("demonstrations") == here
