"""How long a report takes to write and export, beside Chromium printing the same page."""

import argparse
import asyncio
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from factbound.core.report import Part, Report, Section
from factbound.render import export, write_report
from factbound.render.browser import inspect_page, open_browser
from factbound.render.page import render_page
from tests.support.reports import essay_report

SIZES = (150, 1500)  # claims


def timed(work: Callable[[], object], rounds: int) -> dict[str, float]:
    seconds = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return {"first": round(seconds[0], 3), "again": round(median(seconds[1:]), 3)}


def lengthened(report: Report, claims: int) -> Report:
    """With further sections of 20 sentences, copied from those that it has."""
    cited = cycle([claim for claim in report.claims if claim.evidence])
    report = report.model_copy(deep=True)
    while len(report.claims) < claims:
        name = f"more{len(report.sections)}"
        added = [next(cited).model_copy(update={"id": f"{name}-{n}", "section": name}) for n in range(20)]
        parts = [Part(kind="paragraph", ids=[one.id for one in added[n : n + 4]]) for n in range(0, 20, 4)]
        report.sections.append(Section(id=name, title="More", parts=parts))
        report.claims += added[: claims - len(report.claims)]
    return report


def measured(report: Report, folder: Path, rounds: int) -> dict:
    page = folder / "report.html"
    return {
        "write_seconds": timed(lambda: write_report(report, folder), rounds),
        "page_seconds": timed(lambda: render_page(report, folder), rounds),
        "md_seconds": timed(lambda: export(report, folder, "md"), rounds),
        "pdf_seconds": timed(lambda: export(report, folder, "pdf"), rounds),
        "docx_seconds": timed(lambda: export(report, folder, "docx"), rounds),
        "chromium_pdf_seconds": timed(lambda: asyncio.run(print_in_chromium(page)), rounds),
        "inspect_seconds": timed(lambda: asyncio.run(inspect_page(page)), rounds),
        "page_bytes": page.stat().st_size,
    }


async def print_in_chromium(page_file: Path) -> None:
    async with open_browser() as browser:
        page = await browser.new_page()
        await page.set_content(page_file.read_text("utf-8"))
        await page.pdf(format="A4")


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks page", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args(argv).rounds
    with TemporaryDirectory() as temporary:
        folder, start = Path(temporary), time.perf_counter()
        report = essay_report(folder)
        figures: dict = {"draw_seconds": round(time.perf_counter() - start, 3)}
        return figures | {
            f"{size}_claims": measured(lengthened(report, size), folder, rounds) for size in SIZES
        }
