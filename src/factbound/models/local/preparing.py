"""The cache of runnable models, filled from a folder or the hub. A model that is in it needs no network."""

import hashlib
import os
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.core.errors import MissingExtraError, OutageError, UsageError
from factbound.core.settings import home
from factbound.models.local.catalogue import REVISIONS, ModelSpec
from factbound.runtime.events import Event, progress
from factbound.runtime.heartbeat import doing

if TYPE_CHECKING:
    import onnx

PREPARATION_VERSION = 1
REQUIRED = ("config.json", "tokenizer.json", "model.safetensors")
OPTIONAL = (
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)


def fetch(name: str) -> Path:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(name)
    if missing := [file for file in REQUIRED if not (folder / file).exists()]:
        raise UsageError(f"The model {name} cannot be used: it has no {missing[0]}")
    return folder


def _download(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import httpx2
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with nullcontext() if sys.stderr and sys.stderr.isatty() else disable_progress_bars():
            return Path(
                snapshot_download(name, revision=REVISIONS.get(name), allow_patterns=[*REQUIRED, *OPTIONAL])
            )
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise UsageError(f"{name} is neither a folder nor a public model on the Hugging Face hub") from error
    except (OSError, RuntimeError, httpx2.HTTPError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise OutageError(
            f"The model {name} is needed once from the Hugging Face hub, and could not be downloaded: {cause}"
        ) from error


def prepared_folder(spec: ModelSpec) -> Path:
    """A folder with model.onnx, its weights and tokenizer.json, made on first use."""
    folder = home() / "models" / f"{Path(spec.name).name}.{spec.kind}.{spec.precision}.{_fingerprint(spec)}"
    if not folder.exists():
        from filelock import FileLock

        folder.parent.mkdir(parents=True, exist_ok=True)
        with doing(f"Downloading and preparing {spec.name}"), FileLock(f"{folder}.lock"):
            if not folder.exists():
                _prepare(spec, folder)
    return folder


def _fingerprint(spec: ModelSpec) -> str:
    digest = hashlib.sha256(f"{PREPARATION_VERSION} {spec.name}".encode())
    if spec.shipped_graph.exists():
        digest.update(spec.shipped_graph.read_bytes())
    if (checkpoint := Path(spec.name).expanduser() / "model.safetensors").exists():
        digest.update(f"{checkpoint.resolve()} {checkpoint.stat().st_mtime_ns}".encode())
    return digest.hexdigest()[:12]


def _prepare(spec: ModelSpec, folder: Path) -> None:
    from factbound.models.local.filling import fill

    progress.get()(Event(kind="notice", message=f"Downloading and preparing {spec.name}. This happens once."))
    graph, files = _graph(spec), fetch(spec.name)
    # The folder appears whole or not at all, whenever the process is killed.
    draft = Path(f"{folder}.partial")
    draft.mkdir(exist_ok=True)
    fill(graph, files / "model.safetensors", spec.precision, draft)
    shutil.copyfile(files / "tokenizer.json", draft / "tokenizer.json")
    draft.rename(folder)


def _graph(spec: ModelSpec) -> "onnx.ModelProto":
    import onnx

    if spec.shipped_graph.exists():
        return onnx.load(spec.shipped_graph)
    try:
        from factbound.models.local.export import export_graph
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"The model {spec.name}", "export") from error
    return export_graph(spec.name, spec.kind)
