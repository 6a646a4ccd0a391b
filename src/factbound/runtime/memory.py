"""How this process takes memory and gives it back."""

import ctypes
import gc
import sys
from typing import Any

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's names
KEPT_BYTES, MAPPED_BYTES = 8 << 20, 4 << 20
YOUNG_OBJECTS = 10_000


def tune_memory() -> None:
    """For a process of our own, and never for a program that imports Factbound."""
    # Documents are many small objects that all stay, so frequent collections find nothing.
    gc.set_threshold(YOUNG_OBJECTS)
    # After one large block is freed, glibc would keep up to 64 MB of free memory for each thread.
    if mallopt := _c_function("mallopt"):
        mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES)


def return_free_memory() -> None:
    if malloc_trim := _c_function("malloc_trim"):
        malloc_trim(0)


def _c_function(name: str) -> Any:
    return getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
