"""Packaged prompt templates, and the size of text in tokens."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined

Item = TypeVar("Item")

# One match is about one token of a small vocabulary, which splits text most finely.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|[^\x00-\x7f\u0900-\U0010ffff]{1,2}| {2,8}|[^ ]")
_WIDE = re.compile(r"[\u2e80-\U0010ffff]")
_PROTOCOL_TAGS = ("think", "sources", "s", "system", "user", "assistant", "start_of_turn", "end_of_turn")
_DATA_URI = re.compile(r"data:[\w/+.-]{0,60}(?:;[\w=-]{1,40}){0,3};base64,[\w+/=%-]{64,}")


def count_tokens(text: str) -> int:
    """An estimate that errs high: we seldom have the server's tokenizer."""
    return max(len(_TOKEN.findall(text)) + len(_WIDE.findall(text)) // 2, -(-len(text) // 4))


def clip(text: str, tokens: int) -> str:
    """The start of the text, within `tokens`, with an ellipsis if it was cut."""
    tokens = max(tokens, 0)
    start = text[: tokens * 4 + 1]
    if count_tokens(start) <= tokens:
        return text
    length = bisect_right(range(len(start)), tokens, key=lambda end: count_tokens(f"{start[:end]}…")) - 1
    return f"{start[:length]}…" if length > 0 else ""


def fitting(items: Iterable[Item], tokens: int, text: Callable[[Item], str] = str) -> list[Item]:
    """The first items whose texts, a line each, fit together within `tokens`."""
    kept = []
    for item in items:
        tokens -= count_tokens(text(item)) + 1
        if tokens < 0:
            break
        kept.append(item)
    return kept


def data(text: object) -> str:
    """Text from a source or a user, unable to open or close a delimiter or a chat template's turn."""
    return _delimiter_start().sub("‹", _DATA_URI.sub("(embedded file)", str(text))).replace("```", "'''")


@cache
def _delimiter_start() -> re.Pattern[str]:
    """Any closing tag, and the opening ones that our prompts use. A model would copy a changed List<T>."""
    templates = (path.read_text("utf-8") for path in Path(__file__).parents[1].glob("**/prompts/*.md"))
    names = {name for template in templates for name in re.findall(r"</(\w+)>", template)}
    return re.compile(
        rf"<(?=\s*/|[|｜]|(?:{'|'.join(sorted({*names, *_PROTOCOL_TAGS}))})[\s>])", re.IGNORECASE
    )


def prompt(package: str, name: str, /, **values: object) -> str:
    """Fills <package>/prompts/<name>.md. A missing value is an error."""
    return _templates(package).get_template(f"{name}.md").render(values).strip()


@cache
def _templates(package: str) -> Environment:
    templates = Environment(
        loader=PackageLoader(package, "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters["data"] = data
    return templates
