"""Benchmarks. Each is a module or package here whose `main(argv)` returns its figures."""

from pathlib import Path

from factbound.core.settings import ModelSettings, home

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BOOK = DATA / "astronomy" / "docs"


def workspace(name: str) -> Path:
    """Where a benchmark keeps its finished stages, so that it can be resumed."""
    folder = home() / "benchmarks" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def relayed(name: str, base_url: str, context_tokens: int = 64_000) -> ModelSettings:
    """A capable model that may be behind a relay, which answers slowly, and many requests at once."""
    return ModelSettings(
        name=name, base_url=base_url, context_tokens=context_tokens, timeout=3600, concurrency=16
    )
