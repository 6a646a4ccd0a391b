"""A model's files, from a folder or the Hugging Face hub."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path

from factbound.core.errors import OutageError, UsageError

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
            return Path(snapshot_download(name, allow_patterns=[*REQUIRED, *OPTIONAL]))
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise UsageError(f"{name} is neither a folder nor a public model on the Hugging Face hub") from error
    except (OSError, RuntimeError, httpx2.HTTPError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise OutageError(
            f"The model {name} is needed once from the Hugging Face hub, and could not be downloaded: {cause}"
        ) from error
