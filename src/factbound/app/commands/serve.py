"""Serve a library over HTTP, to this machine only."""

import socket
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from factbound.app.options import DONE, add_settings_option, settings_from
from factbound.core.errors import UsageError

HOST = "127.0.0.1"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--library", type=Path, required=True, metavar="DIR", help="made by `factbound index`"
    )
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0: any free one")
    add_settings_option(parser)


def run(arguments: Namespace) -> int:
    import uvicorn
    from fastapi import FastAPI
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from factbound.api.indexing import Library
    from factbound.app.server.retrieval import retrieval_router

    library = Library(arguments.library, settings_from(arguments))
    # A missing library fails here, and the first request doesn't wait for the encoder.
    library.search("ready")
    app = FastAPI(docs_url=None, redoc_url=None)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    app.include_router(retrieval_router(library))
    try:
        listening = socket.create_server((HOST, arguments.port), backlog=2048)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on port {arguments.port}: {error}") from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving on http://{HOST}:{listening.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listening])
    return DONE
