"""Hosted models: where a name leads, who gets a key, and their limits, reasoning and prices."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.api.doctor import _served
from factbound.core.errors import OutageError, UsageError
from factbound.core.settings import ModelSettings
from factbound.evals.trial import Trial
from factbound.models import connection
from factbound.models.chat import ChatModel
from factbound.models.local.catalogue import GRAPHS, REVISIONS
from factbound.runtime.configuration import load_settings, with_model
from factbound.runtime.hosts import endpoint_of, ollama_url
from factbound.runtime.run import Run
from tests.models.test_servers import HELLO, Count, say, served
from tests.support import hosted
from tests.support.chat_server import ChatServer, Fail, Say

KEYS = {name: f"{name}-secret" for name in ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER")}
LONG = "The tide rises. " * 40


@pytest.fixture
def keys(monkeypatch):
    for name, key in KEYS.items():
        monkeypatch.setenv(f"{name}_API_KEY", key)


@pytest.mark.parametrize(
    ("name", "address", "host", "key"),
    [
        ("gpt-5-mini", None, "api.openai.com/v1", KEYS["OPENAI"]),
        ("claude-sonnet-5", None, "api.anthropic.com/v1", KEYS["ANTHROPIC"]),
        ("gemini-3-flash", None, "googleapis.com/v1beta/openai", KEYS["GEMINI"]),
        ("qwen/qwen3-32b", None, "openrouter.ai/api/v1", KEYS["OPENROUTER"]),
        ("any", "https://generativelanguage.googleapis.com", "googleapis.com/v1beta/openai", KEYS["GEMINI"]),
        ("claude-sonnet-5", "https://gateway.example/v1", "gateway.example/v1", KEYS["OPENAI"]),
        ("gpt-oss:20b", None, "127.0.0.1", ""),
        ("llama3.2", None, "127.0.0.1", ""),
    ],
)
def test_a_name_finds_its_host_and_only_that_hosts_key(keys, name, address, host, key):
    endpoint = endpoint_of(load_settings(model={"name": name, "base_url": address}).model)
    assert host in endpoint.base_url and endpoint.key == key


@given(st.text(min_size=1), st.sampled_from(["", "claude-", "gemini-", "gpt-", "a/"]))
def test_no_name_sends_openais_key_to_another_host(name, family):
    endpoint = endpoint_of(ModelSettings(name=family + name, api_key="sk-secret"))
    assert not endpoint.key or endpoint.base_url == "https://api.openai.com/v1"


@pytest.mark.parametrize(
    ("key", "address", "paired", "is_sent"),
    [
        ("sk-proj-abc", None, "", True),
        ("sk-proj-abc", "https://api.openai.com/v1", "", True),
        ("sk-proj-abc", "localhost:11434", "", False),
        ("sk-abcT3BlbkFJdef", "https://gateway.example", "", False),
        ("sk-svcacct-abc", "https://openrouter.ai/api/v1", "", False),
        ("sk-proj-abc", "http://api.openai.com/v1", "", False),
        ("sk-proj-abc", "https://gateway.example", "https://gateway.example/v1/", True),
        ("sk-proj-abc", None, "https://gateway.example", True),
        ("sk-proj-abc", "https://other.example", "https://gateway.example", False),
        ("sk-0123456789abcdef", "https://gateway.example", "", True),
        ("sk-ant-api03-abc", "https://api.anthropic.com/v1", "", True),
        ("sk-ant-api03-abc", None, "", False),
        ("sk-or-v1-abc", "https://openrouter.ai/api/v1", "", True),
        ("sk-or-v1-abc", "https://gateway.example", "", False),
    ],
)
def test_a_key_goes_to_its_issuer_or_the_server_it_was_paired_with(
    monkeypatch, key, address, paired, is_sent
):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("OPENAI_BASE_URL", paired)
    at_once = load_settings(model={"name": "gpt-5", "base_url": address})
    later = with_model(load_settings(), "gpt-5", address)
    assert endpoint_of(at_once.model_for("judge")).key == (key if is_sent else "")
    assert endpoint_of(later.model).key == (key if is_sent else "")


def test_a_key_that_is_given_beside_an_address_is_sent_there(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-proj-abc")
    (file := tmp_path / "own.toml").write_text(f'[model]\nbase_url = "gateway"\napi_key = "{key}"')
    for settings in (load_settings(file), load_settings(model={"base_url": "gateway", "api_key": key})):
        assert endpoint_of(settings.model).key == key


def test_no_other_endpoint_gets_openais_key(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-proj-abc")
    other = {"name": "other", "base_url": "http://127.0.0.1:1"}
    settings = load_settings(model={"name": "gpt-5"}, roles={"vision": other}, visuals={"images": other})
    trials = [
        Trial(out=tmp_path, settings=settings, judge="other", judge_url="127.0.0.1:1"),
        Trial(out=tmp_path, settings=load_settings(model=other), judge="other"),
    ]
    models = [settings.model_for("vision"), settings.visuals.images, *map(Trial.judge_settings, trials)]
    assert [endpoint_of(model).key for model in models] == [""] * 4


async def test_a_server_that_wants_the_withheld_key_says_how_to_give_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-proj-abc")
    with (
        ChatServer([401]) as server,
        pytest.raises(UsageError, match=f"not sent.*OPENAI_BASE_URL={server.url}"),
    ):
        async with ChatModel(
            load_settings(model={"name": "m", "base_url": server.url}).model, Run()
        ) as model:
            await say(model)
    assert "sk-proj" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("", "localhost:11434"),
        ("0.0.0.0", "localhost:11434"),
        ("0.0.0.0:9", "localhost:9"),
        ("box", "box:11434"),
    ],
)
def test_ollamas_address(monkeypatch, given, url):
    monkeypatch.setenv("OLLAMA_HOST", given)
    assert ollama_url() == f"http://{url}/v1"


async def test_a_name_alone_reaches_a_running_ollama_and_doctor_lists_its_models(keys, monkeypatch):
    with pytest.raises(OutageError, match="sought on Ollama"):
        async with ChatModel(ModelSettings(name="llama3.2"), Run()) as model:
            await say(model)
    with ChatServer(["Hi."], pages={"/v1/models": {"data": [{"id": "llama3.2"}]}}) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.host)
        async with ChatModel(load_settings(model={"name": "llama3.2"}).model, Run()) as model:
            assert await say(model) == "Hi."
        assert await _served(ollama_url(), "") == ("ok", "for --model: llama3.2")
    assert "secret" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    "typed",
    [
        "shop.openai.azure.com",
        "https://shop.openai.azure.com/",
        "https://shop.openai.azure.com/openai/v1/",
        "https://shop.openai.azure.com/openai/deployments/mini/chat/completions?api-version=2025-01-01-preview",
    ],
)
def test_azures_addresses(typed):
    assert ModelSettings(base_url=typed).base_url == "https://shop.openai.azure.com/openai/v1"


async def test_a_rate_limit_is_waited_out_learned_and_shown(monkeypatch):
    monkeypatch.setattr(connection, "MINUTE", 0.25)
    monkeypatch.setattr(connection, "NOTICED_WAIT", 0)
    window, events = hosted.Window(5, 0.25), []
    async with served(hosted.gemini_free_tier(lambda _: "Hi.", window), run=Run(listener=events.append)) as (
        m,
        _,
    ):
        assert await asyncio.gather(*(say(m) for _ in range(40))) == ["Hi."] * 40
    assert window.refused < 20 and (not window.refused or "5 requests a minute" in events[0].message)


async def test_many_rate_limits_in_a_row_are_not_hopeless(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0)
    async with served([*[429] * 30, "Hi."]) as (model, _):
        assert await say(model) == "Hi."


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (hosted.quota_error("GenerateRequestsPerDayPerProjectPerModel-FreeTier", 20, 31), "today's quota"),
        (hosted.quota_error("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", 5, 700), "wait of 700 s"),
    ],
)
async def test_a_limit_that_cannot_be_waited_out_is_named(reply, cause):
    async with served([reply]) as (model, requests):
        with pytest.raises(OutageError, match=cause):
            await say(model)
    assert len(requests) == 1


async def test_a_reply_cut_by_unseen_thinking_is_asked_for_again_also_on_resume(tmp_path):
    for expected in (2, 0):
        with Run(tmp_path) as run:
            async with served(hosted.thinking_unseen(lambda _: LONG, lambda _: 120), run=run) as (
                model,
                requests,
            ):
                assert await say(model) == LONG.strip()
        assert len(requests) == expected


async def test_a_long_reply_gets_more_room_and_one_that_stays_cut_is_reported():
    events, cut = [], Say(LONG, finish="length")
    async with served([cut, "Whole.", cut], run=Run(listener=events.append), context_tokens=64_000) as (
        m,
        asked,
    ):
        assert await say(m) == "Whole." and not events
        assert (await m.complete(HELLO, stage="any", max_tokens=200)).cut_off
    assert [request.body["max_tokens"] for request in asked] == [200, 400] * 2
    assert "cut off" in events[0].message


async def test_effort_follows_the_job_and_the_levels_that_the_model_takes():
    async with served(hosted.openai_reasoning(lambda _: "Hi."), name="gpt-5-mini") as (model, requests):
        for tokens in (25, 2000, 25):
            await model.complete(HELLO, stage="any", max_tokens=tokens)
    assert [request.body["reasoning_effort"] for request in requests] == ["none", "minimal", "low", "minimal"]


async def test_a_model_that_takes_no_effort_is_sent_none():
    def script(request):
        unknown = Fail(400, "Unrecognized request argument supplied: reasoning_effort")
        return unknown if "reasoning_effort" in request.body else "Hi."

    async with served(script, name="gpt-4o") as (model, _):
        assert await say(model) == "Hi."


@pytest.mark.parametrize(
    ("name", "given", "context"),
    [("gpt-oss:120b-cloud", None, 131072), ("unloaded", None, 4096), ("unloaded", 32_000, 32_000)],
)
async def test_a_guess_at_ollamas_context_never_beats_what_is_known(name, given, context):
    async with served(["Hi."], hosted.OLLAMA_CLOUD, name=name, context_tokens=given) as (model, _):
        assert await model.context_tokens() == context


@pytest.mark.parametrize(
    ("prices", "cost"), [({}, 1.15), ({"cached_price": 100, "cache_write_price": 2000}, 1.33)]
)
async def test_cost_counts_the_cache(prices, cost):
    cache = {"prompt_tokens_details": {"cached_tokens": 300, "cache_write_tokens": 600}}
    run, reply = Run(), Say("Hi.", prompt_tokens=1000, usage=cache)
    async with served([reply], run=run, prompt_price=1000, completion_price=0, **prices) as (model, _):
        await say(model)
    assert run.usage().cost == pytest.approx(cost)


async def test_a_schema_that_is_refused_without_a_cause_goes_into_the_prompt():
    bare = [{"error": {"code": 400, "message": "Request contains an invalid argument."}}]
    async with served(lambda r: Fail(400, bare) if r.schema else {"number": 3}) as (model, requests):
        assert (await model.structured(HELLO, Count, stage="any", max_tokens=50)).number == 3
    assert "number" in requests[-1].last


def test_every_shipped_graph_has_its_weights_pinned():
    names = {graph.name.rsplit(".", 2)[0].replace("--", "/") for graph in GRAPHS.glob("*.onnx")}
    assert names and names <= REVISIONS.keys()
