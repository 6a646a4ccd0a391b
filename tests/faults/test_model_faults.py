"""Whole reports with a judge that fails, replies that don't parse, and contexts that overflow."""

import base64
import json
import random
from collections import Counter

import pytest
import typst

from factbound.models import connection
from tests.faults.tides import adding, save
from tests.support.chat_server import ChatServer, Fail, Say
from tests.support.judge import is_judging
from tests.support.scripted_roles import play, role_of, sentences_in
from tests.support.web_server import article

FALSE = "The tides are caused by the wind, and the Moon has no part in them."
TRUE = "The Moon's gravity causes the tides."


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)


@pytest.fixture
def docs(tmp_path):
    return save(tmp_path / "docs")


def written_by_the_model(run):
    return run.report["title"] == "What was found" or "A plan" in (run.folder / "plan.json").read_text()


@pytest.mark.parametrize(
    "reply", [Fail(503, headers={"Retry-After": "0"}), "Purple monkey."], ids=["503", "nonsense"]
)
def test_what_a_failing_judge_never_judged_is_neither_passed_nor_refuted(report, docs, reply):
    with ChatServer(adding(FALSE, TRUE, judge=lambda request: reply)) as chat:
        run = report(docs, chat)
    assert any(map(is_judging, chat.requests))
    assert (run.status, run.report["status"]) == (3, "partial")
    assert {claim["verdict"] for claim in run.claims() if claim["text"] in (FALSE, TRUE)} == {"unchecked"}
    assert TRUE in [claim["text"] for claim in run.claims("unchecked")] and "checked" in run.gaps


def test_with_budget_for_a_quarter_of_the_claims_the_rest_are_unchecked(command, tmp_path):
    rows = [
        {
            "id": n,
            "claim": f"Boats use pier {n} at high tide.",
            "evidence": f"Pier {n} takes boats when the tide is high.",
        }
        for n in range(100, 140)
    ]
    (tmp_path / "claims.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "factbound.toml").write_text("checking.claims_per_call = 10")
    with ChatServer(play) as chat:
        model = ["--model", "scripted", "--base-url", chat.url, "--max-tokens", 3000]
        run = command("verify", "--claims", "claims.jsonl", *model)
    verdicts = Counter(json.loads(line)["verdict"] for line in run.output.splitlines())
    assert verdicts.keys() == {"supported", "unchecked"} and verdicts.total() == 40 and run.status == 3
    assert sum(request.tokens for request in chat.requests) <= 3000 and "coverage" in run.errors


DRESSED = {
    "think with braces": lambda text: f'<think>SECRET {{"a": [1}} or {{}}</think>{text}',
    "closing tag only": lambda text: f"SECRET {{maybe}}</think>\n{text}",
    "fenced with prose": lambda text: f"Here is SECRET {{it}}:\n```json\n{text}\n```\nAnything else?",
}
SPOILT = {
    "unclosed think": lambda text: f"<think>SECRET {text}",
    "missing key": lambda text: '{"SECRET": 1}',
    "null content": lambda text: Say(None),
    "cut off": lambda text: Say(text[:12], finish="length"),
    "error in a 200": lambda text: Fail(200, "SECRET upstream error"),
}


@pytest.mark.parametrize("ways", [DRESSED, SPOILT], ids=["dressed", "spoilt"])
def test_odd_replies_are_read_or_asked_again_and_no_thought_reaches_the_report(report, docs, ways):
    asked, used = Counter(), set()

    def script(request):
        text, role = json.dumps(play(request)), role_of(request)
        asked[role] += 1
        if ways is SPOILT and (asked[role] > 1 or role == "other"):
            return text
        used.add(name := list(ways)[(len(asked) if ways is SPOILT else request.number) % len(ways)])
        return ways[name](text)

    with ChatServer(script) as chat:
        run = report(docs, chat)
    assert used == set(ways) and run.status == 0 and written_by_the_model(run)
    assert "SECRET" not in run.page + json.dumps(run.report)


def test_a_server_that_refuses_one_parameter_still_writes_the_report(report, docs):
    refusal = Fail(400, "Unsupported parameter: 'stream_options'")
    with ChatServer(lambda request: refusal if "stream_options" in request.body else play(request)) as chat:
        run = report(docs, chat)
    assert "stream_options" in chat.requests[0].body and run.status == 0 and written_by_the_model(run)


@pytest.mark.parametrize("reply", [500, "la la la"])
def test_a_model_that_only_fails_or_babbles_is_given_up_within_30_calls(report, docs, reply):
    with ChatServer([reply]) as chat:
        run = report(docs, chat)
    assert len(chat.requests) <= 30 and run.status in (1, 3) and "model" in run.errors


@pytest.fixture
def large(docs):
    """The small collection, with a 2 MB data URI and a PDF of 300 pages."""
    uri = base64.b64encode(random.Random(0).randbytes(1_500_000)).decode()
    image = f'<p><img src="data:image/png;base64,{uri}" alt="Tides"></p>'
    (docs / "inline.html").write_text(
        article("Tides at a glance", "Sailors use the tides to leave port.", image)
    )
    line = "Gauge {} records the tides that the Moon causes, and pilots use its tables to bring ships in. "
    pages = ("".join(line.format(f"{page}-{n}") for n in range(6)) for page in range(300))
    (docs / "gauges.pdf").write_bytes(typst.compile("\n#pagebreak()\n".join(pages).encode()))
    return docs


@pytest.mark.parametrize("silently", [False, True])
def test_prompts_shrink_to_a_server_that_holds_few_tokens(report, large, silently):
    limit, over = 2048 if silently else 4000, []

    def script(request):
        # A refusing server counts the room for the reply too.
        if request.tokens + (0 if silently else request.body.get("max_tokens", 0)) <= limit:
            return play(request)
        over.append(request.number)
        if silently:
            return Say(json.dumps(play(request)).replace("A plan", "FROM A TAIL"), prompt_tokens=limit)
        return Fail(400, f"This model's maximum context length is {limit} tokens.")

    with ChatServer(script) as chat:
        run = report(large, chat)
    assert over and len(over) < len(chat.requests) / 2 and run.status == 0
    writing = [request for request in chat.requests if role_of(request) in ("write", "write_briefly")]
    assert writing and all(map(sentences_in, writing))
    assert "FROM A TAIL" not in (run.folder / "plan.json").read_text() and "cut to" in run.errors
    assert max(request.tokens for request in chat.requests) < 20_000
