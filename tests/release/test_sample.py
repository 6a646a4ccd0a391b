"""The README's sample is a stored run, which every later release must open whole."""

from pathlib import Path

import factbound

SAMPLE = Path(__file__).parents[2] / "examples" / "sample"


def test_the_sample_opens_and_verifies():
    report = factbound.open_report(SAMPLE)
    assert report.status == "complete"
    assert report.summary and report.figures and report.tables
    assert factbound.verify(SAMPLE).ok
