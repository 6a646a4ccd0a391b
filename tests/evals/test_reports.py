"""DeepResearch Bench, DeepConsult and PTAHEval through the command, with a scripted judge."""

import base64
import csv
import io
import json
import re

import pytest
from PIL import Image

from factbound.app.cli import main
from factbound.evals.reference import DIMENSIONS
from factbound.evals.report_files import interleaved, whole_page
from factbound.evals.results import load_evaluation
from factbound.runtime.run_folder import load_report
from tests.support.chat_server import ChatServer
from tests.support.running import VOLCANO_QUESTION, volcano_folder
from tests.support.scripted_roles import play
from tests.support.web_server import WebServer, article


def judge(request):
    keys = sorted(request.keys)
    if keys == ["citations"]:
        sources = dict(re.findall(r"^\[(\d)\] .*?(http\S+|\w+\.md)", request.text, re.M))
        body = request.text.partition("<report>")[2]
        cited = re.findall(r"([A-Z][^.\[\n]+\.)\s\[(\d)\]", body)
        found = [{"statement": text, "source": sources[number]} for text, number in cited]
        return {"citations": [*found, {"statement": "Invented.", "source": "nowhere.example"}]}
    if "s1" in keys:
        page, _, statements = request.text.partition("</page>")
        labelled = re.findall(r"^(s\d+): (.+)", statements, re.M)
        return {key: "supported" if text in page else "unsupported" for key, text in labelled}
    if "insight_1" in keys:
        return {key: {"reason": "", "first": 6, "second": 4} for key in keys}
    if "completeness" in keys:
        better = "first" if request.text.index("Good") < request.text.index("Poor") else "second"
        return {key: {"reason": "", "better": better, "gap": 2} for key in keys}
    return {key: {"reason": "", "score": score} for key, score in zip(keys, (2, 4, 4, 5), strict=True)}


