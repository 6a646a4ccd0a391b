"""Which addresses may be fetched. Nothing here opens a connection."""

import asyncio
import re
import socket
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from factbound.core.errors import UnreadableError

# IPv6 ranges whose last 32 bits are an IPv4 address that a gateway will reach.
_CARRIERS = (ip_network("64:ff9b::/96"), ip_network("::ffff:0:0/96"))
_GLOBAL_UNICAST = ip_network("2000::/3")
# Their own threads: queued behind the ranking of passages, a look-up would use up its time limit.
_RESOLVERS = ThreadPoolExecutor(16, "factbound-dns")
_HOST = re.compile(rb"[\w.:-]+")
_TRACKING = ("utm_", "fbclid", "gclid", "msclkid", "mc_cid", "mc_eid")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    if any(address in carrier for carrier in _CARRIERS):
        return is_public(IPv4Address(address.packed[-4:]))
    return address in _GLOBAL_UNICAST and address.is_global and not (address.sixtofour or address.teredo)


def web_url(text: str) -> httpx2.URL:
    """An http or https address, without its fragment and tracking parameters."""
    try:
        url = httpx2.URL(text.strip())
        named = url.host and _HOST.fullmatch(url.raw_host) and (url.port or 0) in range(65536)
    except (httpx2.InvalidURL, ValueError):
        raise UnreadableError("it is not a valid address") from None
    if url.scheme not in ("http", "https") or not named:
        raise UnreadableError("only http and https addresses are fetched")
    if url.userinfo:
        raise UnreadableError("an address that holds a password is not fetched")
    kept = [pair for pair in url.query.split(b"&") if not pair.decode().startswith(_TRACKING)]
    return url.copy_with(query=b"&".join(kept) or None, fragment=None)


def host_of(url: str) -> str:
    """In ASCII and without "www."; empty if `url` is no web address."""
    try:
        return web_url(url).raw_host.decode().rstrip(".").removeprefix("www.")
    except UnreadableError:
        return ""


def within(host: str, domains: Collection[str]) -> bool:
    return any(f".{host}".endswith(f".{domain}") for domain in domains)


async def resolve(host: str, port: int) -> list[str]:
    look_up = partial(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
    found = await asyncio.get_running_loop().run_in_executor(_RESOLVERS, look_up)
    # IPv4 first: a network that announces IPv6 and drops it would cost a timeout for every host.
    return sorted(dict.fromkeys(str(entry[4][0]) for entry in found), key=lambda address: ":" in address)


async def checked_addresses(host: str, port: int, intranet_hosts: Collection[str]) -> list[str]:
    """Where `host` is, provided that all its addresses are public or the user named it."""
    addresses = await resolve(host, port)
    name = f"[{host}]" if ":" in host else host.rstrip(".")
    allowed = name in intranet_hosts or f"{name}:{port}" in intranet_hosts
    if not allowed and not all(is_public(ip_address(address)) for address in addresses):
        raise UnreadableError(f"{name}:{port} is a private address; --intranet-host allows it")
    return addresses
