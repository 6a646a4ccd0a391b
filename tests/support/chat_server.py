"""A scripted OpenAI-compatible chat server on loopback.

    with ChatServer(lambda request: {"answer": request.last}) as server:
        async with ChatModel(server.settings(), Run()) as model: ...

The script is a function from a `Request` to a reply, or a list of replies of which the last repeats.
A reply is text, a dict or pydantic model (sent as JSON text), an HTTP status, `Say`, `Fail`, `HANG`,
`DROP` or `ENDLESS`. Token counts are four characters a token.
"""

import json
import threading
from dataclasses import dataclass, field

from pydantic import BaseModel

from factbound.core.settings import ModelSettings
from tests.support.loopback import LoopbackServer, QuietHandler

HANG, DROP, ENDLESS = object(), object(), object()


@dataclass
class Say:
    content: str | None = None
    calls: list = field(default_factory=list)  # of (name, arguments)
    finish: str = "stop"
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    fields: dict = field(default_factory=dict)  # more of the message, such as `reasoning`
    call_fields: dict = field(default_factory=dict)
    usage: dict = field(default_factory=dict)  # more of it
    pause: float = 0  # seconds between the pieces of a stream


@dataclass
class Fail:
    """Any status and body. Text is wrapped as an error message; bytes, lists and dicts go as they are."""

    status: int
    body: object = "It failed."
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    body: dict
    headers: dict
    number: int  # from 0
    path: str = ""

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        return "\n\n".join(map(_text_of, self.messages))

    @property
    def last(self):
        return _text_of(self.messages[-1])

    @property
    def pictures(self):
        parts = [part for m in self.messages if isinstance(m["content"], list) for part in m["content"]]
        return [part["image_url"]["url"] for part in parts if "image_url" in part]

    @property
    def schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")

    @property
    def keys(self):
        """The top-level keys that the reply is asked to have, which tell one kind of request from another."""
        return set((self.schema or {}).get("properties", ()))

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def tokens(self):
        return len(self.text) // 4


def _text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


class ChatServer(LoopbackServer):
    """`context` is told at /v1/models; `pages` maps other paths to JSON; `streams=False` ignores `stream`."""

    def __init__(self, script, *, context=None, pages=None, streams=True):
        super().__init__(_Handler)
        self.script, self.streams = script, streams
        self.pages = dict(pages or {})
        if context:
            self.pages["/v1/models"] = {"data": [{"id": "scripted", "max_model_len": context}]}
        self.requests = []
        self._numbering = threading.Lock()
        self.url = f"http://{self.host}/v1"

    def settings(self, **changes):
        return ModelSettings(**{"name": "scripted", "base_url": self.url} | changes)

    def answer(self, body, headers, path):
        with self._numbering:
            request = Request(body, headers, len(self.requests), path)
            self.requests.append(request)
        if callable(self.script):
            return request, self.script(request)
        return request, self.script[min(request.number, len(self.script) - 1)]


class _Handler(QuietHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path.partition("?")[0])
        self._send(404 if page is None else 200, page() if callable(page) else page or {})

    def do_POST(self):
        owner = self.server
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.path.startswith(("/v1/chat/completions", "/v1/images/")):
            return self.do_GET()
        body = json.loads(raw) if "json" in self.headers["Content-Type"] else {"form": raw}
        request, reply = owner.answer(body, {k.lower(): v for k, v in self.headers.items()}, self.path)
        if reply is HANG:
            return owner.closing.wait()
        if reply is DROP:
            return None
        if reply is ENDLESS:
            self._start_stream()
            while not owner.closing.is_set():
                self._event({"choices": [{"delta": {"content": "and on "}}]})
            return None
        if isinstance(reply, int):
            reply = Fail(reply)
        if isinstance(reply, Fail):
            wrapped = {"error": {"message": reply.body}} if isinstance(reply.body, str) else reply.body
            return self._send(reply.status, wrapped, reply.headers)
        if isinstance(reply, BaseModel):
            reply = reply.model_dump_json()
        if isinstance(reply, dict):
            reply = json.dumps(reply, ensure_ascii=False)
        return self._say(request, reply if isinstance(reply, Say) else Say(reply))

    def _say(self, request, say):
        calls = [
            {"index": index, "id": f"call_{request.number}_{index}", "type": "function", **say.call_fields}
            | {
                "function": {
                    "name": name,
                    "arguments": given if isinstance(given, str) else json.dumps(given),
                }
            }
            for index, (name, given) in enumerate(say.calls)
        ]
        text = say.content or ""
        usage = {
            "prompt_tokens": say.prompt_tokens or request.tokens or 1,
            "completion_tokens": say.completion_tokens or len(text) // 4 + 10 * len(calls),
            **say.usage,
        }
        message = {"role": "assistant", **say.fields, **({"tool_calls": calls} if calls else {})}
        if not (request.body.get("stream") and self.server.streams):
            choice = {"message": message | {"content": say.content}, "finish_reason": say.finish}
            return self._send(200, {"choices": [choice], "usage": usage})
        self._start_stream()
        self._event({"choices": [{"delta": message}]})
        step = len(text) // 4 + 1
        for start in range(0, len(text), step):
            self.server.closing.wait(say.pause)
            self._event({"choices": [{"delta": {"content": text[start : start + step]}}]})
        self._event({"choices": [{"delta": {}, "finish_reason": say.finish}]})
        if request.body.get("stream_options"):
            self._event({"choices": [], "usage": usage})
        return self.wfile.write(b"data: [DONE]\n\n")

    def _start_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()

    def _event(self, piece):
        self.wfile.write(f"data: {json.dumps(piece)}\n\n".encode())

    def _send(self, status, body, headers=None):
        self.send(status, body if isinstance(body, bytes) else json.dumps(body).encode(), headers or {})
