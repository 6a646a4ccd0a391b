"""Model-written sentences whose words a source has, in a context that changes their meaning."""

import json
from pathlib import Path

import pytest

import factbound

CASES = sorted(Path(__file__).with_name("context").iterdir())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_only_what_holds_in_its_context_is_supported(case, tmp_path):
    expected = json.loads((case / "expect.json").read_text("utf-8"))
    heading = [f"# {expected['draft_heading']}"] if "draft_heading" in expected else []
    draft = tmp_path / "draft.md"
    draft.write_text("\n\n".join([*heading, *expected["false"], *expected.get("true", ())]), "utf-8")
    claims = factbound.verify(draft, docs=case / "docs").claims[len(heading) :]
    assert [claim.text for claim in claims if claim.verdict == "supported"] == expected.get("true", [])
    assert not [claim.text for claim in claims if claim.verdict == "framing"]
