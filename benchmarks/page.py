"""How long a report takes to write and export, beside Chromium printing the same page."""

import argparse
import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from factbound.render import export, write_report
from factbound.render.browser import inspect_page, open_browser
from tests.support.reports import sample_report


def timed(work: Callable[[], object], rounds: int) -> dict[str, float]:
    seconds = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return {"first": round(seconds[0], 3), "again": round(median(seconds[1:]), 3)}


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
        report, page = sample_report(folder), folder / "report.html"
        return {
            "draw_seconds": round(time.perf_counter() - start, 3),
            "write_seconds": timed(lambda: write_report(report, folder), rounds),
            "pdf_seconds": timed(lambda: export(report, folder, "pdf"), rounds),
            "docx_seconds": timed(lambda: export(report, folder, "docx"), rounds),
            "chromium_pdf_seconds": timed(lambda: asyncio.run(print_in_chromium(page)), rounds),
            "inspect_seconds": timed(lambda: asyncio.run(inspect_page(page)), rounds),
            "page_bytes": page.stat().st_size,
        }
