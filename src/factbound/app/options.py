"""Options and exit statuses that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factbound.core.settings import Settings

DONE, FAILED, WRONG_USAGE, INCOMPLETE, INTERRUPTED = 0, 1, 2, 3, 130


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


def add_source_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("sources")
    group.add_argument(
        "--docs", type=named_path, action="append", default=[], metavar="PATH", help="a file or folder"
    )
    group.add_argument(
        "--library", type=named_path, metavar="DIR", help="a library made by `factbound index`"
    )
    group.add_argument("--web", action="store_true", help="the web (the default when no source is named)")


def settings_from(arguments: Namespace, **groups: Mapping[str, Any]) -> "Settings":
    """The settings that the shared options give, with the command's own in `groups`."""
    from factbound.api.configuration import load_settings

    return load_settings(vars(arguments).get("config"), **changes_from(arguments), **groups)


def changes_from(arguments: Namespace) -> dict[str, dict[str, Any]]:
    given = vars(arguments).get
    return {
        "model": {
            "name": given("model"),
            "base_url": given("base_url"),
            "context_tokens": given("context_tokens"),
        },
        "budget": {"seconds": given("max_seconds"), "tokens": given("max_tokens"), "cost": given("max_cost")},
    }
