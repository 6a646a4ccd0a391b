"""Results of the encoders, remembered for the life of the process."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np


class Memo:
    """The rows most recently used, by a digest of their context and text."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._rows: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()

    def rows(
        self, context: str, texts: Sequence[str], compute: Callable[[Sequence[str]], np.ndarray]
    ) -> np.ndarray:
        """`compute(texts)`, which is asked only for the distinct texts that are not remembered."""
        if not texts:
            return compute(texts)
        keys = [_digest(context, text) for text in texts]
        with self._lock:
            found = {key: self._rows[key] for key in keys if key in self._rows}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
        if missing:
            # Copies, since a view would keep its whole batch alive.
            found |= zip(missing, map(np.array, compute(list(missing.values()))), strict=True)
        with self._lock:
            for key, row in found.items():
                self._rows[key] = row
                self._rows.move_to_end(key)
            while len(self._rows) > self._capacity:
                self._rows.popitem(last=False)
        return np.array([found[key] for key in keys])


def _digest(context: str, text: str) -> bytes:
    data = f"{len(context)} {context}{text}".encode(errors="replace")
    return hashlib.blake2b(data, digest_size=16).digest()
