import numpy as np
import pytest

from factbound.core.errors import OutageError, ReplyError, UsageError
from factbound.models.embedding_server import ServerTextEncoder
from factbound.models.local import text_encoder
from tests.support.embedding_server import DIMENSIONS, EmbeddingServer, embeddings


def test_vectors_are_unit_and_in_the_order_of_the_texts():
    texts = [f"word{number} and more" for number in range(70)] + [""]
    with EmbeddingServer() as server:
        encoder = text_encoder("any", server.url)
        vectors = encoder.encode_passages(texts)
        assert np.array_equal(vectors[41], encoder.encode_passages([texts[41]])[0])
        assert encoder.encode_queries([]).shape == (0, DIMENSIONS)
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)


def test_e5_gets_its_prefixes_and_no_server_gets_another_servers_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-chat-server")
    with EmbeddingServer() as server:
        encoder = ServerTextEncoder("intfloat/e5-base-v2", server.url)
        encoder.encode_queries(["why"])
        encoder.encode_passages(["because"])
    assert server.texts == ["query: why", "passage: because"]
    assert server.keys == {"Bearer none"}


def test_only_the_text_that_is_too_long_for_the_server_is_shortened():
    def answer(texts):
        return (400, {"error": "too long"}) if max(map(len, texts)) > 900 else embeddings(texts)

    fitting = "a " * 200 + "b " * 200
    with EmbeddingServer(answer) as server:
        encoder = ServerTextEncoder("any", server.url)
        vectors = encoder.encode_passages([fitting, "long " * 3000, "short"])
        assert np.array_equal(vectors[0], encoder.encode_passages([fitting])[0])
    assert len(vectors) == 3


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (503, {"error": "loading"}, OutageError),
        (401, {"error": "bad key"}, UsageError),
        (400, {"error": "not an embedding model"}, UsageError),
        (200, {"data": [{"index": 0, "embedding": [1.0]}]}, ReplyError),
        (200, {"data": [{"index": n, "embedding": [0.0]} for n in (0, 1)]}, ReplyError),
        (200, {"data": [{"index": n, "embedding": [1.0] * (n + 1)} for n in (0, 1)]}, ReplyError),
        (200, {"hello": "world"}, ReplyError),
    ],
)
def test_a_failure_is_named(status, body, error):
    with EmbeddingServer(lambda _: (status, body)) as server, pytest.raises(error, match=server.url):
        ServerTextEncoder("any", server.url).encode_passages(["one", "two"])
