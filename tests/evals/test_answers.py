"""`factbound eval answers` and `compare`, with a scripted model and judge."""

import asyncio
import json

import pytest
from PIL import Image

from factbound.agent.answers import Answer
from factbound.api.evaluating import Trial, evaluate_answers
from factbound.app.cli import main
from factbound.core.report import Status
from factbound.evals.answers import score_answers
from factbound.evals.results import load_evaluation
from factbound.runtime.configuration import load_settings
from factbound.training.folder import DataFolder
from factbound.training.questions.question import Question
from tests.support.chat_server import ChatServer, Say
from tests.support.running import volcano_folder
from tests.support.web_server import Reply, WebServer, article

REPLIES = {"Capital?": "oslo.", "Tallest?": "Mt Everest", "<b>Longest?</b>": "<script>the Rhine</script>"}
ANSWERS = ["Oslo", "Mount Everest", "Nile"]


def answer(request):
    return next(reply for question, reply in REPLIES.items() if question in request.text)


def judge(request):
    return {"correct": "Everest" in request.text}


@pytest.fixture
def evaluate(tmp_path):
    rows = [{"question": question, "answer": right} for question, right in zip(REPLIES, ANSWERS, strict=True)]
    Image.new("RGB", (40, 40), "red").save(tmp_path / "here.png")
    rows[0]["image"] = "here.png"
    (tmp_path / "set.json").write_text(json.dumps([*rows, rows[0] | {"image": "absent.png"}]))

    def run(model, judging=None, *options, out="out"):
        command = [
            "eval",
            "answers",
            "custom",
            "--data",
            str(tmp_path / "set.json"),
            "--out",
            str(tmp_path / out),
        ]
        command += ["--model", "scripted", "--base-url", model.url, *(options or ["--tools", "none"])]
        return main(command + (["--judge", "judge", "--judge-url", judging.url] if judging else []))

    return run


def values(folder):
    return {each.name: (each.value, each.tasks) for each in load_evaluation(folder)[0].measures}


def test_a_failed_task_counts_and_only_it_is_done_again(evaluate, tmp_path, capsys):
    with ChatServer(answer) as model, ChatServer(judge) as judging:
        assert evaluate(model, judging) == 3
        assert values(tmp_path / "out") == {"accuracy": (50, 4), "exact match": (25, 4)}
        assert (len(model.requests), len(judging.requests)) == (3, 2)
        assert not any(request.tools for request in model.requests)
        assert "Cannot read absent.png" in capsys.readouterr().err
        (tmp_path / "absent.png").write_bytes((tmp_path / "here.png").read_bytes())
        assert evaluate(model, judging) == 0
        assert (len(model.requests), len(judging.requests)) == (4, 2)
        assert model.requests[-1].pictures
    summary, rows = load_evaluation(tmp_path / "out")
    assert (summary.measures[0].value, summary.usage.model_calls, summary.judge_usage.model_calls) == (
        75,
        4,
        2,
    )
    for page in ("summary.html", rows[2].attempt.link):
        text = (tmp_path / "out" / page).read_text("utf-8")
        assert "&lt;script&gt;the Rhine" in text
        assert "<script>" not in text


def test_a_failed_judge_is_no_score_and_is_asked_again(evaluate, tmp_path):
    with ChatServer(answer) as model, ChatServer(["no idea"]) as judging:
        assert evaluate(model, judging, "--tools", "none", "--limit", "3") == 3
        summary, rows = load_evaluation(tmp_path / "out")
        assert (summary.failed, summary.unjudged, "accuracy" in rows[1].scores) == (0, 2, False)
        assert values(tmp_path / "out") == {"exact match": (pytest.approx(100 / 3), 3)}
        judging.script = judge
        assert evaluate(model, judging, "--tools", "none", "--limit", "3") == 0
        assert len(model.requests) == 3
    assert values(tmp_path / "out")["accuracy"] == (pytest.approx(200 / 3), 3)


def test_tools_and_top_k_are_settings_and_two_runs_can_be_compared(evaluate, tmp_path, capsys):
    def searching(request):
        if len(request.messages) <= 2:
            return Say(calls=[("text_search", {"query_list": ["the Kessa volcano"]})])
        return "Mount Everest" if "Tallest?" in request.text else answer(request)

    ablated = ["--docs", str(volcano_folder(tmp_path)), "--tools", "Text_Search", "--top-k", "1"]
    with ChatServer(answer) as plain, ChatServer(searching) as model:
        evaluate(plain)
        assert evaluate(model, None, *ablated) == 2
        assert "holds an evaluation whose" in capsys.readouterr().err
        evaluate(model, None, *ablated, "--limit", "3", out="tools")
    assert model.requests[0].tools == ["text_search"]
    [trajectory, *_] = (tmp_path / "tools").glob("tasks/*/trajectory.json")
    assert len(json.loads(trajectory.read_bytes())["passages"]) == 1
    capsys.readouterr()
    folders = [str(tmp_path / name) for name in ("out", "tools")]
    assert main(["eval", "compare", *folders, "--out", str(tmp_path / "both.html")]) == 0
    assert capsys.readouterr().out == "exact match: 33.33 to 66.67, by 33.33 (n = 3)\n"
    assert "Tallest?" in (tmp_path / "both.html").read_text("utf-8")


