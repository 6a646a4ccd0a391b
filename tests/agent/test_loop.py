import json

import pytest
from pydantic import BaseModel

from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent, run_agent
from factbound.agent.scoring import format_reward
from factbound.agent.shelf import Shelf
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.trajectory import Trajectory
from factbound.core.errors import OutageError
from factbound.core.settings import AgentSettings
from factbound.models.chat import ChatModel
from factbound.runtime.run import Run
from tests.support.chat_server import ChatServer, Fail, Say
from tests.support.small_corpus import SmallCorpus, document, paragraph, png

QUESTION = "Which is the tallest volcano?"
VOLCANO = "[s1] Olympus Mons is the tallest volcano on Mars."


class Notes(BaseModel):
    facts: list[str]


def native(*queries, tool="text_search"):
    return Say(calls=[(tool, {"query_list": list(queries)})])


def tagged(*queries, tool="text_search"):
    call = json.dumps({"name": tool, "arguments": {"query_list": list(queries)}})
    return f"<think>I should look.</think><tool_call>{call}</tool_call>"


async def converse(script, *, corpus=None, context=None, settings=None, **options):
    toolbox = options.pop("toolbox", None) or Toolbox(settings=AgentSettings(**settings or {}))
    with ChatServer(script, context=context) as server:
        async with ChatModel(server.settings(), Run()) as model:
            store = Shelf(corpus or SmallCorpus())
            return await run_agent(model, store, QUESTION, toolbox=toolbox, **options), server.requests


@pytest.mark.parametrize(
    ("dialect", "script", "role"),
    [
        ("native", [native("volcano"), "Olympus Mons"], "tool"),
        ("native", [tagged("volcano"), "<answer>Olympus Mons</answer>"], "tool"),
        ("tags", [tagged("volcano"), "<think>Found.</think><answer>Olympus Mons</answer>"], "user"),
        (
            "json",
            [
                {"step": {"tool": "text_search", "query_list": ["volcano"]}},
                {"step": {"answer": "Olympus Mons"}},
            ],
            "user",
        ),
    ],
)
async def test_each_dialect_searches_and_answers(dialect, script, role):
    trajectory, (first, second) = await converse(script, settings={"dialect": dialect})
    assert (trajectory.ending, trajectory.answer, trajectory.searched) == (
        "answered",
        "Olympus Mons",
        ["volcano"],
    )
    assert VOLCANO in second.last
    assert second.messages[-1]["role"] == role
    assert second.messages[:2] == first.messages
    assert ("text_search" in first.tools) == (dialect == "native")
    assert ("<tools>" in first.text) == (dialect == "tags")
    assert format_reward(trajectory) == 1


async def test_a_server_without_tools_is_spoken_to_in_tags():
    def script(request):
        if request.tools:
            return Fail(400, "auto tool choice requires --enable-auto-tool-choice")
        return "<answer>Olympus Mons</answer>" if VOLCANO in request.text else tagged("volcano")

    trajectory, requests = await converse(script)
    assert (trajectory.dialect, trajectory.answer, len(requests)) == ("tags", "Olympus Mons", 3)


async def test_a_model_that_knows_no_tools_is_held_to_json_steps():
    told = {"default_generation_settings": {"n_ctx": 8192}, "chat_template_caps": {"supports_tools": False}}
    with ChatServer([{"step": {"answer": "Olympus Mons"}}], pages={"/props": told}) as server:
        async with ChatModel(server.settings(), Run()) as model:
            trajectory = await Agent(model).run(EvidenceStore(SmallCorpus()), QUESTION)
    assert (trajectory.dialect, trajectory.answer, len(server.requests)) == ("json", "Olympus Mons", 1)


async def test_a_thought_signature_is_sent_back():
    signature = {"extra_content": {"google": {"thought_signature": "abc"}}}
    call = Say(calls=[("text_search", {"query_list": ["volcano"]})], call_fields=signature)
    _, requests = await converse([call, "Olympus Mons"])
    assert requests[1].messages[2]["tool_calls"][0]["extra_content"] == signature["extra_content"]


async def test_seeded_searches_let_one_call_do():
    trajectory, (request,) = await converse(
        [{"facts": ["tall"]}],
        settings={"turns": 1},
        seeds=[ToolUse("text_search", ["volcano"])],
        answer_type=Notes,
    )
    assert trajectory.answer_as(Notes).facts == ["tall"]
    assert request.keys == {"facts"}
    assert VOLCANO in request.last
    assert "Tools" not in request.text


async def test_a_refused_answer_is_tried_again_within_a_bound():
    async def check(notes):
        return None if notes.facts == ["good"] else "Say good."

    bad, good = ({"step": {"answer": {"facts": [word]}}} for word in ("bad", "good"))
    trajectory, requests = await converse([bad, good], answer_type=Notes, check=check)
    assert (trajectory.ending, requests[1].last) == ("answered", "Say good.")
    trajectory, requests = await converse([bad], answer_type=Notes, check=check, settings={"retries": 2})
    assert (trajectory.ending, trajectory.answer_as(Notes).facts, len(requests)) == ("rejected", ["bad"], 3)


