"""Serve the web page and the HTTP API, by default to your account on this machine only.

Requests choose among the sources and models named here. Any other --host needs FACTBOUND_TOKEN.
"""

import logging
import os
import socket
import sys
from argparse import ArgumentParser, Namespace

from factbound.app.offer import Offer, add_offer_options
from factbound.app.options import DONE
from factbound.core.errors import UsageError

# With Python's 5 ms, a request waits that long for each busy run, several times over.
SWITCH_SECONDS = 0.001


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, default=8000, metavar="N", help="default: 8000; 0: any free one")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")
    add("--allow-host", action="append", default=[], metavar="NAME", help="a name that clients call it by")
    add("--offer-model", action="append", default=[], metavar="NAME", help="another model at --base-url")
    add("--at-once", type=int, default=10, metavar="N", help="runs that work at once (default: 10)")
    add("--queue", type=int, default=40, metavar="N", help="runs that may wait (default: 40)")
    add_offer_options(parser)


def run(arguments: Namespace) -> int:
    from factbound.app.server.guard import TOKEN_VARIABLE, Access

    host = arguments.host.strip("[]")
    access = Access(host, arguments.allow_host, os.environ.get(TOKEN_VARIABLE, "").strip())
    if arguments.at_once < 1 or arguments.queue < 0:
        raise UsageError("--at-once must be at least 1, and --queue at least 0.")

    import uvicorn

    from factbound.app.server.application import build_app

    app = build_app(Offer.from_arguments(arguments), access, arguments.at_once, arguments.queue)
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listening = socket.create_server((host, arguments.port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on {shown}, port {arguments.port}: {error}") from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving on http://{shown}:{listening.getsockname()[1]}", file=sys.stderr, flush=True)
    sys.setswitchinterval(SWITCH_SECONDS)
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=1,
        proxy_headers=bool(access.token),  # without one, the guard needs the connection's own address
    )
    # An open tab's stream of events is cancelled at shutdown, which is no error.
    server = uvicorn.Server(config)
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)
    server.run([listening])
    return DONE