def test_a_folder_of_other_files_is_left_alone(evaluate, tmp_path):
    with ChatServer(answer) as model:
        assert evaluate(model, out=".") == 2
    assert not model.requests
    assert not (tmp_path / "evaluation.json").exists()


def test_the_models_key_goes_only_to_its_own_server(monkeypatch):
    settings = load_settings(
        model={"name": "m", "base_url": "localhost:1", "api_key": "mine", "prompt_price": 3}
    )
    assert Trial(out="o", settings=settings).judge_settings() is None
    same = Trial(out="o", settings=settings, judge="j").judge_settings()
    assert (same.api_key.get_secret_value(), same.prompt_price) == ("mine", None)
    elsewhere = Trial(out="o", settings=settings, judge="j", judge_url="localhost:2")
    assert elsewhere.judge_settings().api_key is None
    monkeypatch.setenv("FACTBOUND_JUDGE_API_KEY", "theirs")
    assert elsewhere.judge_settings().api_key.get_secret_value() == "theirs"


def test_generated_questions_online_and_a_search_outage(tmp_path):
    question = Question(text="Tides?", answers=("the Moon",), hops=(), made_by="template", split="test")
    DataFolder(tmp_path / "data").write_rows("questions", [question])

    def searching(request):
        found = "raises the tides" in request.text
        return "Moon" if found else Say(calls=[("text_search", {"query_list": ["tides"]})])

    with ChatServer(searching) as model, WebServer() as site:
        site.add("/tides", article("Tides", "The Moon raises the tides. It does so twice a day."))
        settings = load_settings(model={"name": "scripted", "base_url": model.url})
        trial = Trial(out=tmp_path / "out", settings=settings.model_copy(update={"web": site.settings()}))
        working, site.routes["/search"] = site.routes["/search"], Reply(status=500)
        down = evaluate_answers("generated", trial, data=tmp_path / "data")
        site.routes["/search"] = working
        resumed = evaluate_answers("generated", trial, data=tmp_path / "data")
    assert [(each.failed, each.measures[0].value) for each in (down, resumed)] == [(1, 0), (0, 100)]


def test_a_folder_whose_evaluation_never_began_takes_the_corrected_command(evaluate):
    with ChatServer([401]) as refusing, ChatServer(answer) as model:
        assert evaluate(refusing, None, "--tools", "none", "--model", "misspelt") == 2
        assert evaluate(model) == 3
        assert len(model.requests) == 3
        assert evaluate(model, None, "--tools", "none", "--model", "another") == 2


def test_a_question_about_one_document_is_asked_of_that_document_alone(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    for name, count in (("north", 14), ("south", 23)):
        (docs / f"{name}.md").write_text(f"The observatory runs {count} seismometers on the volcano.")
    row = {"doc_id": "south.md", "doc_type": "Brochure", "question": "How many seismometers?", "answer": "23"}
    (tmp_path / "samples.json").write_text(json.dumps([row]))
    with ChatServer([Say(calls=[("text_search", {"query_list": ["seismometers"]})]), "23"]) as chat:
        settings = load_settings(model={"name": "scripted", "base_url": chat.url})
        trial = Trial(out=tmp_path / "out", docs=docs, settings=settings)
        evaluate_answers("mmlongbench-doc", trial, data=tmp_path / "samples.json")
    assert "23 seismometers" in chat.requests[-1].text and "14 seismometers" not in chat.requests[-1].text
    assert "the whole answer is: Not answerable" in chat.requests[0].text


def test_checked_answers_come_from_ask_and_finding_nothing_is_an_answer(tmp_path):
    (document := tmp_path / "south.md").write_text("The observatory runs 23 seismometers on the volcano.")
    answers = {"How many seismometers?": "23", "Who founded it?": "Not answerable", "Down?": "No"}
    rows = [{"doc_id": document.name, "question": text, "answer": answer} for text, answer in answers.items()]
    (data := tmp_path / "samples.json").write_text(json.dumps(rows))

    async def ask(question, *, docs, **_):
        assert docs == document
        if question == "Down?":
            return Answer(question=question, status=Status.PARTIAL, notes=["A search failed: down"])
        found = "It runs 23." if "seismometers" in question else ""
        return Answer(
            question=question, answer=found, status=Status.COMPLETE if found else Status.NO_EVIDENCE
        )

    with ChatServer([{"correct": True}]) as chat:
        settings = load_settings(model={"name": "scripted", "base_url": chat.url})
        trial = Trial(out=tmp_path / "out", docs=document, settings=settings, judge="scripted")
        summary = asyncio.run(score_answers(ask, "mmlongbench-doc", trial, data=data, checked=True))
    assert (summary.failed, values(trial.folder)) == (1, {"accuracy": (pytest.approx(200 / 3), 3)})
