import pytest

from factbound.core.errors import UsageError
from factbound.runtime.configuration import changed, load_settings, with_model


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
    settings = changed(load_settings(), model={"name": "b"})
    assert settings.model.api_key.get_secret_value() == "hunter2"
    assert "api_key" not in settings.model_dump_json()


def test_a_role_on_another_server_does_not_get_the_key(write):
    write('[model]\napi_key = "k"\n[roles.judge]\nbase_url = "http://other"\n[roles.writer]\nname = "b"')
    settings = load_settings()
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
    found = load_settings(model={"base_url": address}).model.api_key
    assert (found and found.get_secret_value()) == key


def test_a_base_url_argument_does_not_get_the_key_of_the_settings_server():
    settings = load_settings(model={"base_url": "http://127.0.0.1:1", "api_key": "a-secret-key"})
    assert with_model(settings, "other", None).model.api_key
    assert with_model(settings, None, "http://127.0.0.1:2").model.api_key is None
