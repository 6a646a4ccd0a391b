"""Finished stages of a benchmark, kept so that it can be resumed."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def kept(work: Path, name: str, produce: Callable[[], Any], *, again: bool = False) -> Any:
    path = work / f"{name}.json"
    if again or not path.exists():
        path.write_text(text := json.dumps(produce()), "utf-8")
        print(name, text, file=sys.stderr)
    return json.loads(path.read_text("utf-8"))
