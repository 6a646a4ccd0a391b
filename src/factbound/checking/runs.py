"""Seals a finished run, and checks one against its seal and stored sources, with no model or network."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from factbound.checking.evidence import DocumentSet, SpanIndex
from factbound.checking.figures import check_visuals
from factbound.checking.results import CheckedClaim, Problem, Verification
from factbound.checking.statements import Statement
from factbound.checking.verdicts import MOST_CITED, ClaimCheck
from factbound.core.claims import Claim, Evidence, Verdict
from factbound.core.documents import Document, Source, Span
from factbound.core.errors import UsageError
from factbound.core.report import Report
from factbound.reading import load_document
from factbound.runtime.run_folder import REPORT, load, original_path, write_whole

SEAL = "seal.json"
PAGES = ("report.html", "report.md")
_LISTS = {
    "claims": "claim",
    "figures": "figure",
    "tables": "table",
    "sections": "section",
    "sources": "source",
}
_UNSEALED = ("usage",)


class Seal(BaseModel):
    """A hash of each part of a run, by which later edits are noticed. It is no signature."""

    format: Literal[1] = 1
    parts: dict[str, str]


def seal_run(folder: Path) -> None:
    write_whole(folder / SEAL, Seal(parts=_parts(folder)).model_dump_json(indent=1).encode())


def broken_parts(folder: Path) -> dict[str, str]:
    """Each part that differs from the seal, with "changed", "removed" or "added"."""
    sealed, now = load(folder / SEAL, Seal).parts, _parts(folder)
    broken = {
        part: "changed" if part in now else "removed" for part in sealed if sealed[part] != now.get(part)
    }
    # A file that a user or a file manager put beside the others is in no report.
    return broken | {part: "added" for part in now if part not in sealed and "/" not in part}


def _parts(folder: Path) -> dict[str, str]:
    """Of the JSON's values, not its bytes: reformatting is no edit, and any release can check it."""
    values: dict[str, Any] = {}
    for field, value in json.loads((folder / REPORT).read_text("utf-8-sig")).items():
        if field in _LISTS:
            values[f"list of {field}"] = [item["id"] for item in value]
            values |= {f"{_LISTS[field]} {item['id']}": item for item in value}
        elif field not in _UNSEALED:
            values[field] = value
    parts = {name: _digest(json.dumps(value, sort_keys=True).encode()) for name, value in values.items()}
    files = [
        *(folder / name for name in PAGES),
        *sorted(folder.glob("figures/*")),
        *sorted(folder.glob("sources/*.json")),
    ]
    for file in files:
        if file.is_file() and not file.name.startswith("."):
            # Git may change line ends on the way to another machine.
            parts[file.relative_to(folder).as_posix()] = _digest(file.read_bytes().replace(b"\r\n", b"\n"))
    return parts


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def verify_run(report: Report, folder: Path) -> Verification:
    problems, broken = [], {}
    try:
        broken = broken_parts(folder)
    except UsageError as error:
        problems.append(Problem(where=SEAL, reason=f"edits cannot be ruled out. {error}"))
    problems += [Problem(where=part, reason=f"was {how} after the run") for part, how in broken.items()]

    documents = {}
    for source in report.sources:
        try:
            documents[source.id] = _stored(source, folder)
        except UsageError as error:
            problems.append(Problem(where=f"source {source.id} ({source.location})", reason=str(error)))
    problems += [Problem(where=each.id, reason=each.reason) for each in check_visuals(report, documents)]
    intact = {name: document for name, document in documents.items() if f"sources/{name}.json" not in broken}
    claims = list(_rechecked(report, intact, broken))
    return Verification(claims=claims, problems=problems, sources=report.sources)


def _stored(source: Source, folder: Path) -> Document:
    original = original_path(folder, source.id)
    if not original.is_file():
        raise UsageError("its stored copy is missing")
    with original.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != source.sha256:
            raise UsageError("its stored copy was changed after the run")
    return load_document(folder, source.id)


