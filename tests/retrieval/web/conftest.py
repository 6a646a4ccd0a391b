import pytest

from tests.support.web_server import WebServer


@pytest.fixture
def site():
    with WebServer() as server:
        yield server


@pytest.fixture
def other():
    """A second server, which the settings of `site` do not allow."""
    with WebServer() as server:
        yield server


@pytest.fixture(autouse=True)
def _no_searxng_of_the_users(monkeypatch):
    monkeypatch.delenv("SEARXNG_URL", raising=False)
