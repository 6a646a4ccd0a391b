import pytest

import factbound
from factbound.core.errors import OutageError, UsageError
from factbound.core.settings import Settings
from tests.support.pdfs import typeset
from tests.support.shelves import write
from tests.support.web_server import WebServer, article

LAUNCH = "The Heron app launches on 4 March 2031."
QUESTION = "When does the Heron app launch?"
QUICK = Settings(report={"skip_hooks": ["html_refine", "render"], "depth": "quick"})


class Tickets:
    def search(self, query, k):
        yield {"title": "Ticket 41", "location": "T-41", "text": LAUNCH}
        yield {"title": None, "location": 42, "text": "The office closes at six."}


class Gives:
    def __init__(self, results):
        self.results = results

    async def search(self, query, k):
        if isinstance(self.results, Exception):
            raise self.results
        return self.results


def test_a_report_stores_and_cites_a_source_and_is_not_resumed_without_it(tmp_path):
    report = factbound.report(QUESTION, sources=[Tickets()], out=tmp_path / "run", settings=QUICK)
    assert [(source.title, source.location) for source in report.sources] == [("Ticket 41", "T-41")]
    assert LAUNCH in report.markdown
    assert all(claim.verdict == "supported" for claim in factbound.verify(report.folder).claims)
    (report.folder / "report.json").unlink()
    with pytest.raises(UsageError, match="your own sources"):
        factbound.resume(report.folder)


def test_a_draft_is_checked_against_a_source(tmp_path):
    write(tmp_path, {"draft.md": f"{LAUNCH}\n\nThe Heron app launches on 9 June 2032."})
    true, false = factbound.verify(tmp_path / "draft.md", sources=[Tickets()]).claims
    assert true.verdict == "supported" and false.verdict.refused


def test_a_source_that_fails_is_an_outage(tmp_path):
    broken = Gives(ConnectionError("refused"))
    with pytest.raises(OutageError, match=r"Gives\.search failed.*refused"):
        factbound.ask(QUESTION, sources=[broken])
    answer = factbound.ask(QUESTION, sources=[broken, Tickets()])
    assert (answer.status, answer.answer) == ("partial", LAUNCH)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("notes", "go in docs"), (Gives(None), "list of mappings"), (Gives([{"location": "a"}]), "'text'")],
)
def test_a_wrong_source_is_named(source, cause):
    with pytest.raises(UsageError, match=cause):
        factbound.ask(QUESTION, sources=[source])


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="source"):
        factbound.ask(QUESTION, docs=".", source=[Tickets()])


def test_a_provider_gives_addresses_whose_pages_are_read():
    with WebServer() as site:
        url = site.add("/heron", article("Heron", f"{LAUNCH} It runs on phones and on tablets alike."))
        provider = Gives([{"location": url, "text": "The Heron app launches on 1 May 1999."}])
        settings = Settings(web=site.settings(providers=[]))
        answer = factbound.ask(QUESTION, search_provider=provider, settings=settings)
        assert not site.asked("/search")
    assert "4 March 2031" in answer.answer


def test_a_readers_pages_never_reach_the_cache_of_another(tmp_path):
    class Reader:
        def read(self, data):
            return ["Contents.", "The Heron app launches on 2 May 2040."]

    write(tmp_path, {"plan.pdf": typeset(LAUNCH)})
    for parts, answer, page in [({}, "4 March 2031", 1), ({"pdf_reader": Reader()}, "2 May 2040", 2)] * 2:
        (claim,) = factbound.ask(QUESTION, docs=tmp_path / "plan.pdf", **parts).claims
        assert (claim.emphasis, claim.evidence[0].page) == (answer, page)
