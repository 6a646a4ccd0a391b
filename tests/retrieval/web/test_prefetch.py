import pytest

from factbound.api.prefetch import prefetch, read_queries
from factbound.core.errors import OutageError, UsageError
from factbound.core.settings import LibrarySettings, Settings
from factbound.retrieval.library import Library
from tests.support.web_server import Reply, WebServer, article, figure, photograph


def fill(site):
    harbour = figure("/t.jpg", "A harbour at low tide.")
    site.add("/tides", article("Tides", "The gravity of the Moon raises the tides twice a day.", harbour))
    site.add("/cheese", article("Cheese", "Rennet curdles milk, and the curd is pressed into cheese."))
    site.add("/gone", Reply(status=404), about="cheese")
    site.routes["/t.jpg"] = photograph()


@pytest.fixture
def library(tmp_path):
    (tmp_path / "queries.txt").write_text("low tide\n\ncheese\n")
    with Library(tmp_path / "library", LibrarySettings(look_at_pictures=False)) as library:
        yield library


def test_pages_and_pictures_are_found_after_their_server_is_gone(library, tmp_path):
    with WebServer() as site:
        fill(site)
        summary = prefetch(tmp_path / "queries.txt", library, Settings(web=site.settings()))
    assert summary.added == 2 and [item.location for item in summary.unread] == [f"{site.url}/gone"]
    assert library.search("How is cheese made?", k=1)[0].location == f"{site.url}/cheese"
    assert library.picture(library.search("harbour", images=True, k=1)[0]) == photograph()


def test_after_an_outage_only_the_rest_is_searched(site, library, tmp_path):
    fill(site)
    site.interfere = lambda request: Reply(status=500) if request.query.get("q") == "cheese" else None
    with pytest.raises(OutageError, match="run the command again"):
        prefetch(tmp_path / "queries.txt", library, Settings(web=site.settings()))
    assert library.locations() == {f"{site.url}/tides"}
    site.interfere, site.requests = None, []
    summary = prefetch(tmp_path / "queries.txt", library, Settings(web=site.settings()))
    assert summary.added == 1 and len(library.locations()) == 2
    assert {request.query["q"] for request in site.asked("/search")} == {"cheese"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_queries_are_lines_of_text_or_json(tmp_path, encoding):
    (file := tmp_path / "q").write_text(' Gezeiten über\r\n\r\n{"question": "潮汐"}\nGezeiten über', encoding)
    assert read_queries(file) == ["Gezeiten über", "潮汐"]


@pytest.mark.parametrize(
    ("text", "cause"), [("\n \n", "no query"), ('a\n{"id": 1}', "line 2"), ('["a"]', "line 1")]
)
def test_a_bad_file_of_queries_is_named(tmp_path, text, cause):
    (file := tmp_path / "q").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_queries(file)
