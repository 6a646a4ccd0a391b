"""What each gate and hook of a finished run cost, and what it did."""

from collections import Counter

from factbound.core.report import GateNote, Report

# The stage of `Report.usage` that pays for each. Some are parts of another's calls, and cannot be told apart.
PAID_BY = {
    "plan_rubric": "plan_review",
    "research_gate": "synthesis",
    "claim_check": "check",
    "section_rubric": "review",
    "visual_check": "visuals",
    "final_gate": "",
    "hook_section": "",
    "hook_overall": "",
    "hook_image": "image_refine",
    "hook_html_refine": "html_refine",
}
PART_OF = {
    "final_gate": "claim_check",
    "hook_section": "section_rubric",
    "hook_overall": "the ending",
    "hook_image": "section_rubric",
}
BY_STAGE = {
    "plan": "plan_rubric",
    "research": "research_gate",
    "synthesis": "research_gate",
    "writing": "claim_check",
    "review": "section_rubric",
    "visuals": "visual_check",
    "final": "final_gate",
    "section_refine": "hook_section",
    "overall_refine": "hook_overall",
    "image_refine": "hook_image",
    "html_refine": "hook_html_refine",
}


def account(report: Report) -> dict[str, dict]:
    """For each gate and hook: its own calls and tokens, and how many pieces of work met each end."""
    outcomes: dict[str, Counter[str]] = {name: Counter() for name in PAID_BY}
    for note in report.checks:
        outcomes.setdefault(_gate_of(note), Counter())[_outcome(note)] += 1
    rows = {}
    for name, counts in outcomes.items():
        usage = report.usage.stages.get(PAID_BY.get(name, ""))
        calls, tokens = (
            (usage.model_calls, usage.prompt_tokens + usage.completion_tokens) if usage else (0, 0)
        )
        shared = {"part_of": PART_OF[name]} if name in PART_OF else {}
        rows[name] = {"calls": calls, "tokens": tokens, **shared, **dict(sorted(counts.items()))}
    return rows


def _gate_of(note: GateNote) -> str:
    # Earlier runs recorded a section's rubric under "writing", where a rejection looks like a claim's.
    if note.stage == "writing" and note.action in ("accepted", "unreviewed"):
        return "section_rubric"
    return BY_STAGE.get(note.stage, note.stage)


def _outcome(note: GateNote) -> str:
    """A hook's edit that passed its check is named by its kind: reworded, added or deleted."""
    is_edit = note.action == "accepted" and note.stage in ("section_refine", "overall_refine")
    return note.reason.rstrip(".").lower() if is_edit else note.action
