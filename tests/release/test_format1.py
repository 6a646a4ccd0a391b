"""Two runs and a library that release 0.1.0 stored, in format1.zip. Never make them again with later code."""

import json
import zipfile
from pathlib import Path

import pytest

import factbound
from factbound.reading import load_document


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format1.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def holds(new, old):
    """Whether every field that was stored is still there, with its value."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ["run", "chart-run"])
def test_a_run_opens_whole_verifies_and_exports(stored, name):
    run = stored / name
    report = factbound.open_report(run)
    assert holds(report.model_dump(mode="json"), json.loads((run / "report.json").read_text("utf-8")))
    for source in report.sources:
        old = json.loads((run / "sources" / f"{source.id}.json").read_text("utf-8"))
        assert holds(load_document(run, source.id).model_dump(mode="json"), old)
    found = factbound.verify(run)
    assert found.ok, found.problems
    assert [claim.verdict for claim in found.claims] == [claim.verdict for claim in report.claims]
    assert "Cedar Mills" in factbound.export(run, "md", stored / "out.md").read_text("utf-8")
    assert factbound.resume(run).claims == report.claims


def test_an_edited_run_is_still_noticed(stored):
    file = stored / "run" / "report.json"
    file.write_text(file.read_text("utf-8").replace("8,400", "9,400"), "utf-8")
    assert not factbound.verify(stored / "run").ok


def test_stored_tables_gain_their_values(stored):
    (source,) = factbound.open_report(stored / "run").sources
    values = [span.value for span in load_document(stored / "run", source.id).spans() if span.value]
    assert (values[0].amount, values[0].unit, values[0].period) == (6_900_000, "$", "2020")


def test_a_library_is_searched_cited_and_added_to(stored):
    (stored / "draft.md").write_text("Cedar Mills had revenue of $8.4 million in 2023.")
    (claim,) = factbound.verify(stored / "draft.md", library=stored / "library").claims
    assert claim.verdict == "supported"
    assert 8_400_000 in [evidence.value.amount for evidence in claim.evidence if evidence.value]
    (stored / "kiln.txt").write_text("The kiln holds eighty pots.")
    with factbound.Library(stored / "library") as library:
        assert library.picture(library.search("mill wheel", images=True)[0]).startswith(b"\x89PNG")
        assert library.index([stored / "kiln.txt"]).added == 1
        assert library.search("kiln", k=1)[0].location == "kiln.txt"
        assert library.search("teachers at the school", k=1)[0].location == "school.pdf"
