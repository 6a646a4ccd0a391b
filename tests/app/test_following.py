import shutil

import pytest

import factbound
from factbound.api.follow_up import extend
from factbound.app.cli import main
from factbound.core.errors import FactboundError, UsageError
from factbound.harness.extension import NothingToAddError
from tests.support.chat_server import ChatServer
from tests.support.running import EXAMPLES, NO_BROWSER, quoted_report
from tests.support.scripted_roles import as_answer, first_sentence, play, role_of, sentences_in
from tests.support.web_server import WebServer, article

QUESTION, TOPIC = "Why does the Kessa volcano erupt?", "Coffee farming"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name[0] != "."}


def concluding(request):
    """It keeps to its section, and writes a conclusion."""
    reply = play(request)
    if role_of(request) == "research":
        about = "offee" if TOPIC in request.text else "volcano"
        findings = [name for name, text in sentences_in(request) if about in text]
        return as_answer(request, {"findings": findings})
    if role_of(request) == "conclude":
        [name] = [name for name, text in sentences_in(request, "c") if "14 seismometers" in text]
        said = "On the slopes of the volcano, the observatory runs 14 seismometers."
        return reply | {"conclusion": f"{said} [{name}]"}
    return reply


def test_a_section_is_added_from_the_stored_sources_when_the_folder_is_gone(quoted, wider_docs, capsys):
    shutil.rmtree(wider_docs)
    assert main(["extend", str(quoted.folder), TOPIC]) == 0
    assert "docs is no longer there" in capsys.readouterr().err
    longer = factbound.open_report(quoted.folder)
    assert [section.title for section in longer.sections] == [*(s.title for s in quoted.sections), TOPIC]
    assert longer.claims[: len(quoted.claims)] == quoted.claims
    assert "3 tonnes of coffee" in longer.markdown
    assert len({claim.text for claim in longer.claims}) == len(longer.claims)
    assert all(note in longer.checks for note in quoted.checks)
    assert set(quoted.searched) < set(longer.searched) and set(quoted.gaps) <= set(longer.gaps)
    assert longer.usage.seconds > quoted.usage.seconds
    assert factbound.verify(quoted.folder).ok


@pytest.mark.parametrize("topic", ["The rules of cricket", QUESTION])
def test_with_nothing_new_to_say_the_run_stays_as_it_was(tmp_path, docs, topic):
    (docs / "kessa.md").write_text(
        "The Kessa volcano erupts because an oceanic plate sinks beneath the island."
    )
    folder = quoted_report(QUESTION, docs, tmp_path / "run").folder
    before = contents(folder)
    with pytest.raises(NothingToAddError):
        extend(folder, topic)
    assert main(["extend", str(folder), topic]) == 3
    assert contents(folder) == before


def test_a_model_writes_it_before_the_conclusion_and_an_outage_changes_nothing(tmp_path, wider_docs, plan):
    with ChatServer(concluding, context=8192) as chat:
        settings = factbound.load_settings(
            model={"name": "scripted", "base_url": chat.url}, report=NO_BROWSER
        )
        given = {"docs": wider_docs, "plan": plan, "settings": settings}
        first = factbound.report(QUESTION, out=tmp_path / "run", **given)
        assert first.sections[-1].id == "conclusion"

        before = contents(first.folder)
        chat.script = lambda request: 402 if role_of(request) == "write" else concluding(request)
        with pytest.raises(FactboundError):
            extend(first.folder, TOPIC)
        assert contents(first.folder) == before

        def careless(request):
            reply = concluding(request)
            if role_of(request) == "write":
                added = ["The volcanic soil yields 70 tonnes of coffee a hectare.", first.claims[-2].text]
                reply += "".join(f" {text} {first_sentence(reply)[1]}" for text in added)
            return reply

        chat.script, calls = careless, len(chat.requests)
        longer = extend(first.folder, TOPIC)
    assert [section.id for section in longer.sections] == ["s1", "s2", "conclusion"]
    assert longer.usage.model_calls == first.usage.model_calls + len(chat.requests) - calls
    new = [claim.text for claim in longer.claims if claim.section == "s2"]
    assert new and "70 tonnes" not in " ".join(new) and not set(new) & {claim.text for claim in first.claims}
    assert factbound.verify(first.folder).ok


def test_new_documents_are_stored_and_no_visual_is_lost_or_repeated(tmp_path):
    docs = tmp_path / "docs"
    shutil.copytree(EXAMPLES / "figures", docs / "figures")
    shutil.copy(EXAMPLES / "life-cycle-emissions.html", docs)
    first = quoted_report("What are the life-cycle emissions of electricity?", docs, tmp_path / "run")
    shutil.copy(EXAMPLES / "storage.md", docs)
    longer = extend(first.folder, "battery storage")
    assert first.figures and longer.sections[-1].title == "Battery storage"
    assert {figure.id for figure in first.figures} <= {figure.id for figure in longer.figures}
    captions = [figure.caption for figure in longer.figures]
    assert len(set(captions)) == len(captions)
    assert "storage.md" in {source.location for source in longer.sources}
    assert factbound.verify(first.folder).ok


def test_an_edited_run_gets_no_new_seal(quoted):
    page = quoted.folder / "report.json"
    page.write_text(page.read_text().replace("oceanic plate", "meteorite"))
    with pytest.raises(UsageError, match="was changed"):
        extend(quoted.folder, TOPIC)


def test_a_run_from_elsewhere_is_followed_up_with_no_search_of_the_web(quoted, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("factbound.api.requests.cache_folder", lambda _: tmp_path / "another machine")
    with WebServer() as site:
        assert (
            main(["ask", "How many tourists climb Kessa?", "--run", str(quoted.folder), *site.options()[1:]])
            == 0
        )
        assert "9,000 tourists" in capsys.readouterr().out
        settings = factbound.load_settings().model_copy(update={"web": site.settings()})
        assert extend(quoted.folder, TOPIC, settings=settings).sections[-1].title == TOPIC
        assert not site.requests


def test_a_model_answers_from_the_stored_sources_under_the_checker(quoted, wider_docs):
    shutil.rmtree(wider_docs)

    def script(request):
        if role_of(request) == "judge":
            return play(request)
        [name] = [name for name, text in sentences_in(request) if "9,000" in text]
        return f"About 9,000 tourists climb Kessa each year [{name}]. Of these, 500 come by boat [{name}]."

    with ChatServer(script, context=8192) as chat:
        given = {"run": quoted.folder, "model": "scripted", "base_url": chat.url}
        answer = factbound.ask("How many tourists climb Kessa?", **given)
    assert "9,000" in answer.answer and "500" not in answer.answer


def test_the_web_can_be_added(quoted):
    text = "The Kessa geothermal plant supplies 40 megawatts of electricity. It opened in 2011 near Orlin."
    with WebServer() as site:
        site.add(
            "/plant", article("Geothermal power on Kessa", text, "Engineers drilled six wells for it. " * 6)
        )
        settings = factbound.load_settings().model_copy(update={"web": site.settings()})
        longer = extend(quoted.folder, "Geothermal power", web=True, settings=settings)
    assert "40 megawatts" in longer.markdown and factbound.verify(quoted.folder).ok
