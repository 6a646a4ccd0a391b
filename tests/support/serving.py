"""The server on a loopback port of its own, in this process."""

import socket
import ssl
import threading
import time
from contextlib import contextmanager

import httpx2
import trustme
import uvicorn

from factbound import load_settings
from factbound.app.offer import Offer
from factbound.app.server.application import build_app
from factbound.app.server.guard import Access
from tests.support.loopback import LoopbackServer, QuietHandler
from tests.support.running import NO_BROWSER, VOLCANO_QUESTION
from tests.support.scripted_roles import play, role_of


@contextmanager
def serving(runs, *, chat=None, site=None, token="", names=(), at_once=10, waiting=40, **sources):
    """Gives a client. The server has local sources, or else `site` as its whole web."""
    assert site or ((sources.get("docs") or sources.get("library")) and not sources.get("web"))
    model = {"name": "scripted", "base_url": chat.url} if chat else {}
    settings = load_settings(report=NO_BROWSER, model=model)
    settings = settings.model_copy(update={"web": site.settings()}) if site else settings
    app = build_app(Offer(settings, runs, **sources), Access(names=names, token=token), at_once, waiting)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://127.0.0.1:{listening.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listening],))).start()
        try:
            with httpx2.Client(base_url=address, timeout=300, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


class Held:
    """A script that plays every role, but keeps one waiting until it is released."""

    def __init__(self, *roles):
        self.roles, self.reached, self.released = roles, threading.Event(), threading.Event()

    def __call__(self, request):
        if role_of(request) in self.roles:
            self.reached.set()
            self.released.wait(300)
        return play(request)

    def wait(self):
        assert self.reached.wait(200)


def start(client, question=VOLCANO_QUESTION, **order):
    response = client.post("/api/runs", json={"question": question, **order})
    assert response.status_code == 202, response.text
    return f"/api/runs/{response.json()['id']}"


def settled(client, run):
    """Polls, so that it says nothing of the event stream."""
    deadline = time.monotonic() + 300
    while (found := client.get(run).json())["state"] in ("queued", "running"):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def upload(client, **files):
    response = client.post("/api/uploads", files=[("files", each) for each in files.items()])
    assert response.status_code == 201, response.text
    return response.json()["id"]


@contextmanager
def tls_proxy(target):
    """Gives the address of a proxy that ends TLS and, as nginx does by default, rewrites Host."""

    class Handler(QuietHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            reply = target.request(self.command, self.path, content=body, headers=headers)
            self.send(
                reply.status_code,
                reply.content,
                {name.title(): value for name, value in reply.headers.items() if name != "transfer-encoding"},
            )

        do_POST = do_GET

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    proxy = LoopbackServer(Handler)
    proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
    with proxy:
        yield f"https://{proxy.host}"
