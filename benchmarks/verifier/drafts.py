"""`factbound verify` end to end, on drafts of true and false sentences about real documents.

The sentences in memos/ are model-written and model-labelled. Tune on memos/tuning only.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import factbound
from benchmarks import DATA
from factbound.checking.results import CheckedClaim

MEMOS = Path(__file__).with_name("memos")
CASES = DATA.parent / "cases"
SETS = {
    "context": sorted(CASES.glob("context/*/expect.json")),
    "memos": sorted(CASES.glob("memos/*.json")),
    "tuning": sorted(MEMOS.glob("tuning/*.json")),
    "held_out": sorted(MEMOS.glob("held_out/*.json")),
}


def measure(names: Sequence[str] = tuple(SETS), show_misses: bool = False) -> dict[str, Any]:
    """For each set, how many true and false sentences passed, were refused or were left unchecked."""
    figures = {}
    for name in names:
        counts: dict[str, Counter[str]] = {"true": Counter(), "false": Counter()}
        for file in SETS.get(name) or [Path(name)]:
            for label, claim in verified(file):
                outcome = _outcome(claim)
                counts[label][outcome] += 1
                if show_misses and outcome != ("passed" if label == "true" else "refused"):
                    _show(f"{file.stem}: {label}, {claim.verdict}", claim)
        figures[f"drafts_{name}"] = {label: {"of": each.total(), **each} for label, each in counts.items()}
    return figures


def verified(file: Path) -> Iterator[tuple[str, CheckedClaim]]:
    """Each sentence's label and result, from a draft with a paragraph for each."""
    case = json.loads(file.read_text("utf-8"))
    labels = {text: label for label in ("false", "true") for text in case.get(label, ())}
    heading = [f"# {case['draft_heading']}"] if "draft_heading" in case else []
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft.md")
        draft.write_text("\n\n".join([*heading, *labels]), "utf-8")
        claims = factbound.verify(draft, docs=case.get("docs") or file.with_name("docs")).claims
    by_text = {claim.text: claim for claim in claims}
    return ((label, by_text[text]) for text, label in labels.items())


def _outcome(claim: CheckedClaim) -> str:
    return "refused" if claim.verdict.refused else "unchecked" if claim.verdict == "unchecked" else "passed"


def _show(title: str, claim: CheckedClaim) -> None:
    print(f"{title} {claim.score}: {claim.text}\n    {claim.reason}")
    for each in claim.evidence[:3]:
        labels = ", ".join(filter(None, (each.heading, each.row_label, each.column_label)))
        print(f"    page {each.page}, {labels}: {each.quote[:200]}", flush=True)
