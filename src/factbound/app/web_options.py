"""Options of every command that can search the web."""

import calendar
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import date
from functools import partial
from typing import Any

# Each option's name in the parsed arguments is this and the setting that it gives.
PREFIX = "web."


def add_web_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("web")

    def add(option: str, setting: str, **details: Any) -> None:
        group.add_argument(option, dest=PREFIX + setting, default=None, **details)

    names = "searxng, brave, tavily, serper, serpapi, ddgs, wikipedia, commons or arxiv"
    add("--provider", "providers", action="append", metavar="NAME", help=f"{names}; repeat for more")
    add("--searxng", "searxng", metavar="URL", help="the address of a SearXNG server")
    add("--since", "since", type=_day, metavar="DATE", help="no page older than 2024, 2024-03 or 2024-03-09")
    add("--until", "until", type=partial(_day, last=True), metavar="DATE", help="no page newer than this")
    add("--domain", "domains", action="append", metavar="NAME", help="only pages of this domain")
    add("--exclude-domain", "exclude_domains", action="append", metavar="NAME", help="no page of this domain")
    add("--intranet-host", "intranet_hosts", action="append", metavar="HOST", help="allow this private host")
    add("--send-pictures", "send_pictures", action="store_true", help="let reverse image search upload them")
    add(
        "--send-document-text",
        "send_document_text",
        action="store_true",
        help="let words of your documents go into web queries",
    )


def web_settings(arguments: Namespace) -> dict[str, Any]:
    """The [web] settings that the options give."""
    return {
        name.removeprefix(PREFIX): value
        for name, value in vars(arguments).items()
        if name.startswith(PREFIX) and value is not None
    }


def _day(text: str, last: bool = False) -> date:
    """The first day of a year or month, or its last. The year leads: 03/04/2024 has two readings."""
    if not (match := re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?", text.strip())):
        raise ArgumentTypeError(f"write {text!r} with the year first: 2024, 2024-03 or 2024-03-09")
    year, month = int(match[1]), int(match[2] or (12 if last else 1))
    try:
        return date(year, month, int(match[3] or (calendar.monthrange(year, month)[1] if last else 1)))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date") from None
