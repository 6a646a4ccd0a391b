"""An encoder behind an OpenAI-compatible `/embeddings` endpoint."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial

import httpx2
import numpy as np

from factbound.core.errors import OutageError, ReplyError, UsageError
from factbound.models.local.catalogue import usual_prefixes
from factbound.models.transport import Refusal, client_options
from factbound.runtime.concurrency import retry_after

TEXTS_A_REQUEST = 32  # the lowest default limit among common servers
REQUESTS_AT_ONCE = 4
MAX_CHARACTERS = 8000
MIN_CHARACTERS = 200
TIMEOUT_SECONDS = 120
RETRIES = 3
FIRST_WAIT = 0.5


class ServerTextEncoder:
    def __init__(self, name: str, base_url: str, api_key: str | None = None) -> None:
        self.name = name
        self._base_url = base_url
        self._client = httpx2.Client(**client_options(base_url, api_key), timeout=TIMEOUT_SECONDS)
        self._query_prefix, self._passage_prefix = usual_prefixes(name)

    @cached_property
    def dimensions(self) -> int:
        return len(self._request(["dimensions"])[0])

    def encode_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._encode(self._query_prefix, texts)

    def encode_passages(self, texts: Sequence[str]) -> np.ndarray:
        return self._encode(self._passage_prefix, texts)

    def _encode(self, prefix: str, texts: Sequence[str]) -> np.ndarray:
        # Servers refuse an empty text.
        inputs = [(prefix + text)[:MAX_CHARACTERS].encode(errors="replace").decode() or " " for text in texts]
        batches = [
            inputs[start : start + TEXTS_A_REQUEST] for start in range(0, len(inputs), TEXTS_A_REQUEST)
        ]
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            rows = [row for batch in pool.map(self._request, batches) for row in batch]
        if not rows:
            return np.empty((0, self.dimensions), np.float32)
        if len({len(row) for row in rows}) > 1:
            raise ReplyError(f"The embedding server at {self._base_url} sent vectors of several lengths")
        vectors = np.array(rows, np.float32)
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not np.all(np.isfinite(norms) & (norms > 0)):
            raise ReplyError(f"The embedding server at {self._base_url} sent an empty or invalid vector")
        return np.asarray(vectors / norms)

    def _request(self, texts: list[str]) -> list[list[float]]:
        server = f"The embedding server at {self._base_url}"
        try:
            reply = self._post(texts)
        except httpx2.HTTPError as error:
            raise OutageError(f"{server} did not answer") from error
        if reply.status_code in (400, 413, 422) and (len(texts) > 1 or len(texts[0]) > MIN_CHARACTERS):
            return self._request_less(texts)
        if not reply.is_success:
            failure = OutageError if _may_pass(reply) else UsageError
            raise failure(f"{server} refused {self.name}: {Refusal(reply.status_code, reply.text)}")
        try:
            rows = {row["index"]: row["embedding"] for row in reply.json()["data"]}
            return [list(map(float, rows[number])) for number in range(len(texts))]
        except (KeyError, TypeError, ValueError) as error:
            raise ReplyError(f"{server} did not send one vector for each text") from error

    def _post(self, texts: list[str]) -> httpx2.Response:
        send = partial(self._client.post, "/embeddings", json={"model": self.name, "input": texts})
        for attempt in range(RETRIES):
            wait = FIRST_WAIT * 2**attempt
            with suppress(httpx2.TransportError):
                if not _may_pass(reply := send()):
                    return reply
                wait = min(retry_after(reply.headers) or wait, TIMEOUT_SECONDS)
            time.sleep(wait)
        return send()

    def _request_less(self, texts: list[str]) -> list[list[float]]:
        """The vectors of a refused request, by halving it and shortening only the text that is too long."""
        if len(texts) == 1:
            return self._request([texts[0][: len(texts[0]) * 2 // 3]])
        half = len(texts) // 2
        return self._request(texts[:half]) + self._request(texts[half:])


def _may_pass(reply: httpx2.Response) -> bool:
    return reply.status_code == 429 or reply.status_code >= 500
