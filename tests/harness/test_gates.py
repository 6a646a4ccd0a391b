"""A scripted model makes each mistake that a gate must catch."""

import re

import pytest

from benchmarks.harness.gates import account
from factbound.core.errors import FactboundError
from factbound.harness.assembly import require_page_shows_checked_text
from tests.support.chat_server import Fail
from tests.support.judge import rule
from tests.support.running import scripted_report, volcano_folder
from tests.support.scripted_roles import as_answer, play, role_of, sentences_in

TRUE = "The eruption of the volcano lasted 41 days."


def with_roles(**roles):
    """Plays every role, but for those that are given and answer."""

    def script(request):
        reply = roles[role](request) if (role := role_of(request)) in roles else None
        return play(request) if reply is None else as_answer(request, reply)

    return script


def writing(*extra):
    """The writer of the section on eruptions adds sentences, as (text, kind, cites)."""

    def write(request):
        handles = {text: name for name, text in sentences_in(request)}
        own = " ".join([f"{text} [{name}]" for text, name in handles.items() if text != TRUE][:6])
        if "Write the section “Eruptions”" not in request.text:
            return own
        marks = {"fact": "[{}]", "analysis": "[infer {}]", "framing": ""}
        added = (f"{text} {marks[kind].format(cites or handles[TRUE])}" for text, kind, cites in extra)
        return f"{own}\n\n{' '.join(added)}"

    return write


def editing(target, **edit):
    def reply(request):
        found = re.search(rf"\[(c\d+)(?: \w+)?\] {re.escape(target)}", request.text)
        return play(request) | {"edits": [{"sentence": found[1], **edit}] if found else []}

    return reply


def texts(report):
    return [claim.text for claim in report.claims]


def notes(report, action):
    return [note for note in report.checks if note.action == action]


@pytest.mark.parametrize("depth", ["quick", "standard"])
def test_every_role_is_played(tmp_path, depth):
    report, requests = scripted_report(play, tmp_path, depth=depth)
    assert report.status == "complete"
    assert len(report.sections) >= 3
    assert report.summary
    assert report.usage.model_calls == len(requests)
    wanted = {"plan", "review", "research", "synthesis", "write", "revise", "conclude"}
    assert set(map(role_of, requests)) >= (wanted if depth == "standard" else {"write_briefly"})


def test_a_wrong_number_is_repaired(tmp_path):
    wrong, right = "The eruption went on for 14 days.", "The eruption went on for 41 days."
    script = with_roles(
        write=writing((wrong, "fact", None)), revise=editing(wrong, action="replace", text=right)
    )
    report, requests = scripted_report(script, tmp_path)
    assert right in texts(report)
    assert wrong not in texts(report)
    assert [(note.text, note.replacement) for note in notes(report, "repaired")] == [(wrong, right)]
    assert any(re.search("refused: .*41", request.text) for request in requests)


@pytest.mark.parametrize("kind", ["fact", "analysis", "framing"])
def test_no_label_lets_a_false_sentence_through(tmp_path, kind):
    wrong = "The eruption of the volcano lasted 400 days."
    report, _ = scripted_report(with_roles(write=writing((wrong, kind, None))), tmp_path)
    assert wrong not in texts(report)
    assert wrong in [note.text for note in report.checks if note.action in ("removed", "quoted", "repaired")]


def test_a_true_sentence_under_an_invented_handle_finds_its_span(tmp_path):
    report, _ = scripted_report(with_roles(write=writing((TRUE, "fact", "s999"))), tmp_path)
    [claim] = [claim for claim in report.claims if claim.text == TRUE]
    assert [evidence.quote for evidence in claim.evidence] == [TRUE]


def test_an_analysis_is_linked_to_its_premise_or_else_to_its_passage(tmp_path):
    analysis = "Farmers would be wise to plan for weeks of disruption."
    write = writing((TRUE, "fact", None), (analysis, "analysis", None))

    def judge(request):
        return rule(request, lambda claim: "yes" if f"(inference) {claim}" in request.text else "no")

    (kept := tmp_path / "kept").mkdir()
    report, _ = scripted_report(with_roles(write=write, judge=judge), kept)
    claims = {claim.text: claim for claim in report.claims}
    assert (claims[analysis].verdict, claims[analysis].premises) == ("analysis", [claims[TRUE].id])

    report, _ = scripted_report(
        with_roles(write=write, judge=judge, conclude=editing(TRUE, action="delete")), tmp_path
    )
    [claim] = [claim for claim in report.claims if claim.text in (TRUE, analysis)]
    assert (claim.premises, [each.quote for each in claim.evidence]) == ([], [TRUE])


def test_no_analysis_is_left_resting_on_a_removed_claim(tmp_path):
    wrong, advice = "The eruption of the volcano was staged.", "Nobody need fear the volcano."

    def judge(request):
        refused = {wrong} if f"(inference) {advice}" in request.text else {wrong, advice}
        return rule(request, lambda claim: "no" if claim in refused else "yes")

    write = writing((wrong, "fact", "s999"), (advice, "framing", None))
    report, _ = scripted_report(with_roles(write=write, judge=judge), tmp_path)
    assert not {wrong, advice} & set(texts(report))


@pytest.mark.parametrize("hook", ["revise", "conclude"])
def test_a_hook_cannot_spoil_a_checked_sentence(tmp_path, hook):
    spoilt = "The eruption of the volcano lasted 410 days."
    roles = {"write": writing((TRUE, "fact", None)), hook: editing(TRUE, action="replace", text=spoilt)}
    report, _ = scripted_report(with_roles(**roles), tmp_path)
    assert TRUE in texts(report)
    assert spoilt not in texts(report)
    assert spoilt in [note.text for note in notes(report, "rejected")]


