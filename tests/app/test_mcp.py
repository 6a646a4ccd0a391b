import os
import sys
from pathlib import Path

import pytest

from factbound import Library, load_settings
from factbound.app.commands import mcp as command
from factbound.app.offer import Offer
from tests.support.running import VOLCANO_QUESTION
from tests.support.web_server import WebServer

mcp = pytest.importorskip("mcp")


async def test_the_official_client_makes_a_report_over_stdio(tmp_path, docs):
    (tmp_path / "factbound.toml").write_text('[report]\nskip_hooks = ["html_refine", "render"]')
    steps = []

    async def progress(done, total, message):
        steps.append((done, message))

    with WebServer() as site:
        arguments = ["-m", "factbound", "mcp", *site.options()]
        server = mcp.StdioServerParameters(
            command=sys.executable, args=arguments, env=dict(os.environ), cwd=tmp_path
        )
        async with mcp.Client(server) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == {
                "report",
                "ask",
                "extract",
                "search",
                "verify",
            }
            assert all(tool.name in command.__doc__ for tool in (await client.list_tools()).tools)
            asked = {"question": VOLCANO_QUESTION, "docs": [str(docs)]}
            made = (await client.call_tool("report", asked, progress_callback=progress)).structured_content
            assert made["status"] == "complete" and "oceanic plate" in made["markdown"]
            assert Path(made["html"]).parent.parent == tmp_path / "reports"
            assert (await client.call_tool("verify", {"run": made["run"]})).structured_content["ok"]
            answer = await client.call_tool("ask", {"question": "How many seismometers?", "run": made["run"]})
            assert "14 seismometers" in answer.content[0].text
            table = await client.call_tool("extract", {"columns": ["Revenue"], "docs": [str(docs)]})
            assert table.structured_content["rows"][0]["cells"][0]["verdict"] == "not_found"
            missing = await client.call_tool("report", {"question": "Why?", "docs": ["nowhere"]})
            assert missing.is_error and "no file or folder 'nowhere'" in missing.content[0].text
        assert not site.requests
    assert "Researching" in dict(steps).values() and steps == sorted(steps)


async def test_named_sources_confine_the_assistant(tmp_path, docs):
    from factbound.app.mcp_tools import build_server

    Library(tmp_path / "library").index(docs)
    (private := tmp_path / "private.md").write_text("The safe opens with 1234.")
    async with mcp.Client(
        build_server(Offer(load_settings(), tmp_path / "runs", [docs], tmp_path / "library"))
    ) as client:
        found = await client.call_tool("search", {"text": "mudflows", "k": 1})
        assert found.structured_content["result"][0]["location"] == "kessa.md"
        checked = await client.call_tool("verify", {"text": "The Kessa volcano last erupted in 1978."})
        assert checked.structured_content["ok"] is False
        for tool, arguments in [
            ("ask", {"question": "What opens the safe?", "docs": [str(private)]}),
            ("ask", {"question": "What opens the safe?", "run": ".."}),
            ("verify", {"file": str(private)}),
            ("search", {"image": str(private)}),
        ]:
            refused = await client.call_tool(tool, arguments)
            assert refused.is_error and "not in this server's folders" in refused.content[0].text
