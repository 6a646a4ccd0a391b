"""Tables, subheadings and lists that a writer wrote go through the gates like its sentences."""

import re

import pytest

import factbound
from factbound.harness.blocks import Draft, DraftBlock, Sentence
from factbound.harness.gates import _behind_caption
from tests.harness.test_gates import TRUE, editing, notes, texts, with_roles
from tests.support.judge import rule
from tests.support.running import scripted_report
from tests.support.scripted_roles import marked, play, role_of, sentences_in

TABLE = """Table: The eruption

| Measure | Value |
|---|---|
| Length of the eruption | {length} [{handle}] |
| Duration of the eruption | 41 days [{handle}] |
"""


def ending_with(markdown, **values):
    """The section on eruptions ends with some Markdown, in which `handle` cites the eruption's length."""

    def write(request):
        if "Write the section “Eruptions”" in request.text:
            sentences = sentences_in(request)
            [handle] = [name for name, text in sentences if text == TRUE]
            return f"{' '.join(marked(sentences))}\n\n{markdown.format(handle=handle, **values)}"
        return None

    return write


def cells(report):
    return [[cell.text for cell in row] for table in report.tables for row in table.rows]


def test_a_wrong_cell_is_repaired(tmp_path):
    repair = editing("14 days", action="replace", text="41 days")
    report, _ = scripted_report(
        with_roles(write=ending_with(TABLE, length="14 days"), revise=repair), tmp_path
    )
    assert cells(report) == [["Length of the eruption", "41 days"], ["Duration of the eruption", "41 days"]]
    assert report.tables[0].caption == "The eruption"
    assert [each.quote for each in report.tables[0].rows[0][1].evidence] == [TRUE]
    assert factbound.verify(report.folder).ok


def test_a_table_that_loses_too_much_goes_with_its_lead_in(tmp_path):
    write = ending_with(f"The figures differ:\n\n{TABLE}", length="14 days")
    report, _ = scripted_report(with_roles(write=write), tmp_path)
    assert not report.tables
    assert not {"The figures differ:", "The eruption"} & set(texts(report))
    assert "Nothing written about this passed the checks: The eruption" in report.gaps


def test_a_tables_caption_may_rest_on_the_text_that_shares_its_words():
    warning = Sentence("Phone and online polls are not comparable.")
    caption = Sentence("Views by party; phone and online figures are not comparable", kind="framing")
    cell = Sentence("73%")
    table = DraftBlock([caption, cell], form="table")
    draft = Draft("s1", "Views", [DraftBlock([warning, Sentence("Rain fell.")])], [])
    assert _behind_caption(draft, table, caption) == [caption, cell, warning]


def test_a_cell_may_be_a_judgement(tmp_path):
    rows = "| Farmers | Plan for weeks |\n| Pilots | Wait |"
    table = f"| Who | Advice [infer {{handle}}] |\n|-|-|\n{rows}"
    report, _ = scripted_report(with_roles(write=ending_with(table)), tmp_path)
    claims = {claim.id: claim for claim in report.claims}
    advice = claims[report.tables[0].rows[0][1].claim]
    assert (advice.verdict, [claims[name].text for name in advice.premises]) == ("analysis", [TRUE])
    assert factbound.verify(report.folder).ok


def test_a_subheading_is_checked_and_needs_text_under_it(tmp_path):
    false = "The eruption lasted 900 days"
    steps = "1. **First:** the eruption went on for 41 days. [{handle}]"
    write = ending_with(f"## {false}\n\n## Its length\n\n{steps}\n\n## What came after")
    report, _ = scripted_report(with_roles(write=write), tmp_path)
    claims = {claim.id: claim for claim in report.claims}
    parts = [part for section in report.sections for part in section.parts if part.kind != "paragraph"]
    assert [(part.kind, claims[part.ids[0]].emphasis) for part in parts] == [
        ("heading", ""),
        ("step", "First:"),
    ]
    assert [note.reason for note in notes(report, "repaired")] == ["the source says 41 days, not 900 days"]
    assert {"The eruption lasted 41 days", "What came after"} <= {
        note.text for note in notes(report, "removed")
    }


