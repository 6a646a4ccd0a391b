"""Pure checks: nothing here connects to anything."""

from contextlib import suppress
from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.errors import UnreadableError
from factbound.retrieval.web import addresses
from factbound.retrieval.web.addresses import checked_addresses, host_of, is_public, web_url, within

PRIVATE = """127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1
    224.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1
    64:ff9b::10.0.0.1 2002:7f00:1::1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_loopback_and_link_local_addresses_are_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"])
def test_public_addresses_are(address):
    assert is_public(ip_address(address))


@given(st.ip_addresses(v=4))
def test_an_address_wrapped_in_ipv6_is_judged_as_itself(address):
    assert is_public(IPv6Address(f"::ffff:{address}")) == is_public(address)


async def test_one_private_answer_among_public_ones_refuses_the_host(monkeypatch):
    async def resolve(host, port):
        return ["93.184.216.34", "10.0.0.7"]

    monkeypatch.setattr(addresses, "resolve", resolve)
    for allowed in [], ["wiki.example:8080"], ["example"]:
        with pytest.raises(UnreadableError, match="private address"):
            await checked_addresses("wiki.example", 80, allowed)
    for allowed in ["wiki.example"], ["wiki.example:80"]:
        assert await checked_addresses("wiki.example", 80, allowed) == ["93.184.216.34", "10.0.0.7"]


@pytest.mark.parametrize(
    "text",
    ["file:///notes.txt", "ftp://a.example/", "javascript:1", "//a", "http://", "http://u:p@a.example/", ""],
)
def test_only_plain_web_addresses_pass(text):
    with pytest.raises(UnreadableError):
        web_url(text)


def test_fragments_and_tracking_parameters_are_dropped():
    assert str(web_url("https://A.example/p?utm_source=x&id=a%26b#top")) == "https://a.example/p?id=a%26b"
    assert host_of("https://www.Bücher.example./x") == "xn--bcher-kva.example"


def test_a_domain_covers_its_subdomains_and_no_look_alike():
    assert within("mars.nasa.gov", ["nasa.gov"]) and within("nasa.gov", ["gov"])
    assert not within("notnasa.gov", ["nasa.gov"]) and not within("nasa.gov.example", ["nasa.gov"])


@given(st.sampled_from(["", "http://", "https://a.example/", "http://[", "http://xn--"]), st.text())
def test_any_text_is_an_address_or_is_refused(start, rest):
    with suppress(UnreadableError):
        url = web_url(start + rest)
        assert url.scheme in ("http", "https") and web_url(str(url)) == url
