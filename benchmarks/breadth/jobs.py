"""Each job times one call, and then stops the benchmark if its result is wrong."""

import io
import json
import random
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import docx
import pypdfium2
from PIL import Image

from benchmarks.breadth.inputs import KESSA_SECTIONS, Planted
from benchmarks.breadth.manual import Section
from benchmarks.breadth.meter import metered
from tests.support.chat_server import ChatServer
from tests.support.drawings import worn

PLANNED_SECTIONS, CLAIMS, QUERIES = 2, 50, 100
MEASURES = [
    *("Revenue", "Cost of sales", "Gross profit", "Research and development", "Operating income"),
    *("Interest expense", "Income tax expense", "Net income", "Diluted earnings per share", "Inventories"),
    *("Cash and cash equivalents", "Accounts receivable", "Total current assets", "Goodwill", "Total assets"),
    *("Accounts payable", "Total current liabilities", "Long-term debt", "Retained earnings", "Total equity"),
    *("Depreciation and amortization", "Operating cash flow", "Capital expenditures", "Dividends paid"),
    "Who is the auditor?",
]
_SENTENCE = re.compile(r"(?:^|(?<=[a-z]{3}\. ))(?:The|A|Each) [a-z][a-zA-Z ,-]{60,160}[a-z]{3}\.(?= [A-Z]|$)")


@dataclass
class Case:
    """One collection at one scale, through one interface."""

    through: Any
    scale: int
    planted: Planted
    sections: list[Section]  # of the book
    model: ChatServer
    figures: dict[str, dict] = field(default_factory=dict)
    run: Path = Path()  # the latest

    @contextmanager
    def timed(self, job: str) -> Iterator[None]:
        with metered(self.through.heard) as self.figures[job]:
            yield

    def require(self, holds: object, wanted: str) -> None:
        if not holds:
            raise SystemExit(f"Wrong result of {list(self.figures)[-1]} at scale {self.scale}: {wanted}.")

    def require_quoted(self, words: str) -> dict:
        made = json.loads((self.run / "report.json").read_bytes())
        quotes = re.findall(r'"quote": "(.*?)"(?<!\\")', json.dumps(made, ensure_ascii=False))
        self.require(made["status"] == "complete", f"the report is {made['status']}: {made['gaps']}")
        self.require(any(words in quote for quote in quotes), f"no evidence holds {words!r}")
        return made

    def claim_quoting(self, words: str) -> dict:
        claims = json.loads((self.run / "report.json").read_bytes())["claims"]
        return next(claim for claim in claims if any(words in each["quote"] for each in claim["evidence"]))


def read(case: Case) -> None:
    with case.timed("read"):
        text = case.through.read()
    case.require(case.planted.answer in text, "the answer was not read")


def extract(case: Case) -> None:
    """25 cells a filing."""
    with case.timed("extract"):
        rows = case.through.extract(MEASURES)["rows"]
    cells = [cell for row in rows for cell in row["cells"]]
    case.require(any(case.planted.answer in row["cells"][0]["text"] for row in rows), "a revenue is wrong")
    case.require(3 * sum(bool(cell["evidence"]) for cell in cells) > len(cells), "most cells are empty")
    case.figures["extract"]["cells"] = len(cells)


def edit(case: Case) -> None:
    """A sentence of the latest report is reworded, so that a model must read it. That is then undone."""
    claim = case.claim_quoting("oceanic plate")
    reworded = "An oceanic plate sinking under the island makes the Kessa volcano erupt."
    with case.timed("edit"):
        case.through.edit(case.run, claim["id"], reworded)
    case.require(reworded in (case.run / "report.md").read_text("utf-8"), "the edit is not in the report")
    with case.timed("undo"):
        case.through.undo(case.run)
    case.require(case.claim_quoting("oceanic plate") == claim, "the sentence did not come back")


def view(case: Case) -> None:
    span = case.claim_quoting(case.planted.quoted)["evidence"][0]["span"]
    with case.timed("view"):
        shown = case.through.view(case.run, span)
    case.require(shown["boxes"], "nothing is marked on the page")


def report(case: Case) -> None:
    """With nothing cached, if it is the first job."""
    with case.timed("report"):
        case.run = case.through.report(case.planted.question)
    case.require_quoted(case.planted.quoted)


def ask(case: Case) -> None:
    with case.timed("ask"):
        answer = case.through.ask(case.planted.short_question)
    case.require(case.planted.answer in str(answer["passages"][0]), "the answer is not in the first passage")


def report_with_model(case: Case) -> None:
    with case.timed("report_with_model"):
        case.run = case.through.report(case.planted.question, model=True)
    case.require(case.require_quoted(case.planted.quoted)["usage"]["model_calls"], "no model was called")


