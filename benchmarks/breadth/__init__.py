"""Every command, on a small input and on one ten times the size, with its result checked.

Finished stages are kept; `--again` measures the chosen ones again.
"""

import argparse
import os
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import factbound
from benchmarks import workspace
from benchmarks._stages import kept
from benchmarks.breadth import inputs, jobs, manual, small_jobs
from benchmarks.breadth.interfaces import CommandLine, Http, Interface, Mcp, Python, opened
from factbound.core.settings import home
from tests.support.chat_server import ChatServer
from tests.support.scripted_roles import play


class Stage(NamedTuple):
    collection: str
    interface: type[Interface]
    jobs: Sequence[Callable[[jobs.Case], None]]
    scales: Sequence[int] = (1, 10)


LEAST_CPU = 0.1  # the system counts CPU time in hundredths of a second, so less gives no ratio
FIRST = [jobs.report, jobs.ask, jobs.verify_run]
INDEXED = [jobs.index, jobs.search]
ON_THE_BOOK = [
    *(jobs.report, jobs.ask, jobs.report_with_model, jobs.resume),
    *(jobs.long_report, jobs.extend, jobs.export, jobs.verify_run, jobs.verify_report),
]
# The book goes through every interface. What the other collections add is reading, which all of them share.
STAGES = {
    "pdf": Stage("pdf", CommandLine, [*ON_THE_BOOK, *INDEXED]),
    "claims": Stage("pdf", CommandLine, [jobs.verify_claims]),  # apart, since readings of claims are cached
    "python": Stage("pdf", Python, [*ON_THE_BOOK, jobs.search]),
    "http": Stage("pdf", Http, [*ON_THE_BOOK, jobs.search, jobs.retrieve]),
    "mcp": Stage("pdf", Mcp, [*FIRST, jobs.search]),
    "csv": Stage("csv", CommandLine, [*FIRST, *INDEXED]),
    "xlsx": Stage("xlsx", CommandLine, FIRST),
    "files": Stage("files", CommandLine, [*FIRST, *INDEXED]),
    "chinese": Stage("chinese", CommandLine, [*FIRST, *INDEXED]),
    "pictures": Stage("pictures", CommandLine, [*FIRST, jobs.index, jobs.search_pictures]),
    "eval": Stage("pdf", CommandLine, [small_jobs.evaluate]),
    "others": Stage("pdf", CommandLine, [small_jobs.doctor, small_jobs.data_and_train], scales=(1,)),
}


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks breadth", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=STAGES, default=STAGES, metavar="STAGE", help=", ".join(STAGES))
    add("--again", action="store_true")
    add("--debian", type=Path, metavar="DIR", help=f"holds {manual.PACKAGE}, unpacked (default: download it)")
    options, work = parser.parse_args(argv), workspace("breadth")
    text, figures = manual.sections(work, options.debian), {}
    for name in options.only:
        figures[name] = _compared(
            [
                kept(
                    work,
                    f"{name}-{scale}",
                    partial(_run, STAGES[name], scale, work, text),
                    again=options.again,
                )
                for scale in STAGES[name].scales
            ]
        )
    growths = {
        f"{name} {job}": each.get("growth", 0) for name in figures for job, each in figures[name].items()
    }
    steepest = max(growths, key=growths.__getitem__)
    return {"steepest": steepest, "growth": growths[steepest], **figures}


def _run(stage: Stage, scale: int, work: Path, text: inputs.Manual) -> dict:
    """In a new home, which has only the encoders."""
    docs = inputs.made(work, stage.collection, scale, text)
    (models := home() / "models").mkdir(parents=True, exist_ok=True)
    unset = {name: "" for name in os.environ if name.startswith(("FACTBOUND_", "OPENAI_"))}
    with (
        TemporaryDirectory(dir=work) as folder,
        patch.dict(os.environ, unset | {"FACTBOUND_HOME": folder}),
        ChatServer(play, context=32_768) as model,
    ):
        (scratch := Path(folder)).joinpath("models").symlink_to(models)
        # Only the command line's indexing is timed; the other interfaces search a copy of what it made.
        library = work / f"library-{stage.collection}-{scale}"
        if stage.interface is not CommandLine:
            factbound.Library(library).index(docs)
            shutil.copytree(library, scratch / "library")
        with opened(stage.interface, docs, scratch, model.url) as through:
            planted = inputs.COLLECTIONS[stage.collection][1]
            case = jobs.Case(through, scale, planted, inputs.in_the_book(scale, text), model)
            for job in stage.jobs:
                job(case)
        if jobs.index in stage.jobs and stage.collection == "pdf" and not library.exists():
            through.library.rename(library)
    return case.figures


def _compared(scales: list[dict]) -> dict:
    """Each figure of a job by scale. Growth is by CPU time, and 10 is in step with the input."""
    compared = {}
    for job, first in scales[0].items():
        compared[job] = {figure: [each[job][figure] for each in scales] for figure in first}
        if len(scales) > 1:
            compared[job]["growth"] = round(scales[1][job]["cpu"] / max(first["cpu"], LEAST_CPU), 1)
    return compared
