"""Reports with no model: their size, whether each quotation is in its file, and their time and memory."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
import unicodedata
from pathlib import Path
from statistics import median

import lxml.html

import factbound
from benchmarks import BOOK
from factbound.core.settings import home

TIMED = "Why did Venus, Earth and Mars end up with such different atmospheres?"
ASTRONOMY = [
    TIMED,
    "How do stars die?",
    "What is dark matter and how do we know it exists?",
    "How are exoplanets detected?",
    "How did the Moon form?",
    "What is the evidence for the Big Bang?",
    "Compare comets, asteroids and meteorites",
    "Where does the Sun get its energy?",
    "How do astronomers measure distances to stars and galaxies?",
    "Could anything be living elsewhere in the solar system?",
]
PYTHON = [
    "How does asyncio run tasks concurrently, and how are they cancelled?",
    "How does logging work in Python?",
    "How does Python manage memory?",
    "How do threads, processes and coroutines differ?",
]


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks reports", description=__doc__)
    parser.add_argument("--python-docs", type=Path, help="the html folder of Debian's python3.11-doc")
    parser.add_argument("--keep", type=Path, help="leave the reports here, to read them")
    parser.add_argument("--only", choices=["content", "speed"])
    options = parser.parse_args(argv)
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "content":  # first, since a child's peak memory starts at its parent's
            figures |= _speed(Path(scratch))
        if options.only != "speed":
            runs = options.keep or Path(scratch)
            figures["astronomy"] = _content(ASTRONOMY, BOOK, runs / "astronomy")
            if options.python_docs:
                figures["python"] = _content(PYTHON, options.python_docs, runs / "python")
    return figures


def _content(questions: list[str], docs: Path, runs: Path) -> dict:
    settings = factbound.load_settings(report={"skip_hooks": ["html_refine", "render"]})
    rows = []
    for number, question in enumerate(questions):
        report = factbound.report(question, docs=docs, out=runs / str(number), settings=settings)
        files = {source.id: _letters(_text_of(docs / source.location)) for source in report.sources}
        quotes = [(each.source, each.quote) for claim in report.claims for each in claim.evidence]
        rows.append(
            {
                "sections": len(report.sections),
                "cited_claims": sum(bool(claim.evidence) for claim in report.claims),
                "figures": len(report.figures),
                "not_in_file": [quote for source, quote in quotes if _letters(quote) not in files[source]],
            }
        )
        print(question, json.dumps(rows[-1], ensure_ascii=False), file=sys.stderr)
    least = {
        f"least_{name}": min(row[name] for row in rows) for name in ("sections", "cited_claims", "figures")
    }
    return {"reports": len(rows), **least, "quotes_not_in_file": sum(len(row["not_in_file"]) for row in rows)}


def _text_of(page: Path) -> str:
    """Read with lxml alone, so that Factbound's reader doesn't check itself."""
    data = gzip.decompress(page.read_bytes()) if page.suffix == ".gz" else page.read_bytes()
    return lxml.html.fromstring(data, parser=lxml.html.HTMLParser(encoding="utf-8")).text_content()


def _letters(text: str) -> str:
    """Without spaces, or marks that stand for <sup> and <sub>: 10²³ is 1023 in the file's text."""
    folded = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    return "".join(character for character in folded if not character.isspace() and character not in "^_()")


def new_home(scratch: Path) -> dict[str, str]:
    """The environment of a home with nothing cached but the encoders."""
    (scratch / "home").mkdir()
    (scratch / "home" / "models").symlink_to(home() / "models")
    return {"FACTBOUND_HOME": str(scratch / "home")}


def _speed(scratch: Path) -> dict:
    environment = os.environ | new_home(scratch)
    command = ["report", TIMED, "--docs", str(BOOK), "--out"]
    cold, *warm = (timed([*command, str(scratch / f"run{number}")], environment) for number in range(4))
    return {
        "cold_seconds": cold[0],
        "warm_seconds": median(seconds for seconds, _ in warm),
        "peak_megabytes": max(megabytes for _, megabytes in (cold, *warm)),
        "help_seconds": median(timed(["--help"], environment)[0] for _ in range(5)),
    }


def timed(arguments: list[str], environment: dict[str, str]) -> tuple[float, int]:
    """Wall seconds of one command, and the peak memory of its largest process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "factbound", *arguments]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    return round(time.perf_counter() - start, 2), used.ru_maxrss // 1024
