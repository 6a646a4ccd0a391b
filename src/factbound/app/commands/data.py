"""Make training data: a hypergraph, questions, and trajectories that solve them.

Each stage keeps its finished work: run it again after an interruption.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.app.options import DONE, INCOMPLETE, add_stage, add_web_options, run_stage, workspace_from
from factbound.core.errors import UsageError

if TYPE_CHECKING:
    from factbound.training.trajectories import Solved

run = run_stage


def add_arguments(parser: ArgumentParser) -> None:
    stages = parser.add_subparsers(metavar="STAGE", required=True)
    stage = add_stage(stages, graph)
    stage.add_argument(
        "--seed", type=Path, nargs="+", action="extend", default=[], metavar="FILE", help="pictures"
    )
    stage.add_argument("--topic", action="append", metavar="TEXT", help="start from pictures about this")
    stage.add_argument(
        "--web", action="store_true", help="grow over the web, and keep its pages as a library"
    )
    add_web_options(stage)

    stage = add_stage(stages, questions, library=False)
    stage.add_argument("--templates", action="store_true", help="let the model only filter, not write")

    for solve in (demonstrations, trajectories):
        stage = add_stage(stages, solve)
        stage.add_argument("--most", type=int, metavar="N", help="try only this many questions")
        stage.add_argument(
            "--ray", metavar="ADDRESS", help="work on this Ray cluster, which shares the folders"
        )
    stage.add_argument("--experts", type=Path, metavar="DIR", help="made by `factbound train experts`")
    stage.add_argument(
        "--expert",
        action="append",
        default=[],
        metavar="TOOL=MODEL",
        help="a trained folder, NAME or NAME@URL",
    )

    stage = add_stage(stages, verl, library=False)
    stage.add_argument("--out", type=Path, required=True, metavar="DIR")
    stage.add_argument("--url", required=True, help="where the cluster reaches `factbound serve --library`")
    stage.add_argument("--text-only", action="store_true", help="for a model that cannot see pictures")


def graph(arguments: Namespace) -> int:
    """Grow a hypergraph of pictures and pages, and draw it."""
    from factbound.app.terminal import terminal_progress

    work = workspace_from(arguments)
    work.recipe.graph.topics = arguments.topic or work.recipe.graph.topics
    with terminal_progress() as listener:
        from factbound.training.hyper_search import grow_graph

        grown = grow_graph(work, arguments.seed, web=arguments.web, listener=listener)
    pictures, pages = len(grown.of_kind("picture")), len(grown.of_kind("page"))
    print(
        f"{pictures:,} pictures, {pages:,} pages and {len(grown.edges):,} hyperedges:",
        arguments.data / "graph.svg",
    )
    return DONE if grown.edges else INCOMPLETE


def questions(arguments: Namespace) -> int:
    """Make questions from the graph, filter them, and split them by source."""
    from factbound.app.terminal import terminal_progress

    with terminal_progress() as listener:
        from factbound.training.questions.making import make_questions

        summary = make_questions(workspace_from(arguments), templates=arguments.templates, listener=listener)
    print(f"{summary.made:,} {summary.made_by}-made questions. Dropped:")
    for name, count in summary.dropped.items():
        by_rule = name == "search_free" and not summary.asked_without_tools
        print(
            f"  {count:6,} {name.replace('_', ' ')}{' (by rule alone: no model was there to ask)' * by_rule}"
        )
    print(
        f"Kept {summary.train:,} to train on and {summary.test:,} to test:",
        arguments.data / "questions.jsonl",
    )
    return DONE if summary.train else INCOMPLETE


def demonstrations(arguments: Namespace) -> int:
    """Solve training questions with a teacher model or, with none, by script."""
    from factbound.app.terminal import terminal_progress

    with terminal_progress() as listener:
        from factbound.training.trajectories import make_demonstrations

        solved = make_demonstrations(
            workspace_from(arguments), most=arguments.most, ray=arguments.ray, listener=listener
        )
    return _shown(solved)


def trajectories(arguments: Namespace) -> int:
    """Solve training questions by tree search among the experts."""
    from factbound.app.terminal import terminal_progress
    from factbound.training.trajectories import experts_in, search_trees

    experts = experts_in(arguments.experts) if arguments.experts else {}
    for tool, _, model in (given.partition("=") for given in arguments.expert):
        if not model:
            raise UsageError(f"An expert is given as TOOL=MODEL, not {tool}.")
        experts[tool] = model
    with terminal_progress() as listener:
        solved = search_trees(
            workspace_from(arguments), experts, most=arguments.most, ray=arguments.ray, listener=listener
        )
    return _shown(solved)


def verl(arguments: Namespace) -> int:
    """Export the questions, tools and reward for verl."""
    from factbound.training.stages import export_verl

    files = export_verl(
        workspace_from(arguments), arguments.out, url=arguments.url, sees=not arguments.text_only
    )
    print(*files, sep="\n")
    return DONE


def _shown(solved: "Solved") -> int:
    print(
        f"Solved {solved.solved:,} of {solved.questions:,} questions in {solved.trajectories:,} ways:",
        solved.file,
    )
    return DONE if solved.solved else INCOMPLETE
