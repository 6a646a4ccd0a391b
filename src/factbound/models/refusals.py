"""What a server means by an error, whichever way it words and wraps it."""

import json
import re
from typing import Literal

from factbound.models.servers import SMALLEST_CONTEXT

Cause = Literal["overflow", "key", "credit", "model", "pictures", "tools", "busy", "passing", "request"]

_OVERFLOW = re.compile(
    r"context[_ ](?:length|size|window|overflow)|maximum context|prompt is too long|max_model_len"
    r"|exceeds the maximum number of tokens|too many tokens|input (?:is )?too long|maximum model length"
)
_STATED_CONTEXT = re.compile(
    r"(?:n_ctx\W+|> |allowed \(|model length of "
    r"|context (?:length|size|window)(?: is| of)?(?: only)? \(?)(\d[\d,]*)"
)
_KEY = re.compile(r"api.key (?:is )?not valid|(?:invalid|incorrect).(?:x-)?api.key")
_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient credits")
_MODEL = re.compile(
    r"model_not_found|model.{0,80}(?:not found|not exist)|(?:unknown|invalid|not a valid) model"
)
_PICTURES = re.compile(r"image|vision|multi.?modal|content.{0,40}string")
_CANNOT = re.compile(
    r"support|not a multi|mmproj|unknown variant|not (?:allowed|accept)|cannot (?:see|process)"
    r"|string|at most 0|missing data|not enabled|only"
)
_SHARED_CONTEXT_FULL = "context size has been exceeded"  # llama.cpp, of all its requests together
_TOOLS = re.compile(r"\btools?\b|tool.choice|tool.call|function.call")


class Refusal(Exception):
    """A request that failed. `status` is 0 where no whole HTTP reply came."""

    def __init__(self, status: int, body: str, wait: float | None = None) -> None:
        self.status, self.body, self.wait = status, body, wait
        try:
            error = json.loads(body)
        except (ValueError, RecursionError):
            error = "an HTML page" if body.lstrip().startswith("<") else body
        while isinstance(error, list | dict) and error:
            if isinstance(error, list):
                error = error[0]
                continue
            if status == 200 and isinstance(error.get("code"), int):
                self.status = error["code"]
            error = error.get("error") or error.get("message") or error.get("detail") or json.dumps(error)
        words = "".join(filter(str.isprintable, " ".join(str(error or "").split())))[:240].rstrip(".")
        super().__init__(f"HTTP {self.status}: {words}".rstrip(": ") if self.status > 200 else words)

    def cause(self, *, pictures: bool = False, tools: bool = False) -> Cause:
        """`pictures` and `tools` say whether the request had any."""
        said = self.body.lower()
        if self.status == 402 or _CREDIT.search(said):
            return "credit"
        if self.status == 429 or _SHARED_CONTEXT_FULL in said:
            return "busy"
        if self.status in (401, 403) or _KEY.search(said):
            return "key"
        if self.status == 413 or _OVERFLOW.search(said):
            return "overflow"
        if pictures and _PICTURES.search(said) and _CANNOT.search(said):
            return "pictures"
        if tools and _TOOLS.search(said) and (400 <= self.status < 500 or "--jinja" in said):
            return "tools"
        if _MODEL.search(said):
            return "model"
        return "request" if 300 <= self.status < 500 and self.status not in (408, 409) else "passing"

    @property
    def stated_context(self) -> int | None:
        sizes = (int(number.replace(",", "")) for number in _STATED_CONTEXT.findall(self.body.lower()))
        return next((size for size in sizes if size >= SMALLEST_CONTEXT), None)


class Unreachable(Refusal):
    """No connection was made."""


class Silence(Refusal):
    """The server stopped sending."""
