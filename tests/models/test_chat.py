"""Failures, caps and replay."""

import asyncio
import random
import threading
import time
from contextlib import asynccontextmanager

import pytest
from pydantic import BaseModel

from factbound.core.errors import BudgetSpentError, FactboundError, OutageError, ReplyError, UsageError
from factbound.core.settings import BudgetSettings, ModelSettings
from factbound.models import connection
from factbound.models.chat import ChatModel
from factbound.models.messages import Message
from factbound.runtime.run import Run
from tests.support.chat_server import DROP, ENDLESS, HANG, ChatServer, Fail, Say

KEY = "sk-test-0123456789"
GOOD = {"number": 4}
FAULTS = [
    500,
    503,
    Fail(429, headers={"Retry-After": "0"}),
    Fail(200, {"error": {"message": "Provider returned error", "code": 502}}),
    Fail(200, {"error": "Model unloaded."}),
    Fail(200, {"choices": []}),
    Fail(200, {"choices": [{"message": "four"}]}),
    Fail(200, b"<html>Wait</html>"),
    Fail(200, b'data: {"choices": [{"delta": {"content": "{"}}]}\n\n', {"Content-Type": "text/event-stream"}),
    Fail(400, "This model's maximum context length is 8192 tokens."),
    Fail(500, "Context size has been exceeded."),
    DROP,
    ENDLESS,
    Say(None),
    Say("<think>Let me see", finish="length"),
    Say('{"num', finish="length"),
    {"other": 4},
    "Four, I think.",
]


class Count(BaseModel):
    number: int


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)


@asynccontextmanager
async def served(script, run=None, streams=True, **settings):
    with ChatServer(script, streams=streams) as server:
        async with ChatModel(server.settings(**settings), run or Run()) as model:
            yield model, server.requests


async def count(model, text="Count.", stage="count"):
    return (await model.structured([Message("user", text)], Count, stage=stage, max_tokens=100)).number


async def count_many(model, many):
    return await asyncio.gather(*(count(model, f"Count {n}.") for n in range(many)), return_exceptions=True)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("streams", [True, False])
async def test_each_fault_is_asked_again(fault, streams):
    async with served([fault, GOOD], streams=streams) as (model, requests):
        assert (await count(model), len(requests)) == (4, 2)


async def test_a_fifth_of_requests_failing_is_survived():
    tries = {}

    def script(request):
        asked = request.last.partition("\n")[0]
        dice = tries.setdefault(asked, random.Random(asked))
        return dice.choice(FAULTS) if dice.random() < 0.2 else GOOD

    async with served(script) as (model, requests):
        assert await count_many(model, 100) == [4] * 100
        assert len(requests) > 110


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ([500], OutageError),
        ([503], OutageError),
        (["la la"], ReplyError),
        ([Say()], ReplyError),
        ([500, "la la"] * 50, FactboundError),
    ],
)
async def test_a_hopeless_model_is_given_up_within_30_calls(script, error):
    async with served(script) as (model, requests):
        assert all(isinstance(result, error) for result in await count_many(model, 50))
        assert len(requests) <= 30


@pytest.mark.parametrize(
    ("refusal", "error", "line"),
    [
        (Fail(401, f"Incorrect API key provided: {KEY}"), UsageError, "refused the key"),
        (Fail(400, [{"error": {"message": "API key not valid."}}]), UsageError, "refused the key"),
        (Fail(404, "model 'scripted' not found"), UsageError, "no model named scripted"),
        (Fail(404, b"Not Found"), UsageError, "no such model or endpoint"),
        (Fail(429, {"error": {"message": KEY, "code": "insufficient_quota"}}), OutageError, "no credit"),
        (Fail(429, headers={"Retry-After": "86400"}), OutageError, "wait of 86400 s"),
    ],
)
async def test_a_lasting_refusal_is_one_clear_line_at_once(refusal, error, line):
    async with served([refusal], api_key=KEY) as (model, requests):
        for _ in range(2):
            with pytest.raises(error, match=line) as raised:
                await count(model)
        assert len(requests) == 1
    assert KEY not in str(raised.value)


async def test_an_unreachable_server_is_named():
    with ChatServer([]) as server:
        pass
    async with ChatModel(server.settings(), Run()) as model:
        with pytest.raises(OutageError, match=f"{server.url} cannot be reached"):
            await count(model)


