"""Every command, on a small input and a large one, with its result checked.

Finished stages are kept; `--again` measures the chosen ones again. A scale of 1 is a PDF of 100 pages, a scan
of 3, 30 slides, 2 filings (50 cells), 10,000 rows, 500 files or 15 photographs. The largest take an hour.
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
EDITED = [jobs.report, jobs.ask, jobs.edit]
ON_FILINGS = [jobs.ask, jobs.extract, jobs.report]
INDEXED = [jobs.index, jobs.search]
ON_THE_BOOK = [
    *(jobs.report_with_model, jobs.resume),
    *(jobs.long_report, jobs.extend, jobs.export, jobs.verify_run, jobs.verify_report),
]
# The book goes through every interface. What the other collections add is reading, which all of them share.
STAGES = {
    "pdf": Stage("pdf", CommandLine, [jobs.read, jobs.report, jobs.ask, *ON_THE_BOOK, *INDEXED]),
    "claims": Stage("pdf", CommandLine, [jobs.verify_claims]),  # apart, since readings of claims are cached
    "python": Stage("pdf", Python, [*EDITED, *ON_THE_BOOK, jobs.search]),
    "http": Stage("pdf", Http, [*EDITED, jobs.view, *ON_THE_BOOK, jobs.search, jobs.retrieve]),
    "mcp": Stage("pdf", Mcp, [*FIRST, jobs.search]),
    "filings": Stage("filings", CommandLine, ON_FILINGS, scales=(1, 20, 100)),
    "filings-python": Stage("filings", Python, ON_FILINGS, scales=(1, 20)),
    "filings-http": Stage("filings", Http, ON_FILINGS, scales=(1, 20)),
    "scan": Stage("scan", CommandLine, [jobs.read, *FIRST], scales=(1, 100)),
    "scan-http": Stage("scan", Http, [jobs.report, jobs.view], scales=(1,)),
    "slides": Stage("slides", CommandLine, [jobs.read, *FIRST]),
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
    add("--jobs", nargs="+", metavar="JOB", help="only these, such as extract; one on a run needs its report")
    add("--scales", nargs="+", type=int, metavar="N", help="in place of each stage's own")
    add("--again", action="store_true")
    add("--debian", type=Path, metavar="DIR", help=f"holds {manual.PACKAGE}, unpacked (default: download it)")
    options, work = parser.parse_args(argv), workspace("breadth")
    text, figures = manual.sections(work, options.debian), {}
    for name in options.only:
        stage = STAGES[name]
        chosen = [job for job in stage.jobs if not options.jobs or job.__name__ in options.jobs]
        key = "-".join([name, *(job.__name__ for job in chosen if options.jobs)])
        run, scales = partial(_run, stage._replace(jobs=chosen), work, text), options.scales or stage.scales
        if chosen:
            figures[name] = _compared(
                {
                    scale: kept(work, f"{key}-{scale}", partial(run, scale), again=options.again)
                    for scale in scales
                }
            )
    if not figures:
        parser.error("None of these stages has any of these jobs.")
    timed = {f"{name} {job}": each for name in figures for job, each in figures[name].items()}
    steepest = max(timed, key=lambda job: timed[job].get("growth", 0))
    quietest = max(timed, key=lambda job: max(timed[job]["silence"]))
    return {
        "steepest": steepest,
        "growth": timed[steepest].get("growth"),
        "quietest": quietest,
        "silence": max(timed[quietest]["silence"]),
        **figures,
    }


def _run(stage: Stage, work: Path, text: inputs.Manual, scale: int) -> dict:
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
        if jobs.index not in stage.jobs and {jobs.search, jobs.retrieve} & set(stage.jobs):
            factbound.Library(library).index(docs)
            shutil.copytree(library, scratch / "library")
        with opened(stage.interface, docs, scratch, model.url) as through:
            planted = inputs.COLLECTIONS[stage.collection][1]
            case = jobs.Case(through, scale, planted, inputs.in_the_book(inputs.PAGES * scale, text), model)
            for job in stage.jobs:
                job(case)
        if jobs.index in stage.jobs and stage.collection == "pdf" and not library.exists():
            through.library.rename(library)
    return case.figures


def _compared(by_scale: dict[int, dict]) -> dict:
    """Each figure of a job by scale. Growth is that of CPU time over that of the input, so 1 is in step."""
    compared, least, most = {}, min(by_scale), max(by_scale)
    for job, first in by_scale[least].items():
        figures = {figure: [each[job][figure] for each in by_scale.values()] for figure in first}
        compared[job] = {"scale": list(by_scale), **figures}
        if most > least:
            growth = by_scale[most][job]["cpu"] / max(first["cpu"], LEAST_CPU)
            compared[job]["growth"] = round(growth * least / most, 2)
    return compared
