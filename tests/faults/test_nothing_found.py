"""No report is made from nothing, and an outage is never taken for an absence."""

import json

import pytest

from tests.faults.tides import CHEESE, PAGES, QUESTION
from tests.support.chat_server import ChatServer
from tests.support.scripted_roles import play
from tests.support.web_server import Reply, article, in_turn

TITLES = list(PAGES)


@pytest.mark.parametrize("off_topic", [False, True])
@pytest.mark.parametrize("with_model", [False, True])
def test_no_results_or_off_topic_pages_give_a_stated_gap(report, site, off_topic, with_model):
    site.routes |= {"/cheese": CHEESE, "/search": {"results": [{"url": f"{site.url}/cheese"}] * off_topic}}
    with ChatServer(play) as chat:
        run = report(site, chat if with_model else None)
    assert (run.status, run.report["status"], run.claims()) == (3, "no_evidence", [])
    assert run.gaps and "outage" not in run.gaps.lower()


@pytest.mark.parametrize(
    "reply", [Reply(status=500), Reply("<p>Wait</p>", 202), {}], ids=["500", "202", "{}"]
)
def test_a_search_outage_is_named_and_resume_finishes_the_report(report, command, site, reply):
    site.routes["/search"] = reply
    run = report(site)
    assert (run.status, run.report["status"]) == (3, "partial") and "Outage" in run.gaps
    site.routes["/search"] = site.searxng
    run = command("resume", "run")
    assert run.status == 0 and run.claims("supported") and "Outage" not in run.gaps


def test_one_sections_search_failing_leaves_the_others_and_names_the_outage(report, site, tmp_path):
    sections = [{"title": title, "goal": title, "queries": [title]} for title in TITLES]
    (tmp_path / "plan.json").write_text(json.dumps({"title": QUESTION, "sections": sections}))
    site.interfere = lambda request: Reply(status=500) if request.query.get("q") == TITLES[2] else None
    run = report(site, None, "--plan", "plan.json")
    assert (run.status, run.report["status"]) == (3, "partial") and run.claims("supported")
    assert TITLES[2] in run.gaps and "HTTP 500" in run.gaps


def test_a_rate_limit_and_a_500_word_question_do_not_stop_a_report(report, site):
    site.routes["/search"] = in_turn(Reply({}, 429, {"Retry-After": "0.1"}), site.searxng)
    preamble = "I sail along the coast every summer and I watch the tides from my boat. " * 33
    run = report(site, question=preamble + QUESTION)
    assert run.status == 0 and run.claims("supported")
    assert max(len(request.query["q"].split()) for request in site.asked("/search")) <= 32


def test_a_page_that_was_not_read_is_listed_and_never_cited(report, site):
    url = site.add("/walled", article("Just a moment...", "Checking your browser."), about=QUESTION)
    run = report(site)
    assert run.status == 0 and [each["location"] for each in run.report["unread"]] == [url]
    assert url not in [source["location"] for source in run.report["sources"]]
    assert "bot challenge" in run.page