def lines(path, *rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return str(path)


def evaluate(tmp_path, *arguments):
    with ChatServer(judge) as server:
        options = ["--out", str(tmp_path / "out"), "--judge", "scripted", "--judge-url", server.url]
        status = main(["eval", *map(str, arguments), *options])
    found = load_evaluation(tmp_path / "out")[0].measures if status in (0, 3) else []
    return status, {each.name: round(each.value, 2) for each in found}, server.requests


def test_race_and_fact_of_given_reports(tmp_path):
    rubric = {
        "dimension_weight": dict.fromkeys(DIMENSIONS, 0.25),
        "criterions": {name: [{"criterion": name, "weight": 1}] for name in DIMENSIONS},
    }
    tasks = [{"id": number, "prompt": f"Tides {number}?"} for number in (1, 2)]
    with WebServer() as site:
        site.add(
            "/tides", article("Tides", "The Moon raises the tides. It does so twice a day, on every coast.")
        )
        text = (
            "The Moon raises the tides. [1] The Moon raises the tides. [1] Mars too. [1] Wind too. [2]"
            f"\n\n[1] {site.url}/tides - Tides\n[2] {site.url}/gone - Gone"
        )
        status, scores, requests = evaluate(
            tmp_path,
            *("drb", lines(tmp_path / "query.jsonl", *tasks), "--intranet-host", site.host),
            *("--articles", lines(tmp_path / "ours.jsonl", tasks[0] | {"article": text})),
            *(
                "--references",
                lines(tmp_path / "theirs.jsonl", *(task | {"article": "Tides."} for task in tasks)),
            ),
            *("--criteria", lines(tmp_path / "criteria.jsonl", *(task | rubric for task in tasks))),
        )
    assert status == 3  # the second report is missing, and halves the scores
    wanted = {"RACE": 30, "citation accuracy": 50, "effective citations": 0.5, "unknown citations": 0.5}
    assert wanted.items() <= scores.items()
    assert "http" not in requests[0].text
    submitted = (tmp_path / "out" / "submission.jsonl").read_text("utf-8").splitlines()
    assert list(map(json.loads, submitted)) == [tasks[0] | {"article": text}, tasks[1] | {"article": ""}]


def test_deepconsult_asks_three_times_in_each_order(tmp_path):
    rows = "question,baseline_answer,candidate_answer\nA?,Poor,=Good\nB?,Good,Poor\nC?,Poor,Good\nD?,Poor,\n"
    (tmp_path / "set.csv").write_text(rows)
    _, scores, requests = evaluate(tmp_path, "deepconsult", tmp_path / "set.csv")
    assert {"wins": 50, "ties": 0, "losses": 50, "score": (7 + 3 + 7 + 0) / 4}.items() <= scores.items()
    orders = [r.text.index("Good") < r.text.index("Poor") for r in requests if "A?" in r.text]
    assert sorted(orders) == [False] * 3 + [True] * 3
    with (tmp_path / "out" / "submission.csv").open(newline="") as file:
        assert list(csv.reader(file))[1] == ["A?", "Poor", " =Good"]


def test_our_own_reports_are_written_with_an_ablation_and_scored_offline(tmp_path):
    tasks = [{"id": 1, "prompt": VOLCANO_QUESTION}, {"id": 2, "prompt": "Who wrote the opera Carmen?"}]
    with ChatServer(play, context=8192) as model:
        status, scores, _ = evaluate(
            tmp_path,
            *("drb", lines(tmp_path / "query.jsonl", *tasks), "--docs", volcano_folder(tmp_path)),
            *("--model", "scripted", "--base-url", model.url, "--depth", "quick"),
            *("--without", "verifier", "--without", "hooks", "--without", "images"),
        )
    summary, rows = load_evaluation(tmp_path / "out")
    assert (status, summary.failed, summary.settings["gates"]) == (3, 1, False)
    assert (scores["citation accuracy"], scores["unknown citations"]) == (100, 0)
    report = load_report((tmp_path / "out" / rows[0].attempt.link).parent)
    assert "unchecked" in {claim.verdict for claim in report.claims}
    assert summary.usage.model_calls >= report.usage.model_calls > 0


async def test_linked_and_lazy_pictures_are_put_into_the_page(tmp_path):
    async def fetch(address):
        return (tmp_path / address.rpartition("/")[2]).read_bytes()

    Image.new("RGB", (600, 400), "red").save(tmp_path / "a.png")
    Image.new("RGB", (500, 400), "blue").save(tmp_path / "b.png")
    html = """<p>Größe.</p><img src="data:," data-src="a.png"><p>Then.</p>
    <picture><source srcset="b.png 2x"><img src="//pictures.example/b.png"></picture>"""
    text, pictures = interleaved(await whole_page(html, tmp_path, fetch))
    assert text.startswith("Größe.")
    assert [Image.open(io.BytesIO(each)).width for each in pictures] == [600, 500]


def picture_in(request):
    [address] = request.pictures
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))


def test_ptah_shows_the_judge_the_pictures_in_place_and_the_first_screen(tmp_path):
    (tmp_path / "notes").mkdir()
    Image.new("RGB", (600, 400), "red").save(tmp_path / "notes" / "a chart.png")
    text = "# Tides\n\nBefore it.\n\n![A chart](a%20chart.png)\n\nAfter it.\n\n![Lost](lost.png)\n"
    (tmp_path / "notes" / "tides.md").write_text(text)
    status, scores, (content, look) = evaluate(tmp_path, "ptah", tmp_path / "notes" / "tides.md")
    assert (status, scores["ICQ"], scores["MPQ"], scores["visual clarity"]) == (0, 3.75, 3.75, 5)
    assert re.search(
        r"Before it\.\s+\[Picture 1 stands here\].*After it\..*broken picture", content.text, re.S
    )
    assert picture_in(content).getpixel((9, 9))[0] > 240
    assert picture_in(look).size == (1000, 2000)
    assert picture_in(look).getpixel((300, 350))[1] < 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("![](http://127.0.0.1:9/a.png)", "--fetch"),
        ("![](../a.png)", "outside its folder"),
        (" ", "is empty"),
    ],
)
def test_ptah_refuses_what_it_could_not_show(text, cause, tmp_path, capsys):
    (tmp_path / "a.md").write_text(text)
    assert evaluate(tmp_path, "ptah", tmp_path / "a.md") == (2, {}, [])
    assert cause in capsys.readouterr().err