def test_the_opening_s_table_is_no_part_of_the_answer(tmp_path):
    def conclude(request):
        handle = next(name for name, text in sentences_in(request, "c") if text == TRUE)
        answer = f"The volcano's eruption went on for 41 days. [{handle}]"
        return {"title": "Kessa", "answer": [answer], "table": TABLE.format(length="41 days", handle=handle)}

    report, _ = scripted_report(with_roles(write=ending_with(""), conclude=conclude), tmp_path)
    assert [table.section for table in report.tables] == ["summary"]
    assert [claim.text for claim in report.summary] == ["The volcano's eruption went on for 41 days."]


def test_a_worked_value_in_the_opening_s_table_keeps_its_source(tmp_path):
    def conclude(request):
        name = re.search(r"\[(c\d+) inferred\] That is 984", request.text)[1]
        table = TABLE.format(length="984 hours", handle=name).replace("41 days", "984 hours")
        return play(request) | {"table": table}

    write = ending_with("That is 984 hours of ash. [infer {handle} = 41 * 24]")
    report, _ = scripted_report(with_roles(write=write, conclude=conclude), tmp_path)
    assert [each.quote for each in report.tables[0].rows[0][1].evidence] == [TRUE]
    assert factbound.verify(report.folder).ok


def test_a_reply_that_cites_nothing_is_asked_for_again(tmp_path):
    def write(request):
        return None if "no sentence was followed by" in request.text else "I cannot help with that."

    report, _ = scripted_report(with_roles(write=write), tmp_path)
    assert report.status == "complete"
    assert "I cannot help with that." not in report.model_dump_json()


def test_a_writer_that_forgets_to_cite_has_its_spans_found(tmp_path):
    def write(request):
        return " ".join(f"In fact, {text}" for _, text in sentences_in(request) * 2)

    report, _ = scripted_report(with_roles(write=write), tmp_path)
    claim = next(claim for claim in report.claims if claim.text == f"In fact, {TRUE}")
    assert claim.verdict == "supported" and TRUE in [each.quote for each in claim.evidence]


@pytest.mark.parametrize(("hours", "kept"), [(984, True), (948, False)])
def test_a_worked_value_is_recomputed_from_its_sum(tmp_path, hours, kept):
    worked = f"That is {hours} hours of ash."
    write = ending_with(worked + " [infer {handle} = 41 * 24]")
    report, _ = scripted_report(with_roles(write=write), tmp_path)
    assert [claim.workings for claim in report.claims if claim.text == worked] == [["41 * 24"]] * kept
    assert factbound.verify(report.folder).ok


def test_an_inference_shows_the_passage_that_only_it_recalls(tmp_path):
    inference = "The eruption lasted 41 days, so farmers should plan for weeks."

    def write(request):
        handles = {text: name for name, text in sentences_in(request)}
        if TRUE not in handles:
            return None
        facts = " ".join(f"{text} [{name}]" for text, name in handles.items() if text != TRUE)
        return f"{facts} {inference} [infer {handles[TRUE]}]"

    report, _ = scripted_report(with_roles(write=write), tmp_path)
    claim = next(claim for claim in report.claims if claim.text == inference)
    assert (claim.verdict, [each.quote for each in claim.evidence]) == ("analysis", [TRUE])
    assert factbound.verify(report.folder).ok


def test_a_refused_chart_is_sent_back_once(tmp_path):
    chart = '{{"kind": "chart", "form": "bar", "measure": "Days", "points": [["Ash", "99", "{handle}"]]}}'
    script = with_roles(write=ending_with(f"```visual\n{chart}\n```"))
    report, requests = scripted_report(script, tmp_path)
    [asked] = [
        request.text
        for request in requests
        if role_of(request) == "revise" and "The visual {" in request.text
    ]
    assert next(note.reason for note in notes(report, "removed") if note.stage == "visuals") in asked


def test_the_judge_reads_a_subheading_that_seems_only_a_topic(tmp_path):
    sly = "Officials lied about the eruption"
    write = ending_with(f"## {sly}\n\nThe eruption went on for 41 days. [{{handle}}]")
    script = with_roles(write=write, judge=lambda r: rule(r, lambda claim: "no" if claim == sly else "yes"))
    report, _ = scripted_report(script, tmp_path)
    assert sly in [note.text for note in notes(report, "removed")]
    assert sly not in texts(report)


def test_a_sentence_that_breaks_off_is_not_shipped(tmp_path):
    report, _ = scripted_report(with_roles(write=ending_with("The eruption lasted, [{handle}]")), tmp_path)
    assert any("breaks off" in note.reason for note in report.checks)
    assert "The eruption lasted," not in texts(report)
