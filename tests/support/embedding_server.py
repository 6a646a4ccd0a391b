"""An OpenAI-compatible embedding server on loopback. Texts that share words get similar vectors."""

import json
import zlib

from tests.support.loopback import LoopbackServer, QuietHandler

DIMENSIONS = 64


class EmbeddingServer(LoopbackServer):
    """`answer` maps the texts of a request to a status and a body."""

    def __init__(self, answer=None):
        super().__init__(_Handler)
        self.answer = answer or embeddings
        self.url = f"http://{self.host}/v1"
        self.texts, self.keys = [], set()


def embeddings(texts):
    rows = [{"index": number, "embedding": _vector(text)} for number, text in enumerate(texts)]
    return 200, {"data": rows[::-1]}  # the order is not promised


def _vector(text):
    vector = [0.01] * DIMENSIONS
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


class _Handler(QuietHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.texts += texts
        self.server.keys.add(self.headers["Authorization"])
        status, body = self.server.answer(texts)
        self.send(status, json.dumps(body).encode(), {"Retry-After": "0.001"})
