"""`ask` over real files, encoders and checker, with a scripted model."""

import json
import re

import numpy as np
import pytest
from PIL import Image

from factbound.api.asking import ask
from factbound.app.cli import main
from factbound.core.errors import OutageError, UsageError
from factbound.models import connection
from tests.support.chat_server import ChatServer, Say
from tests.support.judge import is_judging, rule
from tests.support.pdfs import typeset

HEIGHT = "Olympus Mons rises 22 kilometres above the plains of Mars."
QUESTION = "How high is Olympus Mons?"
MOONS = "Jupiter has four large moons, which Galileo discovered in 1610."


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "mars.md").write_text(
        f"# Mars\n\nOlympus Mons is the tallest volcano in the solar system. {HEIGHT} "
        "Lava once flowed across Tharsis.\n\n![Olympus Mons from orbit](olympus.png)\n"
    )
    (folder / "jupiter.md").write_text(f"# Jupiter\n\n{MOONS}\n")
    blobs = np.random.default_rng(1).integers(0, 255, (12, 16, 3), dtype=np.uint8)
    Image.fromarray(blobs).resize((640, 480), Image.Resampling.BICUBIC).save(folder / "olympus.png")
    return folder


def asked(docs, *replies, question=QUESTION):
    """A reply's {words} become the handle of the sentence that starts with them."""
    turns = []

    def script(request):
        if is_judging(request):
            return rule(request)
        turns.append(request)
        reply = replies[min(len(turns), len(replies)) - 1]
        if not isinstance(reply, str):
            return reply
        return re.sub(
            r"\{(.*?)\}", lambda words: re.search(rf"(\[s\d+\]) {words[1]}", request.text)[1], reply
        )

    with ChatServer(script) as server:
        return ask(question, docs=docs, model="scripted", base_url=server.url), turns


def test_an_answer_cites_the_sources_own_words(docs):
    answer, turns = asked(docs, "Olympus Mons is **22 kilometres** high {Olympus Mons rises}.")
    assert (answer.status, answer.answer, len(turns)) == (
        "complete",
        "Olympus Mons is 22 kilometres high.",
        1,
    )
    assert [evidence.quote for evidence in answer.claims[0].evidence] == [HEIGHT]
    assert [source.location for source in answer.sources] == ["mars.md"]
    assert answer.usage.model_calls >= 1


def test_a_wrong_number_is_sent_back_and_then_removed(docs):
    wrong = "Olympus Mons rises 27 kilometres above the plains of Mars {Olympus Mons rises}."
    answer, turns = asked(docs, wrong, HEIGHT)
    assert "27 kilometres" in turns[1].last
    assert (answer.status, answer.answer) == ("complete", HEIGHT)
    answer, _ = asked(docs, f"{HEIGHT} {wrong}")
    assert (answer.status, answer.answer, len(answer.removed)) == ("partial", HEIGHT, 1)
    answer, _ = asked(docs, wrong)
    assert (answer.status, answer.answer) == ("no_evidence", "")
    assert HEIGHT in answer.passages[0].text


def test_the_model_can_search_on(docs):
    search = Say(calls=[("text_search", {"query_list": ["Who discovered the moons of Jupiter?"]})])
    answer, _ = asked(docs, search, f"{MOONS} {{Jupiter has}}")
    assert (answer.status, len(answer.searched), answer.sources[0].location) == ("complete", 2, "jupiter.md")


@pytest.mark.parametrize("reply", ["NOT_FOUND", "France won it.", HEIGHT])
def test_what_the_sources_do_not_answer_gets_no_answer(docs, reply):
    answer, _ = asked(docs, reply, question="Who won the football World Cup in 2018?")
    assert (answer.status, answer.answer) == ("no_evidence", "")


def test_a_bare_name_needs_a_sentence_that_gives_it_as_the_answer(docs):
    question = "Which is the tallest volcano in the solar system?"
    assert asked(docs, "Olympus Mons {Olympus Mons is}", question=question)[0].status == "complete"
    assert asked(docs, "Tharsis {Lava}", question=question)[0].status != "complete"


def test_a_failing_model_is_an_outage_and_a_mute_one_leaves_the_passages(docs, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)
    with pytest.raises(OutageError, match="HTTP 500"):
        asked(docs, 500)
    answer, _ = asked(docs, Say())
    assert (answer.status, "no usable reply" in answer.notes[0]) == ("partial", True)
    assert HEIGHT in answer.passages[0].text


def test_with_no_model_it_marks_the_answer_above_the_passages(docs, capsys):
    assert main(["ask", QUESTION, "--docs", str(docs)]) == 0
    printed = capsys.readouterr().out
    assert "**" in printed.splitlines()[0] and "No model is named" in printed
    assert HEIGHT in printed
    assert MOONS not in printed
    assert main(["ask", "Who won the World Cup?", "--docs", str(docs), "--json"]) == 3
    assert json.loads(capsys.readouterr().out)["status"] == "no_evidence"


def test_a_picture_finds_its_page(docs, tmp_path):
    Image.open(docs / "olympus.png").resize((320, 240)).save(tmp_path / "photo.jpg")
    answer = ask("What is this?", images=tmp_path / "photo.jpg", docs=docs)
    assert (answer.status, answer.pictures[0].image) == ("complete", "olympus.png")
    assert any(HEIGHT in passage.text for passage in answer.passages)


def test_the_command_prints_citations_and_stops_at_a_cap(docs, capsys):
    with ChatServer([HEIGHT]) as server:
        command = ["ask", QUESTION, "--docs", str(docs), "--model", "scripted", "--base-url", server.url]
        assert main(command) == 0
        assert capsys.readouterr().out.startswith(f"{HEIGHT} [1]\n\n[1] mars.md: “{HEIGHT}”")
        assert main([*command, "--max-tokens", "50"]) == 3
        assert "cap of 50 tokens" in capsys.readouterr().out
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("question", "image", "cause"),
    [(" ", None, "empty"), ("What?", "absent.png", "no file"), ("What?", "mars.md", "Cannot read mars.md")],
)
def test_bad_input_names_its_cause(docs, question, image, cause):
    with pytest.raises(UsageError, match=cause):
        ask(question, images=[docs / image] if image else [], docs=docs)


def test_a_question_typed_in_another_encoding_is_still_printed_as_json(docs, capsys):
    main(["ask", "How tall is Olympus Mons, caf\udce9?", "--docs", str(docs), "--json"])
    assert json.loads(capsys.readouterr().out)["question"].endswith("caf\ufffd?")


def test_what_only_a_look_at_the_pages_could_answer_is_not_said_to_be_absent(tmp_path):
    (tmp_path / "talk.pdf").write_bytes(typeset(f"= Mars\n{HEIGHT}\n#pagebreak()\n= Jupiter\n{MOONS}"))
    looked = ask("Which colour has the chart of Mars?", docs=tmp_path)
    assert looked.status == "partial" and looked.passages and "vision model" in looked.notes[-1]
    assert ask("Who won the World Cup of 1998?", docs=tmp_path).status == "no_evidence"
