"""Markdown, by way of HTML."""

import re
from functools import cache
from typing import TYPE_CHECKING

from factbound.reading.characters import decode
from factbound.reading.draft import Draft
from factbound.reading.html.page import iso_date, read_markup
from factbound.reading.html.tree import mark_embedded

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w[\w-]*:.*?)\n(?:---|\.\.\.)[ \t]*\n", re.DOTALL)
_FIELD = re.compile(r"^(\w+):[ \t]*[\"']?(.+?)[\"']?[ \t]*$", re.MULTILINE)
_NOTE_MARK = re.compile(r"(?<=[\w.,;)%])\[\^[\w-]+\](?=[\s.,;]|$)|^\[\^[\w-]+\]: ", re.MULTILINE)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")


def read_markdown(data: bytes, location: str, charset: str | None = None) -> Draft:
    text = re.sub(r"\r\n?", "\n", decode(mark_embedded(data, drawings=False), charset))
    draft = Draft()
    if front := _FRONT_MATTER.match(text):
        fields = {name.lower(): value for name, value in _FIELD.findall(front[1])}
        draft = Draft(fields.get("title", ""), iso_date(fields.get("date", "")), fields.get("publisher"))
        text = text[front.end() :]
    return read_markup(_parser().render(_NOTE_MARK.sub("", text.replace("\0", ""))), location, draft)
