"""Where reading and embedding run: here, in a pool of processes, or on Ray."""

import logging
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from factbound.core.errors import FactboundError, MissingExtraError, OutageError, UsageError

Task = TypeVar("Task")
Result = TypeVar("Result")


class ThisProcess:
    remote = False  # whether the workers share no files with us

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        crashed: Callable[[Task], Result] | None = None,
    ) -> Iterator[Result]:
        """Results in order. Elsewhere, `crashed` answers for a task that kills its worker."""
        return map(function, tasks)


class Processes:
    """On loky, which neither forks a threaded process nor runs the caller's script again."""

    remote = False

    def __init__(self, count: int) -> None:
        self._count = count

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        crashed: Callable[[Task], Result] | None = None,
    ) -> Iterator[Result]:
        from loky import ProcessPoolExecutor

        new_pool = partial(ProcessPoolExecutor, initializer=_end_with, initargs=(os.getpid(),))
        waiting, running = iter(tasks), deque[Task]()
        while True:
            pool = new_pool(self._count)
            try:
                yield from _in_order(lambda task: pool.submit(function, task), waiting, running, self._count)  # noqa: B023
                return
            except BrokenExecutor:
                pass
            finally:
                pool.shutdown(kill_workers=True)
            # Any task under way may be the cause, so each gets a process to itself.
            while running:
                task = running.popleft()
                with new_pool(1) as alone:
                    try:
                        result = alone.submit(function, task).result()
                    except BrokenExecutor as error:
                        if not crashed:
                            raise FactboundError("A worker process crashed or ran out of memory.") from error
                        result = crashed(task)
                yield result


def _end_with(owner: int) -> None:
    """A worker whose owner was killed would wait for ever."""

    def watch() -> None:
        while os.getppid() == owner:
            time.sleep(1)
        os._exit(1)

    # Windows never changes a parent's id, and may start workers through a launcher.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


class RayCluster:
    remote = True

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        crashed: Callable[[Task], Result] | None = None,
    ) -> Iterator[Result]:
        import ray

        remote: Any = ray.remote(lambda task: function(task))
        cores = int(ray.cluster_resources().get("CPU", 1))
        try:
            yield from _in_order(lambda task: remote.remote(task).future(), iter(tasks), deque(), cores)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise OutageError(f"Ray lost a task ({type(error).__name__}). Index again to go on.") from error


Workers = ThisProcess | Processes | RayCluster


def _in_order(
    submit: Callable[[Task], Future[Result]], waiting: Iterator[Task], running: deque[Task], workers: int
) -> Iterator[Result]:
    futures = deque[Future[Result]]()

    def oldest() -> Result:
        result = futures.popleft().result()
        running.popleft()
        return result

    for task in waiting:
        running.append(task)
        futures.append(submit(task))
        if len(futures) > 3 * workers:
            yield oldest()
    while futures:
        yield oldest()


@contextmanager
def ray_cluster(address: str) -> Iterator[Workers]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise MissingExtraError("Indexing on Ray", "ray") from None
    if ray.is_initialized():
        yield RayCluster()
        return
    _probe(address)
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise OutageError(f"Cannot reach Ray at {address}: {str(error).splitlines()[0]}") from error
    try:
        yield RayCluster()
    finally:
        ray.shutdown()


def _probe(address: str) -> None:
    """Ray would take minutes to give up on a wrong address, and for "local" would start a cluster."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError:
        raise UsageError(
            f"Ray's address must be HOST:PORT, ray://HOST:PORT or auto, not {address}."
        ) from None
    except OSError as error:
        raise OutageError(f"Cannot reach Ray at {address}: {error.strerror or error}.") from error
