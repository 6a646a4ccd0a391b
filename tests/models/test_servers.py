"""The differences between servers, and prompts that must shrink."""

import base64
import io
import json
from contextlib import asynccontextmanager

import pytest
from PIL import Image
from pydantic import BaseModel

from factbound.core.errors import ContextOverflowError
from factbound.models.chat import ChatModel, TextOnlyError
from factbound.models.messages import Message
from factbound.models.prompts import clip
from factbound.models.transport import Refusal
from factbound.models.wire import Received
from factbound.runtime.run import Run
from tests.support.chat_server import ChatServer, Fail, Say
from tests.support.small_corpus import png

HELLO = [Message("system", "Be brief."), Message("user", "Hello.")]
BOOK = "The planets formed from one disc of gas and dust. " * 20_000


class Count(BaseModel):
    number: int


@asynccontextmanager
async def served(script, pages=None, run=None, **settings):
    with ChatServer(script, pages=pages) as server:
        async with ChatModel(server.settings(**settings), run or Run()) as model:
            yield model, server.requests


async def say(model, messages=HELLO):
    return (await model.complete(messages, stage="any", max_tokens=200)).text


def book(tokens):
    return [Message("user", clip(BOOK, tokens))]


def listed(**fields):
    return {"/v1/models": {"data": [{"id": "other", "max_model_len": 999}, {"id": "scripted", **fields}]}}


OLLAMA = {
    "/api/ps": {"models": [{"name": "scripted:latest", "context_length": 32768}]},
    "/api/show": {"capabilities": ["completion"]},
}
LLAMA_CPP = {"/props": {"default_generation_settings": {"n_ctx": 2048}, "modalities": {"vision": True}}}


@pytest.mark.parametrize(
    ("pages", "context", "sees", "extra"),
    [
        ({}, 8192, True, None),
        (listed(owned_by="vllm", max_model_len=40960), 40960, True, "chat_template_kwargs"),
        (listed(context_length=64000, architecture={"input_modalities": ["text"]}), 64000, False, None),
        (LLAMA_CPP, 2048, True, "chat_template_kwargs"),
        (OLLAMA, 32768, False, "reasoning_effort"),
        ({"/api/ps": {"models": []}}, 4096, True, "reasoning_effort"),
        ({"/api/v0/models/scripted": {"type": "llm", "loaded_context_length": 5000}}, 5000, False, None),
    ],
)
async def test_a_server_is_asked_about_itself_without_a_chat_call(pages, context, sees, extra):
    async with served(["Hi"], pages) as (model, requests):
        assert (await model.context_tokens(), await model.sees_pictures(), requests) == (context, sees, [])
        await say(model)
    plain = {"model", "messages", "max_tokens", "stream", "stream_options", "return_progress"}
    assert set(requests[0].body) - plain == {extra} - {None}


@pytest.mark.parametrize(
    ("parameter", "complaint"),
    [
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("temperature", "Unsupported value: 'temperature' does not support 0.2 with this model."),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
        ("stream", "Your organization must be verified to stream this model."),
        ("response_format", "This response_format type is unavailable now"),
    ],
)
async def test_a_refused_parameter_is_dropped_once_and_for_all(parameter, complaint):
    def script(request):
        return Fail(400, complaint) if parameter in request.body else {"number": 4}

    async with served(script, temperature=0.2) as (model, requests):
        for _ in range(2):
            assert (await model.structured(HELLO, Count, stage="any", max_tokens=50)).number == 4
    assert len(requests) == 3
    assert 50 in (requests[-1].body.get("max_tokens"), requests[-1].body.get("max_completion_tokens"))
    assert ('{"number": integer}' in requests[-1].last) == (parameter == "response_format")


async def test_a_server_that_ignores_the_schema_is_told_it_from_then_on():
    async with served(lambda r: {"number": 4} if '"number"' in r.last else "Four.") as (model, requests):
        for _ in range(2):
            assert (await model.structured(HELLO, Count, stage="any", max_tokens=50)).number == 4
    assert len(requests) == 3


async def test_a_template_without_a_system_role_gets_one_turn():
    async with served(lambda r: Fail(400, "System role not supported") if r.messages[1:] else r.last) as (
        model,
        _,
    ):
        assert await say(model) == "Be brief.\n\nHello."


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_reasoning_that_uses_up_the_limit_gets_more_room(field):
    def script(request):
        if request.body["max_tokens"] < 3000:
            return Say(finish="length", fields={field: "Hmm"})
        return Say("Hi", fields={field: "Hmm"})

    async with served(script) as (model, requests):
        reply = await model.complete(HELLO, stage="any", max_tokens=200)
    assert (reply.text, reply.thought, len(requests)) == ("Hi", "Hmm", 2)


