"""Benchmarks. Each is a module or package here whose `main(argv)` returns its figures."""

from pathlib import Path

from factbound.core.settings import home

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BOOK = DATA / "astronomy" / "docs"


def workspace(name: str) -> Path:
    """Where a benchmark keeps its finished stages, so that it can be resumed."""
    folder = home() / "benchmarks" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
