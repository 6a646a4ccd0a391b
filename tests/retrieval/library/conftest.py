import pytest

from factbound.core.settings import LibrarySettings
from factbound.retrieval.library import Library
from tests.support.embedding_server import EmbeddingServer
from tests.support.shelves import NOTES, write


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", NOTES)


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "library", LibrarySettings(look_at_pictures=False)) as library:
        yield library


@pytest.fixture
def embedding_server():
    with EmbeddingServer() as server:
        yield server
