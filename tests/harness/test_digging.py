"""Research that follows leads, and a report that tells the truth about what it answered."""

import re

import factbound
from factbound.harness.plan import Plan, PlannedSection
from tests.harness.test_gates import TRUE, notes, texts, with_roles
from tests.support.chat_server import ChatServer
from tests.support.judge import claims_of
from tests.support.running import NO_BROWSER, VOLCANO_QUESTION, scripted_report, volcano_folder
from tests.support.scripted_roles import play, role_of, sentences_in

AIRPORT = "Did the airport close?"


def of_role(requests, role):
    return [request.text for request in requests if role_of(request) == role]


def number_of(request, title):
    return int(re.search(rf"=== Section (\d+) ===\nSection: {title}", request.text)[1])


def narrow(request):
    """A researcher who finds only the first two sentences."""
    return {"findings": [name for name, _ in sentences_in(request)[:2]]}


def test_a_researcher_s_calls_run_in_one_turn_and_its_note_reaches_the_writer(tmp_path):
    def script(request):
        if role_of(request) != "research" or "Section: Hazards" not in request.text:
            return play(request)
        if "41 * 24 = 984" not in request.text:
            calls = [("read_page", "d1"), ("compute", "41 * 24")]
            return {"step": {"calls": [{"tool": tool, "query_list": [query]} for tool, query in calls]}}
        handle = next(name for name, text in sentences_in(request) if text == TRUE)
        return {"step": {"answer": {"findings": ["s1"], "notes": [f"984 hours [{handle} = 41 * 24]"]}}}

    _, requests = scripted_report(script, tmp_path)
    [task] = [text for text in of_role(requests, "write") if "Write the section “Hazards”" in text]
    handle = re.search(r"984 hours \[(s\d+) = 41 \* 24\]", task)[1]
    assert f"[{handle}] {TRUE}" in task


def test_the_synthesis_sends_a_researcher_out_again_and_reviews_what_comes_back(tmp_path):
    def synthesis(request):
        verdict = {"section": 1, "score": 2, "lacks": "The airport.", "search_again": [AIRPORT]}
        return {"thesis": "T", "sections": [verdict]}

    report, requests = scripted_report(with_roles(synthesis=synthesis), tmp_path)
    assert AIRPORT in report.searched
    outcomes = [note.action for note in report.checks if note.stage == "research"]
    assert (outcomes[:2], set(outcomes[2:])) == (["rejected", "rejected"], {"unreviewed"})
    assert len(of_role(requests, "synthesis")) == 2
    assert any(gap.endswith(": The airport.") for gap in report.gaps)


def test_the_synthesis_may_add_a_section_and_merge_another(tmp_path):
    def synthesis(request):
        if "Section: Flights" in request.text:
            return None
        merged = {"section": number_of(request, "Hazards"), "score": 4}
        return {
            "thesis": "T",
            "sections": [merged | {"merge_into": number_of(request, "Monitoring")}],
            "new_sections": [{"title": "Flights", "goal": AIRPORT, "queries": [AIRPORT], "after": 1}],
        }

    _, requests = scripted_report(with_roles(synthesis=synthesis), tmp_path)
    written = [re.search("Write the section “(.*)”", text)[1] for text in of_role(requests, "write")]
    assert "Flights" in written and "Hazards" not in written


def test_an_argument_brings_its_evidence_under_the_same_handle(tmp_path):
    handles = []

    def synthesis(request):
        handles.append(next(name for name, text in sentences_in(request) if "14 seismometers" in text))
        argument = {"section": number_of(request, "Causes"), "argument": f"Warning works. [{handles[0]}]"}
        return {"thesis": "T", "arguments": [argument]}

    _, requests = scripted_report(with_roles(research=narrow, synthesis=synthesis), tmp_path)
    [told] = [text for text in of_role(requests, "write") if f"Warning works. [{handles[0]}]" in text]
    assert "Write the section “Causes”" in told
    assert f"[{handles[0]}] The observatory runs 14 seismometers" in told


def test_a_writer_asks_once_for_what_is_missing(tmp_path):
    def write(request):
        asks = "Write the section “Causes”" in request.text and "fence named `missing`" in request.text
        return f"```missing\n{AIRPORT}\n```" if asks else None

    _, requests = scripted_report(with_roles(research=narrow, write=write), tmp_path)
    first, second = [text for text in of_role(requests, "write") if "Write the section “Causes”" in text]
    assert "regional airport" not in first and "regional airport" in second


