import os
import socket
import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.datastructures import Headers

from factbound.app.cli import main
from factbound.app.server import guard, peers, uploads
from factbound.app.server.guard import Access
from factbound.core.errors import UsageError
from tests.support.running import VOLCANO
from tests.support.serving import serving, settled, start, upload

TOKEN = "a-long-enough-secret"
HEADER_TEXT = st.text(st.characters(min_codepoint=32, max_codepoint=255))


def status(access, **headers):
    return (access.refusal(Headers(headers)) or [200])[0]


def test_other_names_and_other_pages_are_refused(client):
    own = str(client.base_url).rstrip("/")
    for headers, expected in [
        ({}, 200),
        ({"origin": own}, 200),
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "0.0.0.0:8000"}, 200),
        ({"host": "other.example"}, 400),
        ({"host": "127.0.0.1.other.example"}, 400),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ]:
        assert client.get("/api/runs", headers=headers).status_code == expected, headers


@pytest.mark.parametrize(
    "given",
    [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"host": "192.0.2.1"}, {"names": ["a.example"]}],
)
def test_any_other_address_needs_a_token(given):
    for token in ("", "short"):
        with pytest.raises(UsageError, match="FACTBOUND_TOKEN"):
            Access(**given, token=token)
    access = Access(**given, token=TOKEN)
    assert status(access, host="192.0.2.1:8000") == 401
    assert status(access, host="192.0.2.1:8000", authorization=f"Bearer {TOKEN}") == 200
    assert status(access, host="other.example", authorization=f"Bearer {TOKEN}") == 400


only_linux = pytest.mark.skipif(not peers._kernel_tells(), reason="the system doesn't say whose a socket is")


@only_linux
def test_without_a_token_only_the_own_account_is_served(client, tmp_path, docs, monkeypatch):
    assert client.get("/api/runs").status_code == 200
    monkeypatch.setattr(peers, "own_accounts", lambda: {os.geteuid() + 1})
    for path in ("/", "/api/runs", "/retrieve"):
        refused = client.get(path)
        assert refused.status_code == 403 and "FACTBOUND_TOKEN" in refused.text
    with serving(tmp_path / "shared", docs=[docs], token=TOKEN) as other:
        assert other.get("/api/runs", auth=("any", TOKEN)).status_code == 200
    monkeypatch.setattr(peers, "_kernel_tells", lambda: False)
    assert client.get("/api/runs").status_code == 200


@only_linux
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("is_reset", [False, True])
def test_a_connection_is_the_owners_only_while_it_is_held(host, is_reset):
    try:
        listening = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError:
        pytest.skip("no IPv6")
    caller = socket.create_connection(listening.getsockname()[:2])
    with listening, caller, listening.accept()[0] as accepted:
        ends = accepted.getpeername()[:2], accepted.getsockname()[:2]
        assert peers.is_from_own_account(*ends)
        if os.geteuid() == 0:
            os.fchown(caller.fileno(), 54321, -1)
            assert not peers.is_from_own_account(*ends)
        caller.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", is_reset, 0))
        caller.close()
        with suppress(ConnectionResetError):
            accepted.recv(1)
        assert not peers.is_from_own_account(*ends)


def test_the_command_refuses_before_it_listens(monkeypatch, docs, capsys):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    assert main(["serve", "--host", "0.0.0.0", "--docs", str(docs)]) == 2
    assert "FACTBOUND_TOKEN" in capsys.readouterr().err


def test_a_token_is_a_bearer_or_a_password(tmp_path, docs):
    with serving(tmp_path / "runs", docs=[docs], token=TOKEN) as client:
        for path in ("/", "/openapi.json", "/api/runs", "/retrieve"):
            assert client.get(path, auth=("me", "wrong")).status_code == client.get(path).status_code == 401
        assert client.get("/api/runs", auth=("me", TOKEN)).status_code == 200
        assert client.get("/api/runs", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200


@given(HEADER_TEXT, st.sampled_from(["Basic ", "Bearer ", ""]), HEADER_TEXT)
def test_no_header_passes_for_the_token(host, scheme, credential):
    for name in (host, "localhost"):
        assert status(Access(token=TOKEN), host=name, authorization=scheme + credential) in (400, 401)


def test_a_request_names_nothing_beyond_what_is_offered(client, tmp_path, docs):
    (outside := tmp_path / "private.md").write_text("Private.")
    (docs / ".hidden.md").write_text("Private.")
    (docs / "link.md").symlink_to(outside)
    paths = [
        str(outside),
        "docs/../private.md",
        "docs/link.md",
        "docs/.hidden.md",
        f"docs/{outside}",
        "",
        "docs/\0",
    ]
    refused = [{"docs": [path]} for path in paths] + [
        {"uploads": ["../../docs"]},
        {"images": [str(docs)]},
        {"library": True},
        {"library": str(tmp_path)},
        {"web": True},
        {"model": "another"},
        {"base_url": str(client.base_url)},
        {"out": str(tmp_path)},
    ]
    for path in ("/api/runs", "/api/ask"):
        for extra in refused:
            assert client.post(path, json={"question": "Why?"} | extra).status_code == 422, extra
    assert client.get("/api/runs").json() == []
    for path in ("docs", "docs/kessa.md", str(docs / "kessa.md")):
        assert (
            "1987" in client.post("/api/ask", json={"question": "When did Kessa erupt?", "docs": [path]}).text
        )


def test_uploads_keep_to_their_folder_and_their_limits(client, tmp_path, monkeypatch):
    def send(*names, size=1):
        return client.post("/api/uploads", files=[("files", (name, b"x" * size)) for name in names])

    assert send("a.md", "a.md", "/b/c.md").json()["files"] == ["a.md", "a (2).md", "b/c.md"]
    for names in (["../a.md"], ["b/../../a.md"], ["x" * 300], ["a", "a/b"], ["d/" * 40 + "a.md"]):
        assert send(*names).status_code == 422, names
    assert len([path for path in (tmp_path / "runs").rglob("*") if path.is_file()]) == 3
    monkeypatch.setattr(guard, "UPLOAD_BYTES", 1000)
    assert "at most" in send("a.md", size=2000).json()["detail"]
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.md"\r\n\r\n'
    form = {"content-type": "multipart/form-data; boundary=b"}
    assert client.post("/api/uploads", content=iter([head, b"x" * 2000]), headers=form).status_code == 413
    monkeypatch.setattr(uploads, "STORE_BYTES", 1)
    assert "Delete some runs" in send("a.md").text


def test_a_stored_page_only_downloads_and_the_report_has_no_origin(client, tmp_path):
    page = f"<html><body><script>document.title = 1</script><p>{VOLCANO.replace('#', '')}</p></body></html>"
    run = start(client, uploads=[upload(client, **{"kessa.html": page.encode()})])
    folder = tmp_path / "runs" / settled(client, run)["id"]
    source = client.get(f"{run}/files/report.json").json()["sources"][0]["id"]
    stored = client.get(f"{run}/files/sources/{source}.original")
    assert stored.text == page and stored.headers["content-type"] == "application/octet-stream"
    assert stored.headers["content-disposition"].startswith("attachment")
    policy = client.get(f"{run}/files/report.html").headers["content-security-policy"]
    assert policy.startswith("sandbox") and "allow-same-origin" not in policy
    (folder / "preview.png").symlink_to(tmp_path / "docs" / "kessa.md")
    for path in ("journal.jsonl", "preview.png", "figures/..%2F..%2F..%2Fdocs%2Fkessa.md", "sources/"):
        assert client.get(f"{run}/files/{path}").status_code == 404
