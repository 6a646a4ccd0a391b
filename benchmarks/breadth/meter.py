"""What the processes that this one started spend while a job runs."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise

import psutil

SAMPLE_SECONDS = 0.05


@contextmanager
def metered(heard: list[float]) -> Iterator[dict[str, float]]:
    """The figures are filled in on leaving. Memory is the largest process's resident size, by sampling.

    Silence is the longest time with no progress: the job notes in `heard` the `time.time()` of each.
    """
    figures, sizes, done = {}, [0.0], threading.Event()

    def watch() -> None:
        processes, looks = [], 0
        while not done.wait(SAMPLE_SECONDS):
            # Listing processes costs far more than asking for a size.
            processes = processes if looks % 10 else _descendants()
            looks += 1
            sizes.extend(_each(processes, lambda process: process.memory_info().rss))

    cpu, start = _cpu_seconds(), time.time()
    (watcher := threading.Thread(target=watch)).start()
    try:
        yield figures
    finally:
        end = time.time()
        done.set()
        watcher.join()
    sizes.extend(_each(_descendants(), lambda process: process.memory_info().rss))
    figures |= {"seconds": round(end - start, 2), "cpu": round(_cpu_seconds() - cpu, 2)}
    figures["mb"] = round(max(sizes) / 1e6)
    moments = sorted(moment for moment in (start, *heard, end) if moment >= start)
    figures["silence"] = round(max(later - earlier for earlier, later in pairwise(moments)), 2)


def _cpu_seconds() -> float:
    """A process that has ended is counted in its parent's times."""
    return sum(os.times()[2:4]) + sum(_each(_descendants(), lambda process: sum(process.cpu_times()[:4])))


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _each(processes, measure) -> Iterator[float]:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield measure(process)