def test_rejected_writing_is_reviewed_again_and_leaves_a_gap(tmp_path):
    def revise(request):
        return {"weaknesses": ["No cause."], "score": 2} if "Section: Causes" in request.text else None

    report, requests = scripted_report(with_roles(revise=revise), tmp_path)
    assert sum("Section: Causes" in text for text in of_role(requests, "revise")) == 2
    assert "Causes: No cause." in report.gaps


def test_a_review_that_fails_accepts_nothing(tmp_path):
    report, _ = scripted_report(with_roles(review=lambda _: "?", revise=lambda _: "?"), tmp_path)
    assert {note.stage for note in notes(report, "unreviewed")} == {"plan", "review"}
    assert not {"plan", "writing"} & {note.stage for note in notes(report, "accepted")}


def test_writers_learn_of_the_planned_visual_and_the_ending_of_what_research_did_not_find(tmp_path):
    section = {"title": "Eruptions", "goal": "", "visuals": [{"form": "table", "subject": "its dates"}]}
    script = with_roles(
        plan=lambda _: {"title": "Kessa", "overview": "", "sections": [section]},
        research=lambda request: {"findings": ["s1 s2 s3 s4"], "gaps": ["the cost"]},
    )
    _, requests = scripted_report(script, tmp_path)
    assert all("a table of" in of_role(requests, role)[0] for role in ("research", "write"))
    assert "Not found by research: the cost" in of_role(requests, "conclude")[0]


def accounting(*coverage):
    return with_roles(
        plan=lambda request: play(request)["step"]["answer"] | {"asked": ["the cause", "the cost"]},
        conclude=lambda request: play(request) | {"coverage": list(coverage)},
    )


def test_what_the_sources_lack_is_a_gap_in_a_complete_report(tmp_path):
    script = accounting({"asked": 1, "answered_by": "c1"}, {"asked": 2, "cause": "sources"})
    report, _ = scripted_report(script, tmp_path)
    assert (report.status, report.gaps) == ("complete", ["The sources say nothing about: the cost"])


def test_a_near_miss_is_partial_and_resuming_leaves_it(tmp_path):
    script = accounting({"asked": 1, "cause": "sources"}, {"asked": 2, "answered_by": "c999"})
    report, _ = scripted_report(script, tmp_path)
    assert report.status == "partial"
    assert "The report does not cover: the cost" in report.gaps
    assert factbound.resume(report.folder).claims == report.claims


def test_an_approved_plan_keeps_its_sections_and_titles(tmp_path):
    topics = {"Overview": "Why does the volcano erupt?", "Risks": "mudflows", "Money": "price of bread"}
    sections = [PlannedSection(title=title, queries=[query]) for title, query in topics.items()]
    script = with_roles(
        research=lambda r: {"findings": [], "gaps": ["None."]} if "Section: Money" in r.text else narrow(r),
        synthesis=lambda _: {"thesis": "T", "sections": [{"section": 2, "score": 4, "merge_into": 1}]},
        write=lambda request: f"# Another title\n\n{play(request)}",
    )
    with ChatServer(script, context=8192) as server:
        settings = factbound.load_settings(model={"name": "m", "base_url": server.url}, report=NO_BROWSER)
        report = factbound.report(
            VOLCANO_QUESTION,
            docs=volcano_folder(tmp_path),
            out=tmp_path / "run",
            plan=Plan(title="Kessa", sections=sections),
            settings=settings,
        )
    assert [section.title for section in report.sections][:2] == ["Overview", "Risks"]
    assert "The sources say nothing about: Money" in report.gaps


def test_length_and_instructions_reach_the_planner_and_the_writers(tmp_path):
    report, requests = scripted_report(play, tmp_path, report={"words": 500, "instructions": "For pilots."})
    assert len(report.sections) == 1 and texts(report)
    [task] = of_role(requests, "write")
    assert "about 400 words" in task
    assert all("For pilots." in text for text in (task, *of_role(requests, "plan")))


def test_nothing_that_passed_is_judged_again(tmp_path):
    def write(request):
        return " ".join(f"Notably, {text} [{name}]" for name, text in sentences_in(request))

    def revise(request):
        name, text = sentences_in(request, "c")[0]
        return {"score": 5, "edits": [{"sentence": name, "action": "replace", "text": f"So, {text}"}]}

    report, requests = scripted_report(with_roles(research=narrow, write=write, revise=revise), tmp_path)
    claims = [claim for request in requests if role_of(request) == "judge" for claim in claims_of(request)]
    judged = [text for _, text, _ in claims if text.startswith("Notably")]
    copied = {claim.text for claim in report.summary}  # the scripted ending says these again
    assert len(judged) > len(copied) and {text for text in judged if judged.count(text) > 1} <= copied
