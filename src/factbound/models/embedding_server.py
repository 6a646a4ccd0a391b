"""An encoder behind an OpenAI-compatible `/embeddings` endpoint."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from factbound.core.errors import OutageError, ReplyError, UsageError
from factbound.models.local.catalogue import usual_prefixes

TEXTS_A_REQUEST = 32  # the lowest default limit among common servers
REQUESTS_AT_ONCE = 4
MAX_CHARACTERS = 8000
MIN_CHARACTERS = 200
TIMEOUT_SECONDS = 120
RETRIES = 3


class ServerTextEncoder:
    def __init__(self, name: str, base_url: str, api_key: str | None = None) -> None:
        import openai

        self.name = name
        self._base_url = base_url
        # Given no key, the client would send OPENAI_API_KEY, which is meant for another server.
        self._client = openai.OpenAI(
            base_url=base_url, api_key=api_key or "none", timeout=TIMEOUT_SECONDS, max_retries=RETRIES
        )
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
        import openai

        server = f"The embedding server at {self._base_url}"
        try:
            reply = self._client.embeddings.create(model=self.name, input=texts)
            rows = {row.index: row.embedding for row in reply.data}
            return [rows[number] for number in range(len(texts))]
        except openai.APIConnectionError as error:
            raise OutageError(f"{server} did not answer") from error
        except openai.APIStatusError as error:
            status = error.status_code
            if status in (400, 413, 422) and (len(texts) > 1 or len(texts[0]) > MIN_CHARACTERS):
                return self._request_less(texts)
            failure = OutageError if status == 429 or status >= 500 else UsageError
            raise failure(f"{server} refused {self.name}: {' '.join(error.message.split())[:200]}") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ReplyError(f"{server} did not send one vector for each text") from error

    def _request_less(self, texts: list[str]) -> list[list[float]]:
        """Servers don't state their limits. Find the text that is too long, and shorten only that."""
        if len(texts) == 1:
            return self._request([texts[0][: len(texts[0]) * 2 // 3]])
        half = len(texts) // 2
        return self._request(texts[:half]) + self._request(texts[half:])
