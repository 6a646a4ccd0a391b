"""The tools that dig into documents, over real files."""

import pytest

import factbound
from factbound.agent.evidence import EvidenceStore
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.tools import TOOLS
from factbound.agent.trajectory import Trajectory
from factbound.reading import read_bytes
from factbound.retrieval.corpus import CombinedCorpus
from factbound.retrieval.documents import DocumentCorpus
from tests.support.chat_server import ChatServer, Say
from tests.support.judge import is_judging, rule
from tests.support.pdfs import typeset

START = Trajectory(question="?", dialect="native")
ROWS = "".join(f"<tr><td>Depot {n}<td>{100 + n}<td>{200 + n}" for n in range(60))
FILES = {
    "firm/report.html": f"""<title>Alder report</title><h1>Alder report</h1>
        <h2>Sales</h2><p>Sales rose, as Note 5 explains. See <a href="../rules.html#late">the terms</a> and
        <a href="https://example.org/x">our shop</a>.</p>
        <table><tr><th>Depot<th>Vans<th>Staff{ROWS}</table>
        <h2>Note 5: Prices</h2><p>Prices went up by a tenth.</p>""".encode(),
    "rules.html": b"""<title>Rules</title><h2>Early</h2><p>Pay within a week.</p>
        <h2 id="late">Late</h2><p>A late fee is due after a month.</p>""",
}
SURVEY = "= Survey\nMost people like tea.\n#pagebreak()\n= Results\nThe chart shows who likes coffee."


@pytest.fixture
async def use():
    documents = {read_bytes(data, name): data for name, data in {**FILES, "a.pdf": typeset(SURVEY)}.items()}
    originals = {document.source.id: data for document, data in documents.items()}
    store = EvidenceStore(CombinedCorpus([DocumentCorpus(documents, originals.__getitem__)]))

    async def run(tool, *queries):
        [seen] = await Toolbox(tuple(TOOLS)).run([ToolUse(tool, queries)], store, START)
        return seen.text

    assert (await run("list_documents", "all")).splitlines()[:2] == [
        "d1: Alder report (firm/report.html)",
        "d2: Rules (rules.html)",
    ]
    return run


async def test_an_outline_gives_headings_and_pages(use):
    assert "- Results (p2)" in await use("outline", "d3")


async def test_a_page_is_opened_alone_and_says_where_it_is(use):
    page = await use("read_page", "d3 p2")
    assert "(d3 p2)" in page and "likes coffee" in page and "tea" not in page
    assert await use("read_page", "d3 p9") == "There is no text there."


async def test_a_search_within_a_document_leads_to_its_whole_table(use):
    assert "late fee" not in await use("search_document", "d1 late fee depot vans")
    cell = (await use("read_page", "d1")).partition("] Depot 0")[0].rpartition("[")[2]
    table = await use("read_table", cell)
    assert "] Depot 0" in table and "] 259" in table


@pytest.mark.parametrize(
    ("name", "shown", "absent"),
    [
        ("Note 5", "Prices went up", "Sales rose"),
        ("the terms", "A late fee", "within a week"),
        ("our shop", "leads outside the sources", "["),
    ],
)
async def test_a_reference_or_link_is_followed_within_the_sources(use, name, shown, absent):
    opened = await use("follow", f"d1 {name}")
    assert shown in opened and absent not in opened


async def test_sums_are_worked_out_and_never_run(use):
    assert await use("compute", "10 - 4", "4 - 10") == "10 - 4 = 6\n\n4 - 10 = -6"
    assert "is no sum" in await use("compute", "__import__('os')")


async def test_an_invented_document_is_named_as_the_mistake(use):
    assert "must begin with a handle" in await use("outline", "d77")


def test_ask_cites_what_it_read_from_a_page_s_picture(tmp_path):
    (tmp_path / "survey.pdf").write_bytes(typeset(SURVEY))
    read = "In the survey, 62% of nurses like coffee."

    def script(request):
        if is_judging(request):
            return rule(request)
        if "Write down what" in request.text:
            return read
        if read not in request.text:
            looks = [("view_page", {"query_list": ["d1 p2 nurses"]}), ("compute", {"query_list": ["2 * 3"]})]
            return Say(calls=looks)
        assert "2 * 3 = 6" in request.text and request.pictures
        return f"{read} [{request.text.partition(f'] {read}')[0].rpartition('[')[2]}]"

    with ChatServer(script) as server:
        answer = factbound.ask("Who likes coffee?", docs=tmp_path, model="scripted", base_url=server.url)
    [claim] = answer.claims
    assert (answer.status, claim.verdict, claim.evidence[0].page) == ("complete", "read_from_image", 2)


def test_a_model_that_keeps_to_the_tag_protocol_gets_only_its_tools(tmp_path):
    (tmp_path / "tea.md").write_text("Most people like tea.")
    with ChatServer(["<answer>NOT_FOUND</answer>"]) as server:
        model = {"name": "scripted", "base_url": server.url}
        settings = factbound.load_settings(model=model, agent={"dialect": "tags"})
        factbound.ask("Who likes tea?", docs=tmp_path, settings=settings)
    assert "text_search" in server.requests[0].text and "read_page" not in server.requests[0].text
