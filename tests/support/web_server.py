"""A web site on loopback, with a SearXNG that searches it.

    with WebServer() as site:
        site.add("/tides", article("Tides", "The Moon raises the tides."))
        async with WebCorpus(site.settings(), Run()) as web: ...

A route is text, bytes, a dict or list (JSON), a `Reply`, `HANG`, `DROP`, `ENDLESS`, or a function from a
`Request` to one of these. Text added with `add` can be found; anything put in `routes` only answers.
"""

import io
import json
import math
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from html import escape
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from PIL import Image

from factbound.core.settings import WebSettings
from factbound.reading.terms import terms
from tests.support.chat_server import DROP, ENDLESS, HANG
from tests.support.loopback import LoopbackServer, QuietHandler

QUICK = {"host_delay_seconds": 0, "backoff_seconds": 0.005}
RESULTS_A_PAGE = 10


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def redirect(url):
    return Reply(status=302, headers={"Location": url})


def in_turn(*replies):
    """A route that gives each reply once, and the last ever after."""
    waiting = list(replies)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def article(title, *paragraphs, head="", language="en"):
    """A paragraph that starts with "<" is markup."""
    body = "".join(text if text.startswith("<") else f"<p>{escape(text)}</p>" for text in paragraphs)
    return (
        f'<!doctype html><html lang="{language}"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f"{head}</head><body><article><h1>{escape(title)}</h1>{body}</article></body></html>"
    )


def figure(source, caption):
    return f'<figure><img src="{source}" alt=""><figcaption>{escape(caption)}</figcaption></figure>'


def photograph(seed=0, size=(640, 480), kind="JPEG", **options):
    """Smooth random colours, which no filter takes for an icon or a blank."""
    image = Image.frombytes("RGB", (16, 12), random.Random(seed).randbytes(16 * 12 * 3))
    image.resize(size, Image.Resampling.BICUBIC).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


class WebServer(LoopbackServer):
    """`interfere(request)` may give a reply in place of the route's. `tls` is a server's SSLContext."""

    def __init__(self, interfere=None, tls=None):
        super().__init__(_Handler)
        self.routes = {"/search": self.searxng}
        self.requests = []
        self.interfere = interfere
        self._pages, self._pictures = {}, {}
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_port
        self.url = f"http{'s' if tls else ''}://{self.host}"

    def add(self, path, reply, about=None):
        """Serve a page, and let searches find it by its text, or by the words of `about`."""
        self.routes[path] = reply
        url, markup = self.url + path, reply if about is None else about
        self._pages[url] = Counter(terms(re.sub(r"<[^>]*>", " ", markup)))
        for source, caption in re.findall(r'<img src="([^"]+)"[^>]*><figcaption>(.*?)</figcaption>', markup):
            self._pictures[url, urljoin(url, source)] = Counter(terms(caption))
        return url

    def settings(self, **changes):
        chosen = {"providers": ["searxng"], "searxng": self.url, "intranet_hosts": [self.host]}
        return WebSettings(**chosen | QUICK | changes)

    def options(self):
        return ["--web", "--provider", "searxng", "--searxng", self.url, "--intranet-host", self.host]

    def asked(self, path):
        return [request for request in self.requests if request.path == path]

    def searxng(self, request):
        pictures = request.query.get("categories") == "images"
        found = _best(request.query["q"], self._pictures if pictures else self._pages)
        start = (int(request.query.get("pageno", 1)) - 1) * RESULTS_A_PAGE
        rows = [{"url": each[0], "img_src": each[1]} if pictures else {"url": each} for each in found]
        return {"results": rows[start : start + RESULTS_A_PAGE], "unresponsive_engines": []}


def _best(query, index):
    scores = Counter()
    for term in sorted(set(terms(query))):
        holders = [key for key, held in index.items() if term in held]
        for key in holders:
            scores[key] += math.log(1 + len(index) / len(holders)) * index[key][term] / (index[key][term] + 2)
    return [key for key, _ in scores.most_common()]


class _Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        owner, address = self.server, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, unquote(address.path), dict(parse_qsl(address.query)), headers, body)
        owner.requests.append(request)
        reply = DROP if owner.closing.is_set() else owner.interfere and owner.interfere(request)
        if reply is None:
            reply = owner.routes.get(request.path, Reply("Not found", 404))
        while callable(reply):
            reply = reply(request)
        if reply in (HANG, DROP, ENDLESS):
            self._misbehave(reply)
        else:
            self._send(reply if isinstance(reply, Reply) else Reply(reply))

    do_POST = do_GET

    def _misbehave(self, way):
        self.close_connection, closing = True, self.server.closing
        if way is HANG:
            closing.wait()
        if way is ENDLESS:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
            while not closing.wait(0.01):
                self.wfile.write(b"<p>and on</p>")

    def _send(self, reply):
        data, kind = reply.body, "application/octet-stream"
        if isinstance(data, dict | list):
            data, kind = json.dumps(data).encode(), "application/json"
        elif isinstance(data, str):
            data, kind = data.encode(), "text/html; charset=utf-8"
        self.send(reply.status, data, {"Content-Type": kind} | reply.headers)
        # A length that the body doesn't have stands for a reply that broke off.
        self.close_connection |= "Content-Length" in reply.headers
