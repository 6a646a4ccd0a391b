import asyncio
import gzip
import shutil
import ssl
import subprocess
import time

import pytest

from factbound.core.errors import OutageError, UnreadableError
from factbound.core.settings import home
from factbound.retrieval.web import addresses, http
from factbound.retrieval.web.fetcher import Fetcher
from tests.support.web_server import DROP, ENDLESS, HANG, Reply, WebServer, in_turn, redirect


async def fetch(site, path, **settings):
    async with Fetcher(site.settings(**settings)) as fetcher:
        return (await fetcher.fetch(path if "://" in path else site.url + path))[1]


def names_mean_loopback(monkeypatch):
    """Stands in for DNS, and gives the list of names that were looked up."""
    asked = []

    async def resolve(host, port):
        asked.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(addresses, "resolve", resolve)
    return asked


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
async def test_loopback_is_refused_however_it_is_spelt(site, host):
    with pytest.raises(UnreadableError, match="private address"):
        await fetch(site, f"http://{host}:{site.port}/a", intranet_hosts=[])
    assert not site.requests


@pytest.mark.parametrize("path", ["/a", "/robots.txt"])
async def test_no_redirect_reaches_a_disallowed_server(site, other, path):
    site.routes["/a"] = site.routes[path] = redirect(f"{other.url}/secret")
    with pytest.raises(UnreadableError, match="private address"):
        await fetch(site, "/a")
    assert not other.requests


