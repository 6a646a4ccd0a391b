"""Seals a finished run, and checks one against its seal and stored sources, with no model or network."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from factbound.checking import rule_refusal
from factbound.checking.context import DocumentSet
from factbound.checking.evidence import quoted_run
from factbound.checking.figures import check_visuals
from factbound.checking.results import CheckedClaim, RunProblem, Verification
from factbound.checking.statements import Statement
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

Fault = tuple[Verdict, str]
_EDITED: Fault = Verdict.UNCHECKED, "it was edited after it had been checked"
_MISQUOTED: Fault = Verdict.UNSUPPORTED, "it is marked as a quotation, but is not its source's text"


class Seal(BaseModel):
    """A hash of each part of a run, by which later edits are noticed. It is no signature."""

    format: Literal[1] = 1
    parts: dict[str, str]
    rules: str = ""  # a hash of the checker that was installed
    overruled: list[str] = []  # what its rules object to, and the run passed on knowing more than they do


def seal_run(folder: Path) -> None:
    report = load(folder / REPORT, Report)
    documents = {source.id: load_document(folder, source.id) for source in report.sources}
    seal = Seal(parts=_parts(folder), rules=_rules(), overruled=list(_objections(report, documents)))
    write_whole(folder / SEAL, seal.model_dump_json(indent=1).encode())


@cache
def _rules() -> str:
    return _digest(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))))


def edited_parts(folder: Path) -> set[str]:
    """The parts of a run that differ from its seal, if it has one."""
    return set(_broken_parts(load(folder / SEAL, Seal).parts, folder)) if (folder / SEAL).exists() else set()


def _broken_parts(sealed: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Each part that differs from the seal, with "changed", "removed" or "added"."""
    now = _parts(folder)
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
    problems, seal, broken = [], None, {}
    try:
        seal = load(folder / SEAL, Seal)
        broken = _broken_parts(seal.parts, folder)
    except UsageError as error:
        problems.append(RunProblem(where=SEAL, reason=f"edits cannot be ruled out. {error}"))
    problems += [RunProblem(where=part, reason=f"was {how} after the run") for part, how in broken.items()]

    documents = {}
    for source in report.sources:
        try:
            documents[source.id] = _stored(source, folder)
        except UsageError as error:
            problems.append(RunProblem(where=f"source {source.id} ({source.location})", reason=str(error)))
    documents = {name: each for name, each in documents.items() if f"sources/{name}.json" not in broken}
    parts = {each.id: f"claim {each.id}" for each in report.claims}
    parts |= {each.id: f"figure {each.id}" for each in report.figures}
    parts |= {each.id: f"table {each.id}" for each in report.tables}

    def counts(name: str) -> bool:
        """A sealed part answers only to the rules that it was written under."""
        edited = parts.get(name, "key_figures") in broken
        return not seal or edited or (seal.rules == _rules() and name not in seal.overruled)

    objections = _objections(report, documents, counts)
    faults = {
        claim.id: _lost_evidence(claim, documents)
        or objections.get(claim.id)
        or (_EDITED if parts[claim.id] in broken else None)
        for claim in report.claims
    }
    problems += [
        RunProblem(where=name, reason=why) for name, (_, why) in objections.items() if name not in faults
    ]
    return Verification(claims=list(_rechecked(report, faults)), problems=problems, sources=report.sources)


def _stored(source: Source, folder: Path) -> Document:
    original = original_path(folder, source.id)
    if not original.is_file():
        raise UsageError("its stored copy is missing")
    with original.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != source.sha256:
            raise UsageError("its stored copy was changed after the run")
    return load_document(folder, source.id)


def _rechecked(report: Report, faults: Mapping[str, Fault | None]) -> Iterator[CheckedClaim]:
    # An analysis stands once all its premises do, and they may be analyses themselves.
    waiting = {claim.id: claim for claim in report.claims if claim.verdict == Verdict.ANALYSIS}
    standing = {claim.id for claim in report.claims if not (faults[claim.id] or claim.verdict.refused)}
    standing -= waiting.keys()
    while ready := {
        name
        for name, each in waiting.items()
        if (each.premises or each.evidence) and standing >= {*each.premises}
    }:
        standing.update(name for name in ready if not faults[name])
        waiting = {name: claim for name, claim in waiting.items() if name not in ready}
    for claim in report.claims:
        fault = faults[claim.id]
        if not fault and claim.id in waiting:
            fault = Verdict.UNCHECKED, "one of its premises no longer stands"
        verdict, reason = fault or (claim.verdict, claim.reason)
        kept = claim.model_dump(include={"id", "text", "evidence", "confirmations", "disputed_by"})
        yield CheckedClaim(**kept, verdict=verdict, reason=reason)


def _lost_evidence(claim: Claim, documents: Mapping[str, Document]) -> Fault | None:
    if claim.emphasis not in claim.text:
        return Verdict.UNCHECKED, "its emphasis is no part of its text"
    if claim.verdict not in (Verdict.SUPPORTED, Verdict.ANALYSIS):
        return None
    if any(evidence.source not in documents for evidence in claim.evidence):
        return Verdict.UNCHECKED, "its source is missing or was changed"
    found = sum(bool(_span(evidence, documents)) for evidence in claim.evidence)
    if found < max(len(claim.evidence), claim.verdict == Verdict.SUPPORTED):
        return Verdict.UNSUPPORTED, "its source doesn't have the passage that it cites"
    return None


def _objections(
    report: Report, documents: Mapping[str, Document], counts: Callable[[str], bool] = lambda name: True
) -> dict[str, Fault]:
    """What the rules find wrong with the claims and visuals that count, by their ids."""
    claims = {claim.id: claim for claim in report.claims}
    found = {name: _objection(claims[name], claims, documents) for name in filter(counts, claims)}
    found |= {
        name: (Verdict.CONTRADICTED, why) for name, why in check_visuals(report, documents) if counts(name)
    }
    return {name: fault for name, fault in found.items() if fault}


def _objection(claim: Claim, claims: Mapping[str, Claim], documents: Mapping[str, Document]) -> Fault | None:
    worked = claim.verdict == Verdict.ANALYSIS and claim.workings
    if not worked and claim.verdict != Verdict.SUPPORTED:
        return None
    premises = [claims[name] for name in claim.premises if name in claims and worked]
    evidence = (each for cites in (claim, *premises) for each in cites.evidence)
    cited = tuple(dict.fromkeys(filter(None, (_span(each, documents) for each in evidence))))
    if claim.quoted and quoted_run(claim.text, cited, DocumentSet(documents)):
        return None
    texts, sums = tuple(premise.text for premise in premises), tuple(claim.workings)
    statement = Statement(claim.text, cited, "analysis" if worked else "fact", texts, workings=sums)
    if refusal := rule_refusal(statement, documents):
        return refusal.verdict, refusal.reason
    return _MISQUOTED if claim.quoted else None


def _span(evidence: Evidence, documents: Mapping[str, Document]) -> Span | None:
    try:
        span = documents[evidence.source].span(evidence.span)
    except (LookupError, ValueError):
        return None
    return span if span.text == evidence.quote else None
