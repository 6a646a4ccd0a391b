"""The design of MM-DeepResearch and Search-R1: e5-base-v2 in torch, and a flat FAISS index.

Texts are sorted by length before they are batched, which its authors don't do and which only helps it.
`python -m benchmarks.search.baseline VECTORS.npy PORT` serves it, one search for each request as theirs does.
"""

import sys
import threading
from collections.abc import Sequence

import numpy as np

from factbound.models.local import cores

MODEL, DIMENSIONS = "intfloat/e5-base-v2", 768
BATCH, MAX_TOKENS = 32, 512


class Encoder:
    def __init__(self) -> None:
        from transformers import AutoModel, AutoTokenizer

        self._tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self._model = AutoModel.from_pretrained(MODEL).eval()

    def __call__(self, kind: str, texts: Sequence[str]) -> np.ndarray:
        import torch

        order = np.argsort([len(text) for text in texts])
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        step = BATCH if kind == "query" else BATCH // 4
        for start in range(0, len(texts), step):
            rows = order[start : start + step]
            batch = [f"{kind}: {texts[row]}" for row in rows]
            inputs = self._tokenizer(
                batch, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
            )
            with torch.inference_mode():
                states = self._model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            vectors[rows] = torch.nn.functional.normalize(states.sum(1)).numpy()
        return vectors


class Flat:
    def __init__(self, encoder: Encoder, vectors: np.ndarray) -> None:
        import faiss

        self._encoder, self._index = encoder, faiss.IndexFlatIP(DIMENSIONS)
        self._index.add(vectors)

    def search(self, queries: Sequence[str], k: int) -> list[list[int]]:
        return self._index.search(self._encoder("query", queries), k)[1].tolist()


def serve(vectors: str, port: str) -> None:
    import torch
    import uvicorn
    from fastapi import FastAPI

    # One request a core is its quickest arrangement: more would only fight over them.
    torch.set_num_threads(1)
    turn = threading.Semaphore(cores())
    flat, app = Flat(Encoder(), np.load(vectors)), FastAPI()

    @app.post("/retrieve")
    def retrieve(request: dict) -> dict:
        with turn:
            found = flat.search(request["queries"], request["topk"])
        return {"result": [[{"document": {"id": row}} for row in rows] for rows in found]}

    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")


if __name__ == "__main__":
    serve(*sys.argv[1:])