def _rechecked(
    report: Report, documents: Mapping[str, Document], broken: Mapping[str, str]
) -> Iterator[CheckedClaim]:
    sources = DocumentSet(documents)
    claims = {claim.id: claim for claim in report.claims}
    faults = {
        name: _miscalculation(claim, claims, sources) or _fault(claim, sources, f"claim {name}" in broken)
        for name, claim in claims.items()
    }
    # An analysis stands once all its premises do, and they may be analyses themselves.
    waiting = {claim.id: claim.premises for claim in report.claims if claim.verdict == Verdict.ANALYSIS}
    standing = {claim.id for claim in report.claims if not (faults[claim.id] or claim.verdict.refused)}
    standing -= waiting.keys()
    while ready := [name for name, needs in waiting.items() if needs and standing.issuperset(needs)]:
        standing.update(name for name in ready if not faults[name])
        waiting = {name: needs for name, needs in waiting.items() if name not in ready}
    for claim in report.claims:
        fault = faults[claim.id]
        if not fault and claim.id in waiting:
            fault = Verdict.UNCHECKED, "one of its premises no longer stands"
        verdict, reason = fault or (claim.verdict, claim.reason)
        kept = claim.model_dump(include={"id", "text", "evidence", "confirmations", "disputed_by"})
        yield CheckedClaim(**kept, verdict=verdict, reason=reason)


def _fault(claim: Claim, sources: DocumentSet, edited: bool) -> tuple[Verdict, str] | None:
    if claim.emphasis not in claim.text:
        return Verdict.UNCHECKED, "its emphasis is no part of its text"
    if claim.verdict in (Verdict.SUPPORTED, Verdict.ANALYSIS):
        if any(evidence.source not in sources.documents for evidence in claim.evidence):
            return Verdict.UNCHECKED, "its source is missing or was changed"
        spans = tuple(filter(None, (_span(evidence, sources) for evidence in claim.evidence)))
        if len(spans) < max(len(claim.evidence), claim.verdict == Verdict.SUPPORTED):
            return Verdict.UNSUPPORTED, "its source doesn't have the passage that it cites"
    if claim.verdict == Verdict.SUPPORTED:
        check = ClaimCheck(Statement(claim.text, spans), sources, SpanIndex(()), judged=True)
        check.open()
        if check.cases and check.best.inspection.binding:
            check.search()
        if check.cases and (finding := check.best.inspection.binding) and (edited or finding.contradicts):
            return finding.verdict, finding.reason
        if claim.quoted and not (check.judgement and check.judgement.quoted):
            return Verdict.UNSUPPORTED, "it is marked as a quotation, but is not its source's text"
    return (Verdict.UNCHECKED, "it was edited after it had been checked") if edited else None


def _miscalculation(
    claim: Claim, claims: Mapping[str, Claim], sources: DocumentSet
) -> tuple[Verdict, str] | None:
    """An analysis with a number that neither its sums give, nor its premises, nor what it cites."""
    if claim.verdict != Verdict.ANALYSIS or not claim.workings:
        return None
    premises = [claims[name] for name in claim.premises if name in claims]
    evidence = [each for cites in (claim, *premises) for each in cites.evidence]
    cited = tuple(dict.fromkeys(filter(None, (_span(each, sources) for each in evidence))))
    if len(cited) > MOST_CITED:  # which of them the checker read can no longer be told
        return None
    texts = tuple(premise.text for premise in premises)
    statement = Statement(claim.text, cited, "analysis", texts, workings=tuple(claim.workings))
    check = ClaimCheck(statement, sources, SpanIndex(()), judged=True)
    check.open()
    finding = check.inference.inspection.binding if check.inference else None
    return (finding.verdict, finding.reason) if finding and finding.rule == "number" else None


def _span(evidence: Evidence, sources: DocumentSet) -> Span | None:
    try:
        span = sources.documents[evidence.source].span(evidence.span)
    except (LookupError, ValueError):
        return None
    return span if span.text == evidence.quote else None
