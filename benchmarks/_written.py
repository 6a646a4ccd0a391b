"""A report written by a model, with a record of what its writer wrote before any gate."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import factbound
from factbound.agent.scoring import normalise
from factbound.core.claims import Claim, Evidence, Verdict
from factbound.core.documents import Span
from factbound.core.report import Report
from factbound.core.settings import Settings
from factbound.harness import gates
from factbound.harness.blocks import Draft
from factbound.runtime.events import Event
from factbound.runtime.run_folder import REPORT, REQUEST, write_whole

DRAFTS = "drafts.json"


def written(question: str, docs: Path | list[Path], folder: Path, settings: Settings) -> Report:
    """Written once. An interrupted run is resumed: its journal gives the writer's earlier replies again."""
    if (folder / REPORT).exists():
        report = factbound.open_report(folder)
        if not any(gap.startswith("Outage") for gap in report.gaps):
            return report
    with _recording(folder / DRAFTS):
        if (folder / REQUEST).exists():
            moved = {"model": {"base_url": settings.model.base_url}}
            report = factbound.resume(folder, docs=docs, settings=settings, changes=moved, listener=progress)
        else:
            report = factbound.report(question, docs=docs, out=folder, settings=settings, listener=progress)
    if outage := next((gap for gap in report.gaps if gap.startswith("Outage")), None):
        raise SystemExit(f"{outage} Run the benchmark again to go on.")
    return report


def drafts_of(folder: Path) -> dict[str, dict]:
    """By section: its `sentences` with what each cites."""
    path = folder / DRAFTS
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


@contextmanager
def _recording(path: Path) -> Iterator[None]:
    """Each draft as it is when the gate first reads it."""
    statements, drafts = gates._statements, {}

    def recorded(draft: Draft):
        if draft.pool and draft.id not in drafts:
            drafts[draft.id] = {
                "sentences": [
                    {"text": each.text, "kind": each.kind, "cited": list(map(stated, each.spans))}
                    for each in draft.prose
                    if not each.picture
                ],
            }
            write_whole(path, json.dumps(drafts, indent=1, sort_keys=True).encode())
        return statements(draft)

    with patch.object(gates, "_statements", recorded):
        yield


def stated(cited: Span | Evidence) -> dict[str, str]:
    """The cited words and their heading, alike before and after the gate."""
    heading = "".join(cited.headings[-1:]) if isinstance(cited, Span) else cited.heading
    return {"heading": heading, "text": _said(cited)}


def _said(cited: Span | Evidence) -> str:
    text = cited.text if isinstance(cited, Span) else cited.quote
    labels = ", ".join(filter(None, (cited.row_label, cited.column_label)))
    return f"{labels}: {text}." if labels else text


def prose(report: Report) -> list[Claim]:
    """The sentences of the answer and the sections, without captions, cells and the links of diagrams."""
    parts = [
        part
        for section in report.sections
        for part in section.parts
        if part.kind in ("paragraph", "item", "step")
    ]
    placed = {name for part in parts for name in part.ids} | {claim.id for claim in report.summary}
    return [
        claim
        for claim in report.claims
        if claim.id in placed and claim.verdict is not Verdict.READ_FROM_IMAGE
    ]


def words_in(report: Report) -> int:
    """Of its prose and its tables."""
    cells = [cell for table in report.tables for row in table.rows for cell in row]
    return sum(len(each.text.split()) for each in (*prose(report), *cells))


def is_quotation(text: str, cited: list[dict[str, str]]) -> bool:
    """Whether it stands word for word in what it cites, case and punctuation aside."""
    return normalise(text) in normalise(" ".join(each["text"] for each in cited))


def progress(event: Event) -> None:
    if event.kind in ("stage", "section", "notice"):
        print(event.message, file=sys.stderr)
