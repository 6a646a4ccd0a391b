"""Each peer's own environment, with every address pointed at loopback."""

import subprocess
import venv
from collections.abc import Callable
from pathlib import Path

import numpy as np

from factbound.models.local import text_encoder
from tests.support.embedding_server import EmbeddingServer


def installed(home: Path, packages: list[str]) -> Path:
    """The Python of an environment that has the packages."""
    record = home / "installed.txt"
    if not record.exists() or record.read_text("utf-8").split() != packages:
        venv.create(home, with_pip=True, clear=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", "--no-compile", *packages], check=True)
        record.write_text("\n".join(packages), "utf-8")
    return home / "bin" / "python"


def variables(home: Path, model: str, embedder: str) -> dict[str, str]:
    """Nothing is inherited, so no key of the user's can switch a service on."""
    return {
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "OPENAI_API_KEY": "none",
        "OPENAI_BASE_URL": model,
        "EMBEDDING_URL": embedder,
        # They would download these; one of their own packages holds copies.
        "TIKTOKEN_CACHE_DIR": str(
            next(home.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
        ),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "DO_NOT_TRACK": "true",
    }


def embedding_server(written: Callable[[np.ndarray], object]) -> EmbeddingServer:
    """Factbound's own encoder, on every core. `written` gives a vector the form that the client asks for."""
    text_encoder().encode_passages(["Loaded before the clock starts."])

    def embed(texts: list[str]) -> tuple[int, dict]:
        vectors = map(written, text_encoder().encode_passages(texts))
        return 200, {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}

    return EmbeddingServer(embed)