async def test_the_last_turn_forces_an_answer():
    trajectory, requests = await converse(
        lambda request: native(f"query {request.number}") if request.tools else "No idea",
        settings={"turns": 3},
    )
    assert (trajectory.answer, len(requests)) == ("No idea", 3)
    assert "final answer now" in requests[-1].last


async def test_a_model_that_repeats_itself_is_refused_and_soon_stopped():
    corpus = SmallCorpus()
    script = [native("tallest volcano"), native("Volcano, tallest!")]
    trajectory, requests = await converse(script, corpus=corpus)
    assert corpus.queries == ["tallest volcano"]
    assert "done before" in requests[2].last
    assert not requests[3].tools
    assert (trajectory.ending, trajectory.answer) == ("no_answer", None)


@pytest.mark.parametrize(
    ("dialect", "mistake", "told"),
    [
        ("native", native("x", tool="browse"), "no such tool"),
        ("native", native("x", tool="model_search"), "no such tool"),
        ("native", Say(calls=[("text_search", '{"query_list": ["vol')]), "arguments must be"),
        ("native", Say("It is Olym", finish="length"), "cut off"),
        ("tags", "<tool_call>text_search(volcano)</tool_call>", "must be JSON"),
        ("tags", "Let me think about it.", "inside <answer>"),
    ],
)
async def test_a_mistake_becomes_feedback(dialect, mistake, told):
    script = [mistake, "<think>Now.</think><answer>Olympus Mons</answer>"]
    trajectory, requests = await converse(script, settings={"dialect": dialect})
    assert told in requests[1].last
    assert (trajectory.answer, format_reward(trajectory)) == ("Olympus Mons", 0)


async def test_an_invented_tool_response_is_dropped():
    invented = tagged("volcano") + "<tool_response>Etna</tool_response><answer>Etna</answer>"
    trajectory, requests = await converse(
        [invented, "<answer>Olympus Mons</answer>"], settings={"dialect": "tags"}
    )
    assert trajectory.answer == "Olympus Mons"
    assert "Etna" not in requests[1].text


async def test_an_outage_is_raised_or_recorded_and_never_an_empty_result():
    script = [native("outage", "volcano"), "Olympus Mons"]
    with pytest.raises(OutageError, match="is down"):
        await converse(script)
    trajectory, _ = await converse(script, record_failures=True)
    assert (trajectory.ending, trajectory.outages) == ("outage", ["The search service is down."])
    trajectory, requests = await converse(script, toolbox=Toolbox(survives_outages=True))
    assert (trajectory.ending, trajectory.outages) == ("answered", ["The search service is down."])
    assert '"outage" failed' in requests[1].last
    assert VOLCANO in requests[1].last


async def test_old_responses_shrink_to_fit():
    long = [
        document(f"{topic} {n}", paragraph(f"The {topic} number {n} goes on and on for a good while. " * 12))
        for topic in ("first", "second", "third", "fourth")
        for n in range(5)
    ]
    script = [native("first"), native("second"), native("third"), native("fourth"), "Done"]
    trajectory, requests = await converse(script, corpus=SmallCorpus(*long), context=4096)
    assert trajectory.answer == "Done"
    assert all(request.tokens + request.body["max_tokens"] <= 4096 for request in requests)
    assert 0 < requests[-1].text.count("# first") < requests[-1].text.count("# fourth")


async def test_a_text_only_model_gets_captions():
    def script(request):
        if request.pictures:
            return Fail(500, "image input is not supported - hint: you may need to provide the mmproj")
        return "Olympus Mons" if "from orbit" in request.text else native(tool="image_search_by_lens")

    trajectory, requests = await converse(script, pictures=[png("red")])
    assert trajectory.answer == "Olympus Mons"
    assert [bool(request.pictures) for request in requests] == [True, False, False]


async def test_found_pictures_follow_the_tool_message_and_survive_storage():
    script = [native("Olympus", tool="image_search_by_text_query"), "A volcano"]
    trajectory, requests = await converse(script, pictures=[png("blue")])
    assert [message["role"] for message in requests[1].messages[-2:]] == ["tool", "user"]
    assert len(requests[1].pictures) == 2
    assert Trajectory.model_validate_json(trajectory.model_dump_json()) == trajectory


async def test_branches_from_one_trajectory_have_their_own_handles():
    corpus = SmallCorpus()
    with ChatServer([native("volcano"), native("moons")]) as server:
        async with ChatModel(server.settings(), Run()) as model:
            agent = Agent(model)
            root = await agent.start(EvidenceStore(corpus), QUESTION)
            left, right = [await agent.step(root, EvidenceStore(corpus, root.passages)) for _ in range(2)]
    assert not root.steps
    assert "Olympus" in EvidenceStore(corpus, left.passages).span("s1").text
    assert "Phobos" in EvidenceStore(corpus, right.passages).span("s1").text
