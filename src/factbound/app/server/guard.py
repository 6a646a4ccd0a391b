"""Who may call the server: by which name, from which page, with which token, and with how much."""

import base64
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from factbound.app.server.peers import is_from_own_account
from factbound.core.errors import UsageError

TOKEN_VARIABLE = "FACTBOUND_TOKEN"
SHORTEST_TOKEN = 16
JSON_BYTES, UPLOAD_BYTES = 10_000_000, 500_000_000
UPLOADS = "/api/uploads"
OTHER_ACCOUNT = f"Only the account that started this server may call it. To share it, set {TOKEN_VARIABLE}."


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # the address that is listened on
    names: Sequence[str] = ()  # others by which it is called, as behind a proxy
    token: str = ""

    def __post_init__(self) -> None:
        if (self.token or self.names or not _is_loopback(self.host)) and len(self.token) < SHORTEST_TOKEN:
            raise UsageError(
                f"Serving beyond this machine needs a token: set {TOKEN_VARIABLE} "
                f"to a secret of at least {SHORTEST_TOKEN} characters."
            )

    def refusal(self, headers: Headers) -> tuple[int, str] | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._knows(_hostname(host)):
            return 400, "This server does not go by that name. Start it with --allow-host NAME."
        if origin is not None and not self._is_own(origin.lower(), host, headers.get("sec-fetch-site")):
            return 403, "Pages of other sites may not call this server."
        if self.token and not secrets.compare_digest(_credential(headers), self.token.encode()):
            return 401, "Send the server's token: as a bearer token, or as the password of any user."
        return None

    @cached_property
    def _proxies(self) -> set[str]:
        return {_hostname(name.rpartition("//")[2]) for name in self.names} - {""}

    def _knows(self, name: str) -> bool:
        """Whether a request may call this server by a name. Other sites can point names at it."""
        if _is_loopback(name) or name == "0.0.0.0":
            return True
        own = {self.host.lower(), socket.gethostname().lower(), *self._proxies}
        return bool(self.token and name) and (name in own or _address(name) is not None)

    def _is_own(self, origin: str, host: str, fetch_site: str | None) -> bool:
        """Whether a request's origin is this server's own page, also behind a proxy that rewrites Host."""
        if origin in (f"http://{host}", f"https://{host}"):
            return True
        return _hostname(origin.partition("//")[2]) in self._proxies and fetch_site in (None, "same-origin")


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            refusal = self._access.refusal(headers)
            if not (refusal or self._access.token or _is_owners(scope)):
                refusal = 403, OTHER_ACCOUNT
            if not refusal and scope["path"].startswith("/api/"):  # /retrieve has a limit of its own
                limit = UPLOAD_BYTES if scope["path"] == UPLOADS else JSON_BYTES
                app = RequestBodyLimitMiddleware(app, limit)
                if (length := headers.get("content-length", "")).isdecimal() and int(length) > limit:
                    refusal = 413, f"This request may have at most {limit / 1e6:g} MB."
            if refusal:
                challenge = {"WWW-Authenticate": 'Basic realm="Factbound"'} if refusal[0] == 401 else None
                app = JSONResponse({"detail": refusal[1]}, refusal[0], challenge)
        await app(scope, receive, send)


def _is_owners(scope: Scope) -> bool:
    """A request with no port at the server's end was made within this process."""
    client, server = scope.get("client"), scope.get("server")
    return not (client and server and server[1]) or is_from_own_account(client, server)


def _credential(headers: Headers) -> bytes:
    """The bearer token or, for browsers and http://user:TOKEN@host, the Basic password."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode()
    except ValueError:
        return b""


def _hostname(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)
