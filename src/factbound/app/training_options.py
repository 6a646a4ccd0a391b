"""What the stages of `data` and `train` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factbound.app.options import add_model_options, settings_from

if TYPE_CHECKING:
    from factbound.api.training.workspace import Workspace


def add_stage(stages: Any, run: Callable[..., int], *, library: bool = True) -> ArgumentParser:
    """A subcommand with the name and docstring of its function."""
    parser: ArgumentParser = stages.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(stage=run)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the pipeline's folder")
    if library:
        parser.add_argument("--library", type=Path, metavar="DIR", help="the library to search")
    parser.add_argument(
        "--recipe", default="cpu", metavar="NAME", help="cpu (the default), paper or a TOML file"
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


def workspace_from(arguments: Namespace, **groups: Mapping[str, Any]) -> "Workspace":
    from factbound.api.training.workspace import Workspace
    from factbound.training.recipe import load_recipe

    recipe, settings = load_recipe(arguments.recipe, arguments.set), settings_from(arguments, **groups)
    return Workspace(arguments.data, vars(arguments).get("library"), recipe, settings)


def run_stage(arguments: Namespace) -> int:
    return int(arguments.stage(arguments))