def resume(case: Case) -> None:
    """As after a kill just before the report was written."""
    case.run = shutil.copytree(case.run, case.through.new_run(), ignore=shutil.ignore_patterns("report.*"))
    calls = len(case.model.requests)
    with case.timed("resume"):
        case.through.resume(case.run)
    case.require_quoted(case.planted.quoted)
    case.require(len(case.model.requests) == calls, "a finished call was made again")


def long_report(case: Case) -> None:
    """By a plan of 2 or 20 sections, on the book's longest topics."""
    topics = [section for section in case.sections if len(section.title.split()) > 2]
    topics.sort(key=lambda section: -len(section.markdown))
    sections = [{"title": section.title} for section in topics[: PLANNED_SECTIONS * case.scale]]
    (plan := case.through.scratch / "plan.json").write_text(json.dumps({"title": "A", "sections": sections}))
    with case.timed("long_report"):
        case.run = case.through.report("How is the Linux kernel configured and run?", plan=plan)
    case.require(len(case.require_quoted("")["claims"]) >= 4 * len(sections), "it has too few claims")


def extend(case: Case) -> None:
    with case.timed("extend"):
        case.through.extend(case.run, "The hazards of the Kessa volcano")
    case.require_quoted("Mudflows")


def export(case: Case) -> None:
    """Of the extended report."""
    readers = {
        "pdf": lambda data: [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data)],
        "docx": lambda data: [each.text for each in docx.Document(io.BytesIO(data)).paragraphs],
    }
    for to, read in readers.items():
        with case.timed(f"export_{to}"):
            data = case.through.export(case.run, to)
        case.require("Mudflows" in " ".join(read(data)), "the last section is missing")


def verify_run(case: Case) -> None:
    with case.timed("verify_run"):
        found = case.through.verify_run(case.run)
    case.require(found["sources"] and found["ok"], "the run does not pass")


def verify_report(case: Case) -> None:
    rows, file = _claims(case), case.through.scratch / "draft.md"
    file.write_text("\n\n".join(row["claim"] for row in rows), "utf-8")
    with case.timed("verify_report"):
        found = case.through.verify_report(file)
    _require_verdicts(case, rows, found)


def verify_claims(case: Case) -> None:
    rows, file = _claims(case), case.through.scratch / "claims.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)), "utf-8")
    with case.timed("verify_claims"):
        found = case.through.verify_claims(file)
    _require_verdicts(case, rows, found)


def index(case: Case) -> None:
    """The search that follows checks it."""
    with case.timed("index"):
        case.through.index()


def search(case: Case) -> None:
    with case.timed("search"):
        hits = case.through.search(case.planted.short_question)
    case.require(case.planted.answer in hits[0]["text"], "the answer is not in the first passage")


def search_pictures(case: Case) -> None:
    crop = case.through.scratch / "crop.jpg"
    worn(Image.open(case.through.docs / "eruption.jpg"), (0.1, 0.1, 0.1, 0.1)).save(crop)
    for job, query in ("by_text", {"text": "the eruption of 1987"}), ("by_picture", {"image": crop}):
        with case.timed(f"search_pictures_{job}"):
            hits = case.through.search(**query, images=True)
        case.require(hits[0]["image"] == "eruption.jpg", "another picture came first")


def retrieve(case: Case) -> None:
    """One request of 100 or 1,000 queries."""
    openings = [text[:80] for section in case.sections for text in section.paragraphs]
    queries = random.Random(0).sample(openings, QUERIES * case.scale - 1)
    with case.timed("retrieve"):
        results = case.through.retrieve([*queries, case.planted.short_question])
    case.require(all(results) and case.planted.answer in results[-1][0]["contents"], "a query is unanswered")


def _claims(case: Case) -> list[dict]:
    """Of ten sentences from the book, six are quoted, three reworded so that a model must read them, and one
    is given an invented date."""
    found = {
        sentence: text
        for section in case.sections
        if section not in KESSA_SECTIONS
        for text in section.paragraphs
        for sentence in _SENTENCE.findall(text)
    }
    rows = []
    for number, sentence in enumerate(random.Random(0).sample(sorted(found), CLAIMS * case.scale)):
        kind = "quoted" if number % 10 < 6 else "reworded" if number % 10 < 9 else "false"
        opening = {"quoted": "", "reworded": "In fact, ", "false": "Since March 1931, "}[kind]
        claim = f"{opening}{sentence[0].lower()}{sentence[1:]}" if opening else sentence
        rows.append({"id": f"{kind}-{number}", "claim": claim, "evidence": found[sentence]})
    return rows


def _require_verdicts(case: Case, rows: list[dict], found: dict) -> None:
    passed = {claim["text"] for claim in found["claims"] if claim["verdict"] == "supported"}
    for kind, least, most in ("quoted", 0.85, 1), ("reworded", 0.5, 1), ("false", 0, 0):
        verdicts = [row["claim"] in passed for row in rows if row["id"].startswith(kind)]
        case.require(least <= sum(verdicts) / len(verdicts) <= most, f"{sum(verdicts)} {kind} claims passed")
