import json
import re
from itertools import pairwise

import pytest

import factbound
from factbound.checking.anaphora import leans_on_previous, points_elsewhere
from factbound.reading import load_document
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


def rentals(folder):
    rows = [
        f"2024-{month:02}-01,{station},{month * size},{10 * size}"
        for month in range(1, 13)
        for station, size in (("Harbour", 2), ("Airport", 1), ("Old Town", 3))
    ]
    (folder / "rentals.csv").write_text("\n".join(["Date,Station,Rentals,Revenue (EUR)", *rows]))
    return folder / "rentals.csv"


def test_a_lone_sheet_answers_each_clause_with_a_chart(tmp_path):
    question = "Which station earns the most revenue, and how do rentals change over the year?"
    report = quoted_report(question, rentals(tmp_path), tmp_path / "run")
    ranking, trend = (figure.chart for figure in report.figures[:2])
    assert (report.status, report.gaps) == ("complete", [])
    assert [(p.label, p.value) for p in ranking.points] == [
        ("Old Town", 360),
        ("Harbour", 240),
        ("Airport", 120),
    ]
    assert (trend.form, [point.value for point in trend.points]) == ("line", list(range(6, 73, 6)))


@pytest.mark.parametrize("question", ["How has Apple's revenue changed?", "How long is a station platform?"])
def test_a_columns_name_alone_is_no_answer(tmp_path, question):
    assert quoted_report(question, rentals(tmp_path), tmp_path / "run").status == "no_evidence"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What cargo did the ship Kessa Star carry, and how many tonnes?", "70413"),
        ("Which ship was delayed by a storm?", "Amber Gull"),
    ],
)
def test_a_lone_sheet_answers_with_the_row_that_is_asked_for(tmp_path, question, answer):
    rows = [f"{name} Wind,steel,{500 + n},On time" for n in range(40) for name in ("Coral", "Arctic")]
    rows[50:50] = ["Kessa Star,wheat,70413,On time", "Amber Gull,timber,88,Delayed two days by a storm"]
    (docs := tmp_path / "docs").mkdir()
    (docs / "voyages.csv").write_text("\n".join(["Ship,Cargo,Tonnes,Remark", *rows]))
    report = quoted_report(question, docs, tmp_path / "run")
    ((row,),) = (table.rows for table in report.tables)
    assert answer in [cell.text for cell in row if cell.evidence] and not report.figures


def test_the_answer_covers_both_clauses(tmp_path):
    question = "How long do solar panels last, and how does pumped hydro store energy?"
    answer = " ".join(claim.text for claim in quoted_report(question, EXAMPLES, tmp_path).summary)
    assert "25 to 30 years" in answer and "upper reservoir" in answer


def test_no_two_visuals_stand_back_to_back(report):
    for section in report.sections:
        shown = [part.kind in ("figure", "table") for part in section.parts]
        assert (True, True) not in pairwise(shown)


def test_an_edited_plan_is_followed(tmp_path):
    docs = volcano_folder(tmp_path)
    plan = json.loads(factbound.plan(VOLCANO_QUESTION, docs=docs).model_dump_json())
    plan["sections"] = [{"title": "Watching it", "queries": ["How is the volcano monitored?"]}]
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    report = quoted_report(VOLCANO_QUESTION, docs, tmp_path / "run", plan=tmp_path / "plan.json")
    assert [section.title for section in report.sections] == ["Watching it"]
    assert re.search("seismometers|Satellites", report.markdown)