OVERFLOWS = [
    {
        "error": {
            "message": "This model's maximum context length is 4000 tokens. However, you requested 9000."
        }
    },
    {
        "object": "error",
        "message": "The input (9000 tokens) is longer than the model's context length (4000 tokens).",
    },
    {"error": {"type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 4000}},
    {"error": "Context overflows. The model is loaded with context length of only 4000 tokens."},
    {"error": {"message": "prompt is too long: 9000 tokens > 4000 maximum"}},
    [
        {
            "error": {
                "message": "The input token count (9000) exceeds the maximum number of tokens allowed (4000)."
            }
        }
    ],
]


@pytest.mark.parametrize("body", OVERFLOWS)
def test_each_servers_overflow_is_understood(body):
    refusal = Refusal(400, json.dumps(body))
    assert (refusal.cause(), refusal.stated_context) == ("overflow", 4000)


@pytest.mark.parametrize(
    "too_long",
    [
        Fail(400, OVERFLOWS[0]),
        Fail(200, OVERFLOWS[3]),
        Fail(400, {"error": {"code": "context_length_exceeded"}}),
        Fail(413),
        Say("An answer to the tail alone", prompt_tokens=4000),
    ],
)
async def test_a_prompt_shrinks_to_fit_and_a_replay_follows(too_long, tmp_path):
    for calls in (range(3, 7), [0]):
        with Run(tmp_path) as run:
            async with served(lambda r: too_long if r.tokens > 4000 else "Fits", run=run) as (
                model,
                requests,
            ):
                assert [await say(model, book) for _ in range(2)] == ["Fits", "Fits"]
                assert 2500 < await model.context_tokens() < 4700
        assert len(requests) in calls


async def test_a_slight_truncation_is_noticed_at_a_round_number():
    async with served(lambda r: Say(str(r.tokens), prompt_tokens=min(r.tokens, 6144))) as (model, _):
        await say(model, book(1000))
        assert int(await say(model, book)) < 6144


async def test_fixed_messages_that_cannot_fit_fail_clearly():
    async with served([Fail(400, OVERFLOWS[0])]) as (model, requests):
        for tokens in (5000, 50_000):
            with pytest.raises(ContextOverflowError, match="4,000 tokens"):
                await say(model, book(tokens))
    assert len(requests) == 1


async def test_pictures_are_scaled_down():
    async with served(["Red"]) as (model, requests):
        await say(model, [Message("user", "What is it?", (png("red", (2400, 1200)),))])
    sent = Image.open(io.BytesIO(base64.b64decode(requests[0].pictures[0].partition(",")[2])))
    assert sent.size == (1414, 707)


async def test_a_text_only_model_is_never_taken_to_have_seen_a_picture():
    async with served([Fail(400, "scripted is not a multimodal model")]) as (model, requests):
        for _ in range(2):
            with pytest.raises(TextOnlyError):
                await say(model, [Message("user", "What is it?", (png("red"),))])
        assert (await model.sees_pictures(), len(requests)) == (False, 1)


def test_streamed_tool_calls_are_put_together():
    received = Received()
    for call in [
        {"index": 0, "id": "a", "function": {"name": "read", "arguments": ""}},
        {"index": 1, "id": "b", "function": {"name": "text_search", "arguments": {"query_list": []}}},
        {"index": 0, "function": {"arguments": "{"}},
        {"index": 0, "function": {"arguments": "}"}},
    ]:
        received.add({"choices": [{"delta": {"tool_calls": [call]}}]})
    calls = [(call.id, call.name, call.arguments) for call in received.reply().tool_calls]
    assert calls == [("a", "read", "{}"), ("b", "text_search", '{"query_list": []}')]


async def test_a_tokenizer_that_counts_more_than_we_do_still_leaves_room_to_reply():
    def script(request):
        counted = int(request.tokens * 1.25)
        if (room := 2048 - counted) < 400:
            return Say('{"num', finish="length", prompt_tokens=counted, completion_tokens=room)
        return {"number": 4}

    async with served(script, LLAMA_CPP) as (model, requests):
        assert (await model.structured(book, Count, stage="any", max_tokens=400)).number == 4
    assert len(requests) == 2


async def test_a_passing_failure_does_not_make_a_model_text_only():
    async with served([Fail(503, "llama3.2-vision is loading"), "Red"]) as (model, _):
        assert await say(model, [Message("user", "What is it?", (png("red"),))]) == "Red"