def test_what_each_hook_changed_is_recorded_as_its_own(tmp_path):
    reworded = "The volcano's eruption lasted 41 days."
    script = with_roles(
        write=writing((TRUE, "fact", None)),
        revise=editing(TRUE, action="replace", text=reworded),
        conclude=editing(reworded, action="delete"),
    )
    gates = account(scripted_report(script, tmp_path)[0])
    assert gates["hook_section"]["reworded"] == gates["hook_overall"]["deleted"] == 1
    assert gates["plan_rubric"]["calls"] == gates["plan_rubric"]["accepted"] == 1
    assert gates["section_rubric"]["calls"] == gates["section_rubric"]["accepted"] > 1


def test_hooks_can_be_switched_off(tmp_path):
    hooks = ["section", "image", "overall", "html_generate", "html_refine", "render"]
    script = with_roles(write=writing((TRUE, "fact", None)), conclude=editing(TRUE, action="delete"))
    report, requests = scripted_report(script, tmp_path, report={"skip_hooks": hooks})
    assert TRUE in texts(report)
    assert not any("stumble" in request.text for request in requests)


def test_a_false_title_is_replaced(tmp_path):
    def conclude(request):
        name, text = sentences_in(request, "c")[0]
        return {"title": "Kessa killed 9,000 people in 1987", "answer": [f"{text} [{name}]"]}

    report, _ = scripted_report(with_roles(conclude=conclude), tmp_path)
    assert report.title == "A plan"


def test_a_rejected_plan_is_mended_with_the_feedback(tmp_path):
    def review(request):
        if "Title: A plan" in request.text:
            return {"weaknesses": ["Mudflows are missing."], "score": 2, "faulted": [1]}
        return None

    def mend(request):
        assert "Mudflows are missing." in request.text
        new = {"number": 20, "title": "Mudflows", "goal": "Where?", "queries": ["mudflows"]}
        return {"title": "Better", "changed": [new], "order": [20, 2, 2, 99]}

    report, requests = scripted_report(with_roles(review=review, mend_plan=mend), tmp_path)
    first, second = (
        re.findall(r"^\d+\. (.*?): ", each.text, re.M) for each in requests if role_of(each) == "review"
    )
    assert second == ["Mudflows", first[1]]
    assert [(note.action, note.text) for note in report.checks if note.stage == "plan"] == [
        ("rejected", "A plan"),
        ("accepted", "Better"),
    ]


def test_retries_are_bounded_and_end_in_a_stated_gap(tmp_path):
    report, requests = scripted_report(
        with_roles(review=lambda _: {"weaknesses": ["Too thin."], "score": 1}), tmp_path
    )
    assert list(map(role_of, requests)).count("mend_plan") == 1
    assert any("Too thin." in gap for gap in report.gaps)


def test_a_writer_that_says_nothing_true_is_replaced_by_quotations(tmp_path):
    def write(_):
        return "The moon is made of 12 cheeses. [s1]"

    report, _ = scripted_report(with_roles(write=write, judge=lambda r: rule(r, lambda _: "no")), tmp_path)
    assert len(report.claims) >= 8
    assert all(claim.quoted for claim in report.claims)


def test_the_last_gate_reads_the_page(tmp_path):
    report, _ = scripted_report(play, tmp_path, depth="quick")
    page = report.html.read_text("utf-8")
    require_page_shows_checked_text(report, page)
    with pytest.raises(FactboundError, match="does not show the text that was checked"):
        require_page_shows_checked_text(report, page.replace("volcano", "glacier"))


def test_without_gates_nothing_is_passed_off_as_checked(tmp_path):
    wrong = "The eruption of the volcano lasted 400 days."
    script = with_roles(write=writing((wrong, "fact", None)))
    report, requests = scripted_report(script, tmp_path, report={"gates": False})
    assert wrong in texts(report)
    assert ({claim.verdict for claim in report.claims}, report.status) == ({"unchecked"}, "partial")
    assert not {"judge", "review"} & set(map(role_of, requests))


def test_an_outage_is_named_without_the_server_s_address(tmp_path):
    refusal = Fail(402, "No credit is left.")
    report, _ = scripted_report(lambda r: refusal if role_of(r) == "write" else play(r), tmp_path)
    assert report.status == "partial"
    assert any("Outage" in gap for gap in report.gaps)
    assert "127.0.0.1" not in report.model_dump_json() + report.html.read_text("utf-8")


def test_a_restatement_is_a_repeat(tmp_path):
    again = "The volcano's eruption lasted 41 days."
    report, _ = scripted_report(
        with_roles(write=writing((TRUE, "fact", None), (again, "fact", None))), tmp_path
    )
    assert TRUE in texts(report)
    assert again in [note.text for note in notes(report, "removed") if "repeats" in note.reason]


def test_a_quotation_does_not_borrow_another_antecedent(tmp_path):
    stranded = "As a result, the airport closed for two weeks."
    (volcano_folder(tmp_path) / "ash.md").write_text(
        f"# Ash\n\nThe Kessa volcano threw ash over the island. {stranded}"
    )

    def write(request):
        handles = {text: name for name, text in sentences_in(request)}
        kept = [text for text in handles if "threw ash" not in text]
        kept.sort(key=lambda text: text == stranded)
        return " ".join(f"{text} [{handles[text]}]" for text in kept[-8:])

    report, _ = scripted_report(with_roles(write=write), tmp_path)
    assert stranded in [note.text for note in notes(report, "removed") if "antecedent" in note.reason]