async def test_the_connection_goes_to_the_address_that_was_checked(site, monkeypatch):
    # Only the check can resolve this name, so a second look-up could not have reached the server.
    asked = names_mean_loopback(monkeypatch)
    site.routes["/a"] = "inside"
    assert (
        await fetch(site, f"http://wiki.invalid:{site.port}/a", intranet_hosts=["Wiki.invalid"]) == b"inside"
    )
    assert asked == ["wiki.invalid"]  # one pooled connection for robots.txt and the page
    assert site.requests[-1].headers["host"] == f"wiki.invalid:{site.port}"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_a_certificate_is_checked_against_the_name(tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=wiki.invalid"
    names = ["-addext", "subjectAltName=DNS:wiki.invalid", "-keyout", pem, "-out", pem]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    monkeypatch.setattr(http, "_certificates", lambda: ssl.create_default_context(cafile=pem))
    names_mean_loopback(monkeypatch)
    with WebServer(tls=tls) as site:
        site.routes["/a"] = "secure"
        hosts = ["wiki.invalid", "other.invalid"]
        assert await fetch(site, f"https://wiki.invalid:{site.port}/a", intranet_hosts=hosts) == b"secure"
        with pytest.raises(OutageError, match="certificate"):
            await fetch(site, f"https://other.invalid:{site.port}/a", intranet_hosts=hosts)


async def test_a_proxy_carries_pages_but_not_to_private_addresses(site, other):
    other.routes["/a"] = "through the proxy"
    assert await fetch(site, "/a", proxy=other.url) == b"through the proxy"
    assert not site.requests
    other.requests.clear()
    with pytest.raises(UnreadableError, match="private address"):
        await fetch(site, "/a", proxy=other.url, intranet_hosts=[])
    assert not other.requests


@pytest.mark.parametrize("target", ["file:///notes.txt", "/loop", "http://[", ""])
async def test_a_bad_redirect_is_refused(site, target):
    site.routes["/loop"] = redirect(target)
    with pytest.raises(UnreadableError):
        await fetch(site, "/loop")


async def test_robots_txt_is_obeyed_after_a_redirect_too_and_asked_once(site):
    site.routes["/robots.txt"] = (
        "\ufeffUser-agent: factbound\nDisallow: /*.csv$\nDisallow: /closed\nAllow: /closed/a"
    )
    site.routes |= {"/closed/a": "open", "/moved": redirect("/closed/b")}
    assert await fetch(site, "/closed/a") == b"open"
    for path in "/closed/b", "/x/y.csv", "/moved":
        with pytest.raises(UnreadableError, match=r"robots\.txt"):
            await fetch(site, path)
    assert [request.path for request in site.requests] == ["/robots.txt", "/closed/a", "/moved"]


async def test_while_robots_txt_is_down_nothing_is_fetched(site):
    site.routes |= {"/robots.txt": Reply(status=503), "/a": "text"}
    with pytest.raises(OutageError, match="503"):
        await fetch(site, "/a")
    assert not site.asked("/a")


async def test_a_host_gets_two_requests_at_once_at_most(site):
    running, counts = [], []

    def slow(request):
        running.append(request)
        counts.append(len(running))
        time.sleep(0.03)
        running.pop()
        return "text"

    site.routes |= {f"/{number}": slow for number in range(8)}
    async with Fetcher(site.settings(contact="desk@example.org")) as fetcher:
        await asyncio.gather(*(fetcher.fetch(f"{site.url}/{number}") for number in range(8)))
    assert len(counts) == 8 and max(counts) <= 2
    assert site.requests[0].headers["user-agent"].endswith("(desk@example.org)")


@pytest.mark.parametrize(("robots", "delay"), [("User-agent: *\nCrawl-delay: 0.1", 0), ("", 0.1)])
async def test_requests_to_a_host_are_spaced(site, robots, delay):
    site.routes |= {"/robots.txt": robots, "/0": "a", "/1": "b", "/2": "c"}
    started = time.monotonic()
    async with Fetcher(site.settings(host_delay_seconds=delay)) as fetcher:
        await asyncio.gather(*(fetcher.fetch(f"{site.url}/{number}") for number in range(3)))
    assert time.monotonic() - started >= 0.2


async def test_a_crawl_delay_longer_than_our_patience_leaves_pages_unread(site):
    site.routes |= {"/robots.txt": "User-agent: *\nCrawl-delay: 3600", "/a": "a", "/b": "b"}
    async with Fetcher(site.settings()) as fetcher:
        await fetcher.fetch(f"{site.url}/a")
        with pytest.raises(OutageError, match="one request in 3600 s"):
            await fetcher.fetch(f"{site.url}/b")


async def test_the_cache_serves_what_is_fresh_whole_and_allowed(site):
    site.routes["/a"] = in_turn("first", "second", "third")
    assert [await fetch(site, "/a"), await fetch(site, "/a#part")] == [b"first", b"first"]
    with pytest.raises(UnreadableError, match="private address"):
        await fetch(site, "/a", intranet_hosts=[])
    assert await fetch(site, "/a", cache_hours=0) == b"second"
    for file in (home() / "web").rglob("*"):
        if file.is_file() and not file.suffix:
            file.write_bytes(b"damaged")
    assert await fetch(site, "/a") == b"third"


@pytest.mark.parametrize(
    "reply",
    [
        Reply(b"x" * 2_000_000),
        Reply(b"x", headers={"Content-Length": 10**12}),
        Reply(gzip.compress(bytes(20_000_000)), headers={"Content-Encoding": "gzip"}),
        Reply(gzip.compress(gzip.compress(bytes(20_000_000))), headers={"Content-Encoding": "gzip, gzip"}),
    ],
    ids=["large", "announced", "bomb", "nested bomb"],
)
async def test_size_is_capped_packed_and_unpacked(site, reply):
    site.routes["/a"] = reply
    with pytest.raises(UnreadableError, match="larger than 1 MB"):
        await fetch(site, "/a", max_megabytes=1)


@pytest.mark.parametrize("reply", [HANG, ENDLESS], ids=["silent", "endless"])
async def test_time_is_capped(site, reply):
    site.routes["/a"] = reply
    with pytest.raises(OutageError, match=r"within 0\.3 s"):
        await fetch(site, "/a", timeout_seconds=0.3)


async def test_passing_failures_are_tried_again_and_a_cut_page_is_never_taken_for_whole(site):
    site.routes["/a"] = in_turn(
        Reply(status=500, headers={"Retry-After": "Fri, 31 Dec 99999999999 23:59:59 GMT"}),
        DROP,
        Reply("cut", headers={"Content-Length": 99}),
        "whole",
    )
    assert await fetch(site, "/a") == b"whole"


async def test_no_cookie_is_kept(site):
    site.routes |= {"/a": Reply(status=302, headers={"Set-Cookie": "id=é", "Location": "/b"}), "/b": "text"}
    assert await fetch(site, "/a") == b"text" and "cookie" not in site.requests[-1].headers


async def test_a_missing_page_is_asked_for_once(site):
    with pytest.raises(UnreadableError, match="404"):
        await fetch(site, "/gone")
    assert len(site.asked("/gone")) == 1
