"""An OpenAI-compatible embedding server on loopback. Texts that share words get similar vectors."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIMENSIONS = 64


class EmbeddingServer(ThreadingHTTPServer):
    """`answer` maps the texts of a request to a status and a body."""

    def __init__(self, answer=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer or embeddings
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.texts, self.keys = [], set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def embeddings(texts):
    rows = [{"index": number, "embedding": _vector(text)} for number, text in enumerate(texts)]
    return 200, {"data": rows[::-1]}  # the order is not promised


def _vector(text):
    vector = [0.01] * DIMENSIONS
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.texts += texts
        self.server.keys.add(self.headers["Authorization"])
        status, body = self.server.answer(texts)
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
