"""Score Factbound, or anyone's reports, on public benchmarks."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factbound.app.options import DONE, INCOMPLETE, add_research_options, add_settings_option, settings_from

if TYPE_CHECKING:
    from factbound.api.evaluating import Trial
    from factbound.evals.results import Metric, Summary

SETS = "simplevqa, mmsearch, livevqa, fvqa, infoseek, browsecomp-vl, packed, financebench, "
SETS += "mmlongbench-doc, generated or custom"


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)

    def add(name: str, summary: str) -> ArgumentParser:
        return kinds.add_parser(name, help=summary, description=summary)

    answers = add("answers", "short questions, most about a picture")
    answers.add_argument("set", metavar="SET", help=SETS)
    answers.add_argument("--data", type=Path, metavar="PATH", help="a local copy (default: from the hub)")
    answers.add_argument("--images", type=Path, metavar="DIR", help="its pictures (default: beside it)")
    answers.add_argument("--split", metavar="NAME", help="(default: test)")
    answers.add_argument("--tools", action="append", metavar="NAMES", help="only these, by commas; or none")
    answers.add_argument("--checked", action="store_true", help="answer as `ask` does; needs a judge")
    answers.add_argument("--top-k", type=int, metavar="N", help="passages for a query (default: 5)")
    answers.add_argument("--dialect", choices=("native", "tags", "json"), help="how the model calls tools")
    drb = add("drb", "DeepResearch Bench: its submission file, RACE and FACT")
    drb.add_argument("--criteria", type=Path, metavar="FILE", help="its criteria.jsonl, for RACE")
    consult = add("deepconsult", "DeepConsult: pairwise, in both orders")
    for each, first in ((drb, "race"), (consult, "pairwise")):
        each.add_argument("data", type=Path, metavar="FILE", help="the benchmark's questions")
        each.add_argument("--references", type=Path, metavar="FILE", help="the reports to compare with")
        each.add_argument("--articles", type=Path, metavar="FILE", help="score these, and write none")
        each.add_argument("--score", action="append", type=str.lower, choices=(first, "fact", "ptah"))
        each.add_argument(
            "--without", action="append", default=[], type=str.lower, choices=("verifier", "hooks", "images")
        )
        each.add_argument("--depth", type=str.lower, choices=("quick", "standard", "deep"))
    ptah = add("ptah", "PTAHEval (ICQ and MPQ) of any HTML or Markdown reports")
    ptah.add_argument("reports", nargs="+", type=Path, metavar="REPORT", help="a file or a run folder")
    add_settings_option(ptah)
    for each in (drb, consult, ptah):
        each.add_argument("--fetch", action="store_true", help="get the pictures that reports link to")
    for each in (answers, drb, consult, ptah):
        _add_trial_options(each)
    for each in (answers, drb, consult):
        add_research_options(each)
    compare = add("compare", "two evaluations, task by task")
    compare.add_argument("first", type=Path, metavar="FIRST")
    compare.add_argument("second", type=Path, metavar="SECOND")
    compare.add_argument("--out", type=Path, metavar="FILE", help="also write an HTML page")
    compare.add_argument("--json", action="store_true", help="print the comparison as JSON")


def _add_trial_options(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="name it again to resume")
    parser.add_argument("--judge", metavar="NAME", help="the model that scores")
    parser.add_argument("--judge-url", metavar="URL", help="its server (default: the model's)")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first tasks")
    parser.add_argument("--concurrency", type=int, default=4, metavar="N", help="tasks at once (default: 4)")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def run(arguments: Namespace) -> int:
    from factbound.app.terminal import terminal_progress

    if arguments.kind == "compare":
        return _compare(arguments)
    given = vars(arguments)
    settings = settings_from(
        arguments,
        agent={"passages": given.get("top_k"), "dialect": given.get("dialect")},
        report={"depth": given.get("depth")},
    )
    shared = ("out", "docs", "library", "web", "judge", "judge_url", "limit", "concurrency")
    with terminal_progress("Evaluating") as listener:
        from factbound.api.evaluating import Trial

        trial = Trial(settings=settings, listener=listener, **{n: given[n] for n in shared if n in given})
        summary = _evaluate(arguments, trial)
    if arguments.json:
        print(summary.model_dump_json(indent=2))
    else:
        print(
            *(f"{each.name}: {_shown(each)}" for each in summary.measures),
            summary.folder / "summary.html",
            sep="\n",
        )
    print(
        f"Tasks: {summary.tasks}. Failed: {summary.failed}. Not judged: {summary.unjudged}.", file=sys.stderr
    )
    return INCOMPLETE if summary.failed or summary.unjudged else DONE


def _evaluate(arguments: Namespace, trial: "Trial") -> "Summary":
    from factbound.api.evaluating import evaluate_answers, evaluate_reports, rate_reports

    def named(*names: str) -> dict[str, Any]:
        return {name: vars(arguments).get(name) for name in names}

    if arguments.kind == "ptah":
        return rate_reports(arguments.reports, trial, fetch=arguments.fetch)
    if arguments.kind == "answers":
        tools = " ".join(arguments.tools or ()).lower().replace(",", " ").split()
        chosen = [name for name in tools if name != "none"] if arguments.tools else None
        return evaluate_answers(
            arguments.set, trial, tools=chosen, **named("data", "images", "split", "checked")
        )
    files = named("references", "criteria", "articles", "without", "fetch")
    return evaluate_reports(arguments.kind, arguments.data, trial, scores=arguments.score, **files)


def _compare(arguments: Namespace) -> int:
    from factbound.api.evaluating import compare_evaluations

    comparison = compare_evaluations(arguments.first, arguments.second, out=arguments.out)
    if comparison.first.judge != comparison.second.judge:
        print("The judges differ, so a difference may be theirs.", file=sys.stderr)
    lines = [
        f"{each.first.name}: {each.first.value:.2f} to {each.second.value:.2f}, by {_shown(each.difference)}"
        for each in comparison.changes
    ]
    print(comparison.model_dump_json(indent=2) if arguments.json else "\n".join(lines))
    return DONE


def _shown(measure: "Metric") -> str:
    interval = "" if measure.low is None else f"95%: {measure.low:.2f} to {measure.high:.2f}; "
    return f"{measure.value:.2f} ({interval}n = {measure.tasks})"
