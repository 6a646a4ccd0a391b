"""Scripts that make a scripted model behave as a hosted one does, by its documents and its users' logs."""

import json
import threading
import time

from pydantic import BaseModel

from tests.support.chat_server import Fail, Say


def quota_error(quota, value, wait):
    violation = {"quotaId": quota, "quotaDimensions": {"location": "global"}, "quotaValue": str(value)}
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{wait:.3f}s"},
    ]
    error = {"code": 429, "message": "You exceeded your current quota.", "status": "RESOURCE_EXHAUSTED"}
    return Fail(429, [{"error": error | {"details": details}}])


class Window:
    """At most `most` requests in any `seconds`. `refused` counts the others."""

    def __init__(self, most, seconds):
        self.most, self.seconds, self.refused = most, seconds, 0
        self._times, self._lock = [], threading.Lock()

    def wait(self):
        """0 if the request is allowed, and otherwise the seconds until one is."""
        with self._lock:
            now = time.monotonic()
            self._times = [each for each in self._times if each > now - self.seconds]
            if len(self._times) < self.most:
                self._times.append(now)
                return 0
            self.refused += 1
            return self._times[0] + self.seconds - now


def gemini_free_tier(script, window):
    def answer(request):
        if wait := window.wait():
            return quota_error("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", window.most, wait)
        return script(request)

    return answer


def thinking_unseen(script, tokens=lambda request: 1500, *, itemised=False):
    """Reasoning is paid for out of the reply's limit, and only the usage shows it."""

    def answer(request):
        reply = script(request)
        if isinstance(reply, Say | Fail):
            return reply
        reply = reply.model_dump() if isinstance(reply, BaseModel) else reply
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        limit = request.body.get("max_tokens") or request.body["max_completion_tokens"]
        thought = min(tokens(request), limit)
        shown = text[: 4 * (limit - thought)]
        return Say(
            shown,
            finish="stop" if shown == text else "length",
            completion_tokens=thought + len(shown) // 4,
            usage={"completion_tokens_details": {"reasoning_tokens": thought}} if itemised else {},
        )

    return answer


def openai_reasoning(script):
    efforts = {"minimal": 0, "low": 200, None: 3000}
    thinking = thinking_unseen(script, lambda r: efforts[r.body.get("reasoning_effort")], itemised=True)

    def answer(request):
        if "max_tokens" in request.body:
            return Fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if request.body.get("reasoning_effort") not in efforts:
            return Fail(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
        return thinking(request)

    return answer


OLLAMA_CLOUD = {
    "/api/ps": {"models": []},
    "/api/show": {
        "capabilities": ["completion", "tools", "thinking"],
        "model_info": {"general.architecture": "gptoss", "gptoss.context_length": 131072},
    },
}
