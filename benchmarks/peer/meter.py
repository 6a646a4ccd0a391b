"""The time and memory of a command and all that it starts."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.25
POLL_SECONDS = 0.01


def measured(command: list, environment: dict[str, str], log: Path) -> dict:
    """CPU includes this process's other threads, which are the command's servers. Memory does not."""
    start, served = time.perf_counter(), _others_cpu()
    peak, largest, sampled = 0, 0, start
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=environment, cwd=log.parent, stdout=output, stderr=output)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(POLL_SECONDS)
            if time.perf_counter() - sampled > SAMPLE_SECONDS:
                sizes, sampled = _sizes(process.pid), time.perf_counter()
                peak, largest = max(peak, sum(sizes)), max([largest, *sizes])
    seconds = time.perf_counter() - start
    _, status, used = ended
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"A run ended with status {process.returncode}: see {log}.")
    return {
        "seconds": round(seconds, 1),
        "cpu_seconds": round(used.ru_utime + used.ru_stime + _others_cpu() - served, 1),
        "peak_megabytes": peak >> 20,
        "largest_process_megabytes": largest >> 20,
    }


def _others_cpu() -> float:
    return time.process_time() - time.thread_time()


def _sizes(leader: int) -> list[int]:
    """Proportional set sizes, so that a page which two processes share counts once."""
    sizes = []
    with suppress(psutil.NoSuchProcess):
        for process in [first := psutil.Process(leader), *first.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                sizes.append(process.memory_full_info().pss)
    return sizes
