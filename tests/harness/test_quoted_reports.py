import json
import re

import pytest

import factbound
from factbound.harness.references import leans_on_previous, points_elsewhere
from factbound.runtime.run_folder import load_document
from tests.support.running import EXAMPLES, QUESTION, VOLCANO_QUESTION, quoted_report, volcano_folder


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return quoted_report(QUESTION, EXAMPLES, tmp_path_factory.mktemp("run"))


def prose(report):
    claims = {claim.id: claim for claim in report.claims}
    parts = [part for section in report.sections for part in section.parts if part.kind == "paragraph"]
    return [report.summary, *([claims[name] for name in part.ids] for part in parts)]


def test_sections_follow_the_question(report):
    assert report.status == "complete"
    assert {"Solar", "Wind", "Nuclear", "Cost", "Emissions", "Reliability"} <= {
        s.title for s in report.sections
    }
    assert len(report.claims) >= 40
    assert len(report.figures) >= 3
    assert all((report.folder / figure.file).is_file() for figure in report.figures)


def test_every_sentence_is_its_source_s_own(report):
    locations = {source.id: source.location for source in report.sources}
    in_files = 0
    for claim in (claim for paragraph in prose(report) for claim in paragraph):
        [evidence] = claim.evidence
        assert claim.verdict == "supported"
        assert (
            claim.text
            == evidence.quote
            == load_document(report.folder, evidence.source).span(evidence.span).text
        )
        if locations[evidence.source].endswith(".txt"):
            assert claim.text in " ".join((EXAMPLES / locations[evidence.source]).read_text("utf-8").split())
        in_files += (EXAMPLES / locations[evidence.source]).is_file()
    assert in_files >= 40


def test_nothing_repeats_or_dangles(report):
    texts = [claim.text for paragraph in prose(report) for claim in paragraph]
    assert len(set(texts)) == len(texts)
    assert not any(map(points_elsewhere, texts))
    assert not any(leans_on_previous(paragraph[0].text) for paragraph in prose(report))


def test_a_warm_cache_changes_nothing(report, tmp_path):
    cold, warm = (quoted_report(QUESTION, EXAMPLES, tmp_path / name) for name in ("cold", "warm"))
    assert report.claims == cold.claims == warm.claims
    assert cold.figures == warm.figures


def test_the_run_folder_reveals_no_path(report):
    for name in ("report.json", "report.html", "report.md", "request.json", "plan.json", "journal.jsonl"):
        assert str(EXAMPLES.parent) not in (report.folder / name).read_text("utf-8")


def test_shared_words_are_not_an_answer(tmp_path):
    question = "Which wind instruments play in a baroque orchestra?"
    report = quoted_report(question, EXAMPLES, tmp_path)
    assert (report.status, report.claims) == ("no_evidence", [])
    assert question in report.searched
    assert question in report.html.read_text("utf-8")


def test_other_words_find_the_answer(tmp_path):
    report = quoted_report("What makes Kessa blow up?", volcano_folder(tmp_path), tmp_path / "run")
    assert any("Gas pressure" in claim.text or "oceanic plate" in claim.text for claim in report.claims)


def test_files_with_one_fact_each(tmp_path):
    docs = tmp_path / "docs"
    docs.mkdir()
    for number in range(30):
        (docs / f"well-{number}.txt").write_text(
            f"Well {number} in the Tarn valley is {100 + 7 * number} metres deep."
        )
    report = quoted_report("How deep are the wells of the Tarn valley?", docs, tmp_path / "run")
    assert len(report.sources) >= 15


def test_notes_without_sentences_still_answer(tmp_path):
    (tmp_path / "notes.md").write_text(
        "# Launch\n\n- Launch date of the Heron app: 4 March 2031\n- Budget 2 million\n"
    )
    report = quoted_report("When is the launch of the Heron app?", tmp_path / "notes.md", tmp_path / "run")
    assert any("4 March 2031" in claim.text for claim in report.claims)


def test_an_edited_plan_is_followed(tmp_path):
    docs = volcano_folder(tmp_path)
    plan = json.loads(factbound.plan(VOLCANO_QUESTION, docs=docs).model_dump_json())
    plan["sections"] = [{"title": "Watching it", "queries": ["How is the volcano monitored?"]}]
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    report = quoted_report(VOLCANO_QUESTION, docs, tmp_path / "run", plan=tmp_path / "plan.json")
    assert [section.title for section in report.sections] == ["Watching it"]
    assert re.search("seismometers|Satellites", report.markdown)
