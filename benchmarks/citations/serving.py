"""The small real model, served for as long as it is needed."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from benchmarks import DATA

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TOOL = DATA.parent / "tools" / "real-model"


@contextmanager
def real_model(log: Path) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    print(f"Starting {TOOL.name}. Its first start takes ten minutes.", file=sys.stderr)
    command, address = ["bash", str(TOOL), "text", str(port)], f"http://127.0.0.1:{port}"
    with (
        log.open("ab") as file,
        subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True) as server,
    ):
        earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the server ends with us
        try:
            while not _is_ready(address):
                if server.poll() is not None:
                    raise SystemExit(f"{TOOL.name} ended with status {server.returncode}: see {log}.")
                time.sleep(1)
            yield f"{address}/v1"
        finally:
            signal.signal(signal.SIGTERM, earlier)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)


def _is_ready(address: str) -> bool:
    try:
        return httpx2.get(f"{address}/health", trust_env=False).status_code == 200
    except httpx2.TransportError:
        return False
