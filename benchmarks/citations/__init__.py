"""Three quick reports by a small real model, scored before and after the gate by another entailment model."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

import factbound
from benchmarks import BOOK, workspace
from benchmarks._written import drafts_of, is_quotation, prose, stated, written
from benchmarks.citations.scoring import SCORER, Cited, entailed, figures, read_labels, write_sample
from benchmarks.citations.serving import MODEL, real_model
from factbound.core.claims import Verdict
from factbound.runtime.run_folder import REPORT

QUESTIONS = [
    "Why did Venus, Earth and Mars end up with such different atmospheres?",
    "How are exoplanets detected?",
    "What is the evidence for the Big Bang?",
]
PATIENCE = 3600  # seconds for one reply, on a busy machine


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks citations", description=__doc__)
    parser.add_argument("--base-url", help="a running server (default: start ../shared/tools/real-model)")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument(
        "--work", type=Path, help="where finished stages are kept; a new folder starts afresh"
    )
    parser.add_argument("--reports", type=int, choices=(1, 2, 3), default=3, help="only the first ones")
    parser.add_argument("--only", choices=["write"], help="write the reports, and score nothing yet")
    parser.add_argument("--labels", type=Path, help="of the sample (default: labels.jsonl beside it)")
    options = parser.parse_args(argv)
    work = options.work or workspace("citations")
    runs = [work / f"report{number}" for number in range(1, options.reports + 1)]
    _write(runs, options.model, options.base_url)
    reports = list(map(factbound.open_report, runs))
    about = {
        "model": reports[0].model,
        "reports": len(reports),
        "statuses": [report.status for report in reports],
        "seconds": [round(report.usage.seconds) for report in reports],
    }
    if options.only:
        return about
    before = [each for run in runs for each in _before(run)]
    after = [each for run in runs for each in _after(run)]
    supported = entailed([*before, *after], work / "entailment.json")
    sample = write_sample(before, after, work / "sample.jsonl")
    labels = options.labels or work / "labels.jsonl"
    if not labels.exists():
        print(f'Label {work / "sample.jsonl"} in {labels}: {{"id": ..., "supported": true}}', file=sys.stderr)
    return about | {
        "scorer": SCORER,
        **figures("ungated", before, supported, len(runs)),
        **figures("gated", after, supported, len(runs)),
        "gated_supported_each": [sum(supported[each.id] for each in _after(run)) for run in runs],
        "gated_uncited": sum(
            claim.verdict in (Verdict.FRAMING, Verdict.ANALYSIS) for r in reports for claim in prose(r)
        ),
        "model_labelled": read_labels(labels, sample, supported) if labels.exists() else None,
    }


def _write(runs: list[Path], model: str, base_url: str | None) -> None:
    def finished(run: Path) -> bool:
        gaps = factbound.open_report(run).gaps if (run / REPORT).exists() else ["Outage"]
        return not any(gap.startswith("Outage") for gap in gaps)

    if all(map(finished, runs)):
        return
    runs[0].parent.mkdir(parents=True, exist_ok=True)
    with nullcontext(base_url) if base_url else real_model(runs[0].parent / "server.log") as address:
        settings = factbound.load_settings(
            model={"name": model, "base_url": address, "timeout": PATIENCE}, report={"depth": "quick"}
        )
        for question, run in zip(QUESTIONS, runs, strict=False):
            print(question, file=sys.stderr)
            written(question, BOOK, run, settings)


def _before(run: Path) -> list[Cited]:
    """Each factual sentence as the writer wrote it, with the spans that the writer cited."""
    sentences = [each for draft in drafts_of(run).values() for each in draft["sentences"]]
    return [
        Cited(each["text"], each["cited"], is_quotation(each["text"], each["cited"]))
        for each in sentences
        if each["kind"] == "fact"
    ]


def _after(run: Path) -> list[Cited]:
    """Each sentence that the reader sees as a fact, checked or not, with the spans that it then cites."""
    facts = [
        c for c in prose(factbound.open_report(run)) if c.verdict not in (Verdict.FRAMING, Verdict.ANALYSIS)
    ]
    cited = [list(map(stated, claim.evidence)) for claim in facts]
    return [Cited(c.text, spans, is_quotation(c.text, spans)) for c, spans in zip(facts, cited, strict=True)]
