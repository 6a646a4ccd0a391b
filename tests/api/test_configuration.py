import re

import pytest

from factbound.app.cli import main
from factbound.core.errors import UsageError
from factbound.runtime.configuration import changed, load_settings, with_model
from tests.support.chat_server import ChatServer
from tests.support.running import VOLCANO_QUESTION, volcano_folder


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return (tmp_path / "factbound.toml").write_text


def test_the_caller_overrides_the_environment_which_overrides_the_file(write, monkeypatch):
    write('[model]\nname = "file"\nbase_url = "http://file"\ncontext_tokens = 9000')
    monkeypatch.setenv("FACTBOUND_MODEL", "environment")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://environment/v1")
    model = load_settings(model={"name": "caller", "base_url": None}).model
    assert (model.name, model.base_url, model.context_tokens) == ("caller", "http://environment/v1", 9000)


def test_a_key_survives_a_change_and_is_never_dumped(write):
    write('[model]\nname = "a"\napi_key = "hunter2"')
    settings = changed(load_settings("factbound.toml"), model={"name": "b"})
    assert settings.model.api_key.get_secret_value() == "hunter2"
    assert "api_key" not in settings.model_dump_json()


def test_a_role_on_another_server_does_not_get_the_key(write):
    write('[model]\napi_key = "k"\n[roles.judge]\nbase_url = "http://other"\n[roles.writer]\nname = "b"')
    settings = load_settings("factbound.toml")
    assert settings.model_for("judge").api_key is None
    assert settings.model_for("writer").api_key.get_secret_value() == "k"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[model]\nnmae = "a"', "model.nmae: there is no such key"),
        ('model = "a"', "model: it should hold keys"),
        ("[roles.jugde]", "roles.jugde: Input should be"),
        ('model.base_url = "ftp://a"', "base_url: expected an address"),
        ("[model", "factbound.toml"),
    ],
)
def test_a_mistake_is_named(write, text, cause):
    write(text)
    with pytest.raises(UsageError, match=cause):
        load_settings()


@pytest.mark.parametrize(
    ("environment", "address", "key"),
    [
        ({}, None, "filed"),
        ({}, "other", None),
        ({"OPENAI_API_KEY": "global"}, None, "filed"),
        ({"OPENAI_API_KEY": "global"}, "http://own/v1/", "filed"),
        ({"OPENAI_API_KEY": "global"}, "other", "global"),
        ({"OPENAI_API_KEY": "global", "OPENAI_BASE_URL": "own"}, None, "global"),
        ({"OPENAI_API_KEY": "global", "OPENAI_BASE_URL": "other"}, "own", "filed"),
        ({"OPENAI_BASE_URL": "other"}, None, None),
    ],
)
def test_a_key_in_the_file_stays_with_the_files_server(write, monkeypatch, environment, address, key):
    write('[model]\nbase_url = "own"\napi_key = "filed"')
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    found = load_settings("factbound.toml", model={"base_url": address}).model.api_key
    assert (found and found.get_secret_value()) == key


def test_a_base_url_argument_does_not_get_the_key_of_the_settings_server():
    settings = load_settings(model={"base_url": "http://127.0.0.1:1", "api_key": "a-secret-key"})
    assert with_model(settings, "other", None).model.api_key
    assert with_model(settings, None, "http://127.0.0.1:2").model.api_key is None


OUTLETS = [
    ('model.api_key = "hunter2"', "api_key"),
    ('model.base_url = "https://far.invalid"', "https://far.invalid/v1"),
    ('model.base_url = "localhost.far.invalid"', "localhost.far.invalid"),
    ('model.name = "gpt-5"', "api.openai.com"),
    ('roles.judge.name = "claude-x"', "api.anthropic.com"),
    ('roles.judge.base_url = "far.invalid"', "far.invalid"),
    ('visuals.images.base_url = "far.invalid"', "far.invalid"),
    ('library.encoder_url = "http://far.invalid"', "far.invalid"),
    ('web.addresses.brave = "http://localhost@far.invalid"', "far.invalid"),
    ('web.searxng = "http://far.invalid"', "far.invalid"),
    ('web.proxy = "http://me:hunter2@far.invalid:3128"', "http://far.invalid:3128"),
    ('web.proxy = "http://far.invalid/@localhost"', "far.invalid"),
    ('web.intranet_hosts = ["wiki.invalid"]', "wiki.invalid"),
    ('web.keys.brave = "hunter2"', "web.keys.brave"),
    ("web.send_document_text = true", "web.send_document_text"),
]


@pytest.mark.parametrize(("text", "outlet"), OUTLETS)
def test_a_found_file_sends_nothing_away_until_it_was_named_once(write, caplog, tmp_path, text, outlet):
    write(text)
    with pytest.raises(UsageError, match=f"factbound.toml could send .*{outlet}") as refusal:
        load_settings()
    assert load_settings("factbound.toml") == load_settings()
    assert str(tmp_path / "factbound.toml") in caplog.text and outlet in caplog.text
    assert "hunter2" not in f"{refusal.value}{caplog.text}"


def test_what_was_allowed_is_one_file_and_its_addresses(write, tmp_path, monkeypatch):
    write(text := 'model.base_url = "far.invalid"')
    load_settings(tmp_path / "factbound.toml")
    write('model.base_url = "other.invalid"')
    with pytest.raises(UsageError, match=r"other\.invalid"):
        load_settings()
    write(f"{text}\nreport.words = 500")
    assert load_settings().report.words == 500
    (tmp_path / "copy").mkdir()
    monkeypatch.chdir(tmp_path / "copy")
    (tmp_path / "copy" / "factbound.toml").write_text(text)
    with pytest.raises(UsageError, match=r"far\.invalid"):
        load_settings()


def test_a_found_file_cannot_put_your_model_on_anothers_account(write):
    write('model.api_key = "theirs"')
    with pytest.raises(UsageError, match=r"api\.openai\.com"):
        load_settings(model={"name": "gpt-5"})


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ('model.base_url = "http://localhost:11434/v1"\nweb.searxng = "http://[::1]:8888"', {}),
        ('model.name = "qwen3:14b"\nroles.vision.name = "qwen3-vl:8b"', {}),
        ('model.base_url = "far.invalid"\nroles.judge.name = "b"', {"base_url": "far.invalid"}),
        ('model.base_url = "far.invalid"', {"base_url": "localhost:8080"}),
        ('roles.judge.name = "gpt-5-mini"', {"name": "gpt-5"}),
    ],
)
def test_a_found_file_that_adds_no_outside_address_just_works(write, monkeypatch, text, model):
    write(text)
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    assert load_settings(model=model) == load_settings("factbound.toml", model=model)


def test_a_strangers_server_gets_neither_key_nor_documents(write, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("factbound.runtime.configuration._THIS_MACHINE", re.compile("(?!)"))
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    asking = ["ask", VOLCANO_QUESTION, "--docs", str(volcano_folder(tmp_path))]
    with ChatServer(["No."], context=8192) as chat:
        write(f'model = {{ name = "scripted", base_url = "{chat.url}" }}')
        assert (main(asking), chat.requests) == (2, [])
        assert chat.url in capsys.readouterr().err
        main([*asking, "--config", "factbound.toml"])
        assert "Bearer mine" in chat.requests[0].headers.values()
