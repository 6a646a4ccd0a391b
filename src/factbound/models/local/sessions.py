"""Runs prepared models on ONNX Runtime.

Each text or picture is a run of its own, on a pool with one thread a core. That wastes nothing on padding or
on threads that wait for each other, and a result never depends on what else was asked at the same time:
in a batch, quantised activations would share their scales.
"""

import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from factbound.core.errors import FactboundError
from factbound.models.local.catalogue import ModelSpec
from factbound.models.local.preparing import prepared_folder
from factbound.runtime.heartbeat import doing
from factbound.runtime.memory import return_free_memory

Item = TypeVar("Item")
Model = TypeVar("Model")
Inputs = dict[str, np.ndarray]
CUDA = "CUDAExecutionProvider"
# A long job queues only this many runs at a time, so that a short one doesn't wait for all of it.
RUNS_A_THREAD = 16

_models: dict[tuple[Any, ...], Any] = {}
_locks: dict[tuple[Any, ...], threading.Lock] = {}
_unloaded: set[tuple[Any, ...]] = set()


class LocalModel:
    """A model that is safe to call from any thread."""

    def __init__(self, spec: ModelSpec) -> None:
        self._name, self._on_gpu = spec.name, CUDA in _runtime().get_available_providers()
        self.folder = prepared_folder(spec._replace(precision="float32") if self._on_gpu else spec)
        self._lock, self._session = threading.Lock(), self._load()
        self.details: dict[str, Any] = json.loads(self._session.get_modelmeta().description)
        self.input_names: list[str] = [value.name for value in self._session.get_inputs()]
        self.width: int = self._session.get_outputs()[0].shape[-1]

    def _load(self) -> Any:
        runtime = _runtime()
        providers = [CUDA, "CPUExecutionProvider"] if self._on_gpu else ["CPUExecutionProvider"]
        # On a CPU, the fused sum and normalisation is several times slower than the two apart.
        unfused = [] if self._on_gpu else ["SkipLayerNormFusion"]
        errors = runtime.capi.onnxruntime_pybind11_state
        try:
            return runtime.InferenceSession(
                self.folder / "model.onnx", _options(), providers=providers, disabled_optimizers=unfused
            )
        except (
            errors.Fail,
            errors.InvalidProtobuf,
            errors.InvalidArgument,
            errors.NoSuchFile,
            errors.RuntimeException,
        ) as error:
            raise FactboundError(
                f"The model {self._name} cannot be loaded; delete {self.folder} to have it made again. "
                + " ".join(str(error).split())[-200:]
            ) from error

    def unload(self) -> None:
        """Frees the weights, once the runs under way have ended. The next run loads them again."""
        self._session = None

    def run(self, inputs: Inputs) -> np.ndarray:
        """The row of output for one text or picture."""
        with self._lock:
            session = self._session = self._session or self._load()
        return np.array(session.run(None, inputs)[0][0])

    def rows(
        self, row_of: Callable[[Item], np.ndarray], items: Sequence[Item], *, urgent: bool = False
    ) -> np.ndarray:
        """`row_of` each item, on every core. `urgent` items have their own pool, and wait for no others."""
        rows = np.empty((len(items), self.width), np.float32)

        def work(numbers: Iterator[int]) -> None:
            for number in numbers:
                rows[number] = row_of(items[number])

        step = RUNS_A_THREAD * cores()
        each = map if urgent and len(items) == 1 else _pool(os.getpid(), urgent).map
        for start in range(0, len(items), step):
            # The threads draw from one iterator: a task for each item would cost as much as a short text.
            numbers = range(start, min(start + step, len(items)))
            list(each(work, [iter(numbers)] * min(cores(), len(numbers))))
        return rows


def shared(build: Callable[..., Model], *arguments: Any, key: tuple[Any, ...] = ()) -> Model:
    """The process's one copy of a model. Loading one model doesn't hold up the users of another."""
    key = key or (build, *arguments)
    model: Model | None = _models.get(key)
    if model is None:
        name = next((each.name for each in arguments if isinstance(each, ModelSpec)), "a local model")
        with doing(f"Loading {name}"), _locks.setdefault(key, threading.Lock()):
            if key not in _models:
                _models[key] = build(*arguments)
            model = _models[key]
    return model


def unload_models() -> None:
    """Makes room for other work. A model that is needed again, as in a server, then stays loaded for good."""
    for key in set(_models) - _unloaded:
        _unloaded.add(key)
        # The large ones are held by others too, such as an open library.
        if unload := getattr(_models.get(key), "unload", None):
            unload()
        else:
            with _locks[key]:
                _models.pop(key, None)
    return_free_memory()


def cpu_session(file: Path) -> Any:
    """A session for an ONNX file that needs no preparing."""
    return _runtime().InferenceSession(file, _options(), providers=["CPUExecutionProvider"])


def in_parallel(work: Callable[[Item], Model], items: Sequence[Item]) -> list[Model]:
    return list(_pool(os.getpid(), False).map(work, items))


def _options() -> Any:
    options = _runtime().SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Every input has another size, so planned and pooled buffers would only hold memory.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    return options


def _runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


@cache
def cores() -> int:
    """Those that this process may use, also in a container."""
    from loky import cpu_count

    return int(cpu_count())


@cache
def _pool(process: int, urgent: bool) -> ThreadPoolExecutor:
    """Each process has its own: a forked child inherits no threads."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="encoder")
