"""Options and exit statuses that several commands share."""

import calendar
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factbound.core.settings import Settings
    from factbound.training.workspace import Workspace

DONE, FAILED, WRONG_USAGE, INCOMPLETE, INTERRUPTED = 0, 1, 2, 3, 130
WEB = "web."  # in the parsed arguments, a web option's name is this and the name of its setting


def named_path(text: str) -> Path:
    if not text:  # as an unset shell variable gives; it would stand for the whole current folder
        raise ArgumentTypeError("the path is empty")
    return Path(text)


def add_settings_option(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings (default: ./factbound.toml)")


def add_model_options(parser: ArgumentParser) -> None:
    add_settings_option(parser)
    group = parser.add_argument_group("model")
    group.add_argument("--model", metavar="NAME", help="a chat model; with none named, none is called")
    group.add_argument("--base-url", metavar="URL", help="its OpenAI-compatible server")
    group.add_argument("--context-tokens", type=int, metavar="N", help="its context, if the server won't say")
    group.add_argument("--max-seconds", type=float, metavar="N", help="stop with what is finished by then")
    group.add_argument("--max-tokens", type=int, metavar="N", help="likewise, for tokens")
    group.add_argument("--max-cost", type=float, metavar="N", help="likewise, for cost at the set prices")


def add_research_options(parser: ArgumentParser) -> None:
    """The options for sources, the model and the web."""
    group = parser.add_argument_group("sources")
    group.add_argument(
        "--docs", type=named_path, action="append", default=[], metavar="PATH", help="a file or folder"
    )
    group.add_argument(
        "--library", type=named_path, metavar="DIR", help="a library made by `factbound index`"
    )
    group.add_argument("--web", action="store_true", help="the web (the default when no source is named)")
    add_model_options(parser)
    add_web_options(parser)


def sources_from(arguments: Namespace) -> dict[str, Any]:
    """The API's keywords for the sources that the options name."""
    return {"docs": arguments.docs, "library": arguments.library, "web": arguments.web}


def settings_from(arguments: Namespace, **groups: Mapping[str, Any]) -> "Settings":
    """The settings that the shared options give, with the command's own in `groups`."""
    from factbound.runtime.configuration import load_settings

    return load_settings(vars(arguments).get("config"), **changes_from(arguments), **groups)


def changes_from(arguments: Namespace) -> dict[str, dict[str, Any]]:
    """The settings that the model and web options override, by group."""
    given = vars(arguments).get
    web = {name.removeprefix(WEB): given(name) for name in vars(arguments) if name.startswith(WEB)}
    return {
        "web": {name: value for name, value in web.items() if value is not None},
        "model": {
            "name": given("model"),
            "base_url": given("base_url"),
            "context_tokens": given("context_tokens"),
        },
        "budget": {"seconds": given("max_seconds"), "tokens": given("max_tokens"), "cost": given("max_cost")},
    }


def add_web_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("web")

    def add(option: str, setting: str, **details: Any) -> None:
        group.add_argument(option, dest=WEB + setting, default=None, **details)

    names = "searxng, brave, tavily, serper, serpapi, ddgs, wikipedia, commons, arxiv or europepmc"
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


def _day(text: str, last: bool = False) -> date:
    """The first day of a year or month, or its last. The year leads: 03/04/2024 has two readings."""
    if not (match := re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?", text.strip())):
        raise ArgumentTypeError(f"write {text!r} with the year first: 2024, 2024-03 or 2024-03-09")
    year, month = int(match[1]), int(match[2] or (12 if last else 1))
    try:
        return date(year, month, int(match[3] or (calendar.monthrange(year, month)[1] if last else 1)))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date") from None


def add_stage(stages: Any, run: Callable[..., int], *, library: bool = True) -> ArgumentParser:
    """A subcommand with the name and docstring of its function."""
    parser: ArgumentParser = stages.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(stage=run)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the pipeline's folder")
    if library:
        parser.add_argument("--library", type=Path, metavar="DIR", help="the library to search")
    parser.add_argument(
        "--recipe",
        default="cpu",
        metavar="NAME",
        help="cpu (the default), cpu-vision, gpu, paper or a TOML file",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change the recipe, as in sft.steps=20",
    )
    add_model_options(parser)
    return parser


def workspace_from(arguments: Namespace) -> "Workspace":
    from factbound.training.recipe import load_recipe
    from factbound.training.workspace import Workspace

    recipe, settings = load_recipe(arguments.recipe, arguments.set), settings_from(arguments)
    return Workspace(arguments.data, vars(arguments).get("library"), recipe, settings)


def run_stage(arguments: Namespace) -> int:
    return int(arguments.stage(arguments))
