"""Clients of a server that the benchmark starts on loopback. They share its cores, so they are bare."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

CLIENTS, TOPK = 32, 5
HOST = "127.0.0.1"


@contextmanager
def server(*module: object) -> Iterator[int]:
    """Runs `python -m MODULE... PORT`."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, "-m", *map(str, module), str(port)]) as process:
        try:
            while not _listening(port):
                if process.poll() is not None:
                    raise SystemExit(f"{module[0]} did not start.")
                time.sleep(0.2)
            yield port
        finally:
            process.terminate()


def queries_a_second(port: int, queries: Sequence[str]) -> float:
    """Each request has one query. The first few only warm the server."""
    asyncio.run(_ask(port, queries[:4]))
    start = time.perf_counter()
    asyncio.run(_ask(port, queries[4:]))
    return len(queries[4:]) / (time.perf_counter() - start)


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


async def _ask(port: int, queries: Sequence[str]) -> None:
    waiting = iter(queries)

    async def client() -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        for query in waiting:
            body = json.dumps({"queries": [query], "topk": TOPK, "return_scores": True})
            head = f"POST /retrieve HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            reply = json.loads(await reader.readexactly(int(length[1])))
            if len(reply["result"][0]) != TOPK:
                raise SystemExit(f"The server gave too few results for {query!r}.")
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