async def test_a_redirect_is_not_followed():
    with ChatServer([GOOD]) as second:
        async with served([Fail(307, headers={"Location": f"{second.url}/chat/completions"})]) as (model, _):
            with pytest.raises(OutageError, match="307"):
                await count(model)
    assert not second.requests


async def test_a_server_that_never_replies_is_given_up():
    async with served([HANG], timeout=0.3) as (model, _):
        with pytest.raises(OutageError, match=r"nothing came for 0\.3 s"):
            await count(model)


async def test_requests_may_queue_for_longer_than_the_timeout():
    one_at_a_time = threading.Lock()

    def script(_):
        with one_at_a_time:
            time.sleep(0.3)
        return GOOD

    async with served(script, timeout=1.5) as (model, requests):
        assert (await count_many(model, 8), len(requests)) == ([4] * 8, 8)


async def test_the_time_cap_cuts_a_call_in_flight():
    async with served([HANG], Run(budget=BudgetSettings(seconds=0.5))) as (model, _):
        with pytest.raises(BudgetSpentError, match="seconds"):
            await count(model)


@pytest.mark.parametrize("cap", [{"tokens": 3000}, {"cost": 0.003}])
async def test_caps_hold_under_concurrent_calls(cap):
    def script(request):
        return Say('{"number": 4}', completion_tokens=request.body["max_tokens"])

    run = Run(budget=BudgetSettings(**cap))
    async with served(script, run, prompt_price=1, completion_price=1) as (model, _):
        results = await count_many(model, 60)
    usage = run.usage()
    assert 2500 < usage.prompt_tokens + usage.completion_tokens <= 3000
    assert usage.cost == pytest.approx((usage.prompt_tokens + usage.completion_tokens) / 1e6)
    assert {type(result) for result in results} == {int, BudgetSpentError}


def test_a_cost_cap_without_prices_is_refused():
    with ChatServer([]) as server, pytest.raises(UsageError, match="prompt_price"):
        ChatModel(server.settings(), Run(budget=BudgetSettings(cost=1)))


async def test_a_replay_repeats_no_call_and_its_usage_adds_up(tmp_path):
    async def three_calls(script):
        with Run(tmp_path, BudgetSettings(tokens=5000)) as run:
            async with served(script, run, api_key=KEY) as (model, requests):
                seen = []
                try:
                    for stage in ("plan", "plan", "write"):
                        seen += [run.budget.tokens_left, await count(model, stage=stage)]
                except FactboundError:
                    pass
            return seen, len(requests), run.usage()

    first, _, _ = await three_calls([f"Your key is {KEY}", {"number": 1}, {"number": 2}, 500])
    second, calls, usage = await three_calls([{"number": 3}])
    assert (second[:4], second[1::2], calls) == (first, [1, 2, 3], 1)
    assert {name: stage.model_calls for name, stage in usage.stages.items()} == {"plan": 3, "write": 1}
    third, calls, again = await three_calls([500])
    assert (third, calls, again.stages) == (second, 0, usage.stages)
    assert KEY not in (tmp_path / "journal.jsonl").read_text()


async def test_the_environments_key_goes_to_no_other_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    async with served([GOOD]) as (model, requests):
        await count(model)
    assert KEY not in str(requests[0].headers)


@pytest.mark.parametrize(
    "typed", ["localhost:11434", "http://localhost:11434/v1/", " http://localhost:11434/v1/chat/completions"]
)
def test_an_address_is_taken_as_people_paste_it(typed):
    assert ModelSettings(base_url=typed).base_url == "http://localhost:11434/v1"


async def test_a_server_that_is_not_sent_the_usual_key_says_where_its_own_goes(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ChatServer([401]) as server, pytest.raises(UsageError, match="not sent to it: set its api_key"):
        async with ChatModel(server.settings(), Run()) as model:
            await model.complete([Message("user", "Hello")], stage="test", max_tokens=10)


def test_a_mistyped_folder_is_not_taken_for_a_hosted_model():
    with pytest.raises(UsageError, match="not a trained model's folder"):
        ChatModel(ModelSettings(name="./agnet", api_key=KEY), Run())
