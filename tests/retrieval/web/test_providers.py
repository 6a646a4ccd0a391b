"""Each provider against a loopback server that answers in the shape of its documentation."""

import asyncio
import logging
import sys
import time
from datetime import date, timedelta
from types import SimpleNamespace

import pytest

from factbound.core.errors import OutageError, UsageError
from factbound.core.settings import WebSettings
from factbound.retrieval.web import providers
from factbound.retrieval.web.providers import chosen_names, wikimedia
from factbound.retrieval.web.providers.archives import Arxiv
from factbound.retrieval.web.providers.base import Query
from factbound.retrieval.web.providers.engines import ALWAYS_FOUND, Ddgs
from factbound.retrieval.web.searcher import Searcher
from factbound.runtime.run import Run
from tests.support.web_server import QUICK, Reply, in_turn, redirect

KEY = "key-7f3a9c"
PATHS = {
    "searxng": "/search",
    "brave": "/res/v1/web/search",
    "tavily": "/search",
    "serper": "/search",
    "serpapi": "/search.json",
    "wikipedia": "/w/api.php",
    "arxiv": "/api/query",
}
KEYED = ["brave", "tavily", "serper", "serpapi"]
PAGE, IMAGE = "https://a.example/page", "https://a.example/mars.jpg"


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(Arxiv, "interval", 0)
    monkeypatch.setattr(Ddgs, "interval", 0)


def searcher(servers, run=None, **changes):
    addresses = {name: server.url for name, server in servers.items()}
    keys = {name: KEY for name in servers if name in KEYED}
    settings = WebSettings(providers=list(servers), addresses=addresses, keys=keys, **QUICK | changes)
    return Searcher(settings, run or Run())


async def search(name, site, query=None, **changes):
    async with searcher({name: site}, **changes) as one:
        return await one.search(query or Query("pages", 10, "water on Mars"))


def feed(*entries):
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{"".join(entries)}</feed>'


def listing(name, numbers, more=False):
    urls = [f"https://a.example/wiki/{number}" for number in numbers]
    rows = [{"url": url, "title": "T"} for url in urls]
    links = [{"link": url, "title": None, "date": "Mar 9, 2024"} for url in urls]
    articles = {"query": {"search": [{"title": str(number)} for number in numbers]}}
    entry = "<entry><id>{}</id><title>T</title><summary>Water on Mars.</summary></entry>"
    return {
        "searxng": {"results": rows, "unresponsive_engines": []},
        "brave": {"query": {"more_results_available": more}} | ({"web": {"results": rows}} if rows else {}),
        "tavily": {"results": rows},
        "serper": {"organic": links},
        "serpapi": {"search_metadata": {"status": "Success"}, "serpapi_pagination": {"next": "…" * more}}
        | ({"organic_results": links} if links else {"error": "Google hasn't returned any results."}),
        "wikipedia": articles | ({"continue": {}} if more else {}),
        "arxiv": feed(*map(entry.format, urls)),
    }[name]


@pytest.mark.parametrize("name", PATHS)
async def test_results_come_in_order_and_an_empty_search_is_no_failure(name, site):
    site.routes[PATHS[name]] = in_turn(listing(name, [3, 1]), listing(name, []))
    assert [result.url[-7:] for result in await search(name, site)] == ["/wiki/3", "/wiki/1"]
    assert await search(name, site) == []


@pytest.mark.parametrize(
    ("name", "parameter", "second"),
    [("searxng", "pageno", "2"), ("brave", "offset", "1"), ("serper", "page", 2), ("serpapi", "start", "10")],
)
async def test_more_pages_are_asked_for_until_there_are_enough(name, parameter, second, site):
    site.routes[PATHS[name]] = in_turn(listing(name, range(10), True), listing(name, range(10, 20), True))
    assert len(await search(name, site, Query("pages", 15, "Mars"))) == 15
    _, request = site.requests
    assert (request.json if request.body else request.query)[parameter] == second


async def test_queries_that_wait_for_wikimedias_limit_share_a_request(site, monkeypatch):
    monkeypatch.setattr(wikimedia, "MINUTE", 0.5)
    subjects = [f"planet{number}" for number in range(30)]

    def api(request):
        return {"query": {"search": [{"title": word} for word in request.query["srsearch"].split(" OR ")]}}

    site.routes["/w/api.php"] = api
    async with searcher({"wikipedia": site}) as one:
        found = await asyncio.gather(*(one.search(Query("pages", 5, text)) for text in subjects))
    assert [[result.title for result in results] for results in found] == [[text] for text in subjects]
    assert len(site.requests) <= 12


async def test_until_takes_the_revision_of_that_day(site):
    edits = {"Mars": "2026-01-01", "Old": "2019-01-01", "New": "2026-01-01"}

    def api(request):
        if "srsearch" in request.query:
            return {
                "query": {"search": [{"title": t, "timestamp": f"{d}T00:00:00Z"} for t, d in edits.items()]}
            }
        assert request.query["rvstart"].startswith("2020-06-30")
        old = {"revisions": [{"revid": 77, "timestamp": "2020-06-12T08:00:00Z"}]}
        return {"query": {"pages": [old if request.query["titles"] == "Mars" else {}]}}

    site.routes["/w/api.php"] = api
    found = await search("wikipedia", site, until=date(2020, 6, 30))
    assert [(each.url.removeprefix(site.url), each.published) for each in found] == [
        ("/wiki/Mars?oldid=77", "2020-06-12"),
        ("/wiki/Old", "2019-01-01"),
    ]


async def test_europe_pmc_gives_open_papers_on_the_subject_with_their_full_text(site):
    paper = {
        "source": "MED",
        "id": "1",
        "pmcid": "PMC9",
        "title": "<i>Water</i>",
        "firstPublicationDate": "2021-02-03",
    }
    rows = [
        paper | {"abstractText": "<h4>Aim</h4>Ice on Mars."},
        paper | {"id": "2", "abstractText": "Kidneys."},
    ]
    site.routes["/search"] = {"resultList": {"result": rows}}
    (found,) = await search("europepmc", site)
    assert (found.title, found.record, found.published) == ("Water", "Aim: Ice on Mars.", "2021-02-03")
    assert found.full_text == f"{site.url}/PMC9/fullTextXML"
    assert site.requests[0].query["query"] == "water AND mars AND OPEN_ACCESS:y"


async def test_a_metered_brave_plan_has_no_month_to_spend(site):
    headers = {"X-RateLimit-Limit": "50, 0", "X-RateLimit-Remaining": "0, 0", "X-RateLimit-Reset": "0, 999"}
    site.routes[PATHS["brave"]] = in_turn(Reply({}, 429, headers), listing("brave", [1]))
    assert await search("brave", site)


@pytest.mark.parametrize("name", PATHS)
@pytest.mark.parametrize(
    "reply",
    [Reply(status=500), Reply("<html>Wait</html>", 202), "<html>Sign in</html>", {}, [], {"results": 3}],
    ids=["500", "202 page", "200 page", "no results key", "list", "wrong type"],
)
async def test_a_failure_is_an_outage_and_passes_when_the_provider_recovers(name, reply, site):
    site.routes[PATHS[name]] = reply
    with pytest.raises(OutageError, match=name):
        await search(name, site)
    site.routes[PATHS[name]] = in_turn(reply, listing(name, [1]))
    assert len(await search(name, site)) == 1


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("searxng", Reply("Forbidden", 403), "search.formats"),
        ("brave", Reply({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422), "BRAVE_API_KEY"),
        ("brave", Reply({}, 429, {"X-RateLimit-Remaining": "1, 0"}), "monthly quota"),
        ("tavily", Reply({"detail": {"error": "Over the plan's limit"}}, 432), "plan's limit"),
        ("serper", Reply({"message": "Not enough credits", "statusCode": 400}, 400), "credits"),
        ("serper", Reply({"message": "Unauthorized", "statusCode": 403}, 403), "SERPER_API_KEY"),
        ("serpapi", Reply({"error": f"Invalid API key {KEY}"}, 401), "SERPAPI_API_KEY"),
        ("serpapi", Reply({"error": "Your account has run out of searches."}, 429), "spent"),
    ],
)
async def test_a_refusal_is_named_and_the_provider_is_not_asked_again(name, reply, cause, site):
    site.routes[PATHS[name]] = reply
    async with searcher({name: site}) as one:
        for text in "Mars", "Venus":
            with pytest.raises(OutageError, match=cause) as raised:
                await one.search(Query("pages", 5, text))
    assert len(site.requests) == 1 and KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("searxng", {"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}, "CAPTCHA"),
        ("wikipedia", {"error": {"code": "ratelimited", "info": "Slow down"}}, "ratelimited"),
        (
            "arxiv",
            feed("<entry><id>http://arxiv.org/api/errors#x</id><summary>bad id</summary></entry>"),
            "bad id",
        ),
    ],
)
async def test_an_error_inside_a_200_is_an_outage(name, reply, cause, site):
    site.routes[PATHS[name]] = reply
    with pytest.raises(OutageError, match=cause):
        await search(name, site)


@pytest.mark.parametrize("name", KEYED)
async def test_a_key_goes_to_its_provider_and_nowhere_else(name, site, other, tmp_path, caplog):
    site.routes[PATHS[name]] = in_turn(listing(name, [1]), redirect(other.url + PATHS[name]))
    with caplog.at_level(logging.DEBUG), Run(tmp_path) as run:
        await search(name, site, run=run)
        with pytest.raises(OutageError, match="redirect"):
            await search(name, site)
    request = site.requests[0]
    headers = [
        request.headers.get(header) for header in ("x-subscription-token", "authorization", "x-api-key")
    ]
    assert [*headers, request.query.get("api_key")][KEYED.index(name)].removeprefix("Bearer ") == KEY
    assert not other.requests and "HTTP Request" in caplog.text
    assert KEY not in caplog.text + (tmp_path / "journal.jsonl").read_text()


@pytest.mark.parametrize(
    ("name", "path", "reply"),
    [
        (
            "searxng",
            "/search",
            {"results": [{"url": PAGE, "img_src": IMAGE.removeprefix("https:")}, {"url": PAGE}]},
        ),
        ("brave", "/res/v1/images/search", {"results": [{"url": PAGE, "properties": {"url": IMAGE}}]}),
        ("tavily", "/search", {"images": [IMAGE, {"url": IMAGE, "description": "Mars"}]}),
        ("serper", "/images", {"images": [{"link": PAGE, "imageUrl": IMAGE}]}),
        ("serpapi", "/search.json", {"images_results": [{"link": PAGE, "original": IMAGE}]}),
    ],
)
async def test_picture_search(name, path, reply, site):
    site.routes[path] = reply
    (result,) = await search(name, site, Query("pictures", 5, "Mars"))
    assert (result.image, result.url) == (IMAGE, "" if name == "tavily" else PAGE)


async def test_serper_searches_by_a_public_picture_only(site):
    site.routes["/lens"] = {"organic": [{"link": PAGE, "imageUrl": IMAGE}]}
    assert not await search("serper", site, Query("similar", 5, picture=b"private")) and not site.requests
    assert await search("serper", site, Query("similar", 5, picture_url=IMAGE))
    assert site.requests[0].json == {"url": IMAGE}


async def test_commons_without_a_hit_omits_its_query_key(site):
    site.routes["/w/api.php"] = {"batchcomplete": True}
    assert await search("commons", site, Query("pictures", 5, "What does a red dune look like?")) == []
    assert [request.query["gsrsearch"][:11] for request in site.requests] == ["red OR dune"]


async def test_ddgs_tells_an_empty_search_from_a_failure(monkeypatch):
    class Failure(Exception):
        pass

    findable = {"Mars", ALWAYS_FOUND}

    def text(query, **options):
        if query in findable:
            return [{"href": PAGE, "title": "Mars"}]
        raise Failure("No results found." if query != "broken" else "ConnectError")

    scraper = SimpleNamespace(text=text, images=lambda query, **options: [{"url": PAGE, "image": IMAGE}])
    monkeypatch.setitem(sys.modules, "ddgs", SimpleNamespace(DDGS=lambda **options: scraper))
    monkeypatch.setitem(sys.modules, "ddgs.exceptions", SimpleNamespace(DDGSException=Failure))
    monkeypatch.setattr(providers, "find_spec", lambda name: True)
    async with Searcher(WebSettings(providers=["ddgs"], **QUICK), Run()) as one:
        assert (await one.search(Query("pages", 5, "Mars")))[0].url == PAGE
        assert (await one.search(Query("pictures", 5, "Mars")))[0].image == IMAGE
        assert await one.search(Query("pages", 5, "nothing")) == []
        with pytest.raises(OutageError, match="ConnectError"):
            await one.search(Query("pages", 5, "broken"))
        findable.clear()
        with pytest.raises(OutageError, match="block"):
            await one.search(Query("pages", 4, "nothing"))


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("brave", "2024-01-01to2024-06-30"),
        ("serper", "cd_min:01/01/2024,cd_max:06/30/2024"),
        ("serpapi", "site:a.example -site:b.example"),
        ("tavily", '"include_domains":["a.example"]'),
        ("arxiv", "submittedDate:[202401010000 TO 202406302359]"),
    ],
)
async def test_filters_are_passed_on(name, sent, site):
    site.routes[PATHS[name]] = listing(name, [1])
    dates = {"since": date(2024, 1, 1), "until": date(2024, 6, 30)}
    assert await search(name, site, domains=["a.example"], exclude_domains=["b.example"], **dates)
    assert sent in f"{site.requests[0].query} {site.requests[0].body}"


async def test_filters_hold_where_a_provider_ignores_them(site):
    rows = [("a.example/new", "2 days ago"), ("a.example/old", "2019-05-01T00:00:00"), ("a.example/x", None)]
    rows += [("ads.a.example/x", None), ("b.example/x", None)]
    site.routes["/search"] = {
        "results": [{"url": f"https://{url}", "publishedDate": day} for url, day in rows]
    }
    filters = {"domains": "https://WWW.a.example/", "exclude_domains": "ads.a.example"}
    found = await search("searxng", site, since=date.today() - timedelta(days=20), **filters)
    assert [result.url for result in found] == ["https://a.example/new", "https://a.example/x"]
    assert site.requests[0].query["time_range"] == "month"


async def test_searxng_is_given_no_commands(site):
    await search("searxng", site, Query("pages", 5, "!!g Mars :de <3 wow!"))
    assert site.requests[0].query["q"] == "g Mars de 3 wow!"


async def test_retry_after_holds_back_every_search(site):
    times = []

    def limited(request):
        times.append(time.monotonic())
        return Reply({}, 429, {"Retry-After": "0.3"}) if len(times) == 1 else listing("searxng", [1])

    site.routes["/search"] = limited
    async with searcher({"searxng": site}) as one:
        first = asyncio.create_task(one.search(Query("pages", 5, "Mars")))
        while not one._pacers["searxng"]._limiter._next_start > (times or [float("inf")])[0]:
            await asyncio.sleep(0.005)
        assert await one.search(Query("pages", 5, "Venus")) and await first
    assert min(times[1:]) - times[0] >= 0.3


async def test_a_provider_that_refuses_more_than_two_at_once_answers_every_search(site):
    running = []

    def crowded(request):
        if len(running) >= 2:
            return Reply({}, 429)
        running.append(request)
        time.sleep(0.02)
        running.pop()
        return listing("searxng", [1])

    site.routes["/search"] = crowded
    async with searcher({"searxng": site}) as one:
        assert all(await asyncio.gather(*(one.search(Query("pages", 5, f"Mars {n}")) for n in range(24))))


@pytest.mark.parametrize("reply", [Reply({}, 429, {"Retry-After": "3600"}), Reply("<p>Wait</p>", 202), {}])
async def test_the_next_engine_takes_over(reply, site, other):
    site.routes["/search"], other.routes["/search"], events = reply, listing("tavily", [1]), []
    async with searcher({"searxng": site, "tavily": other}, Run(listener=events.append)) as both:
        assert await both.search(Query("pages", 5, "Mars")) and await both.search(Query("pages", 5, "Venus"))
    assert ["searxng failed" in event.message for event in events] == [True]


async def test_a_second_engine_is_spared_but_an_archive_is_asked_too(site, other):
    site.routes["/search"], other.routes["/w/api.php"] = listing("searxng", [1, 2]), listing("wikipedia", [9])
    async with searcher({"searxng": site, "tavily": other, "wikipedia": other}) as three:
        assert [result.url[-1] for result in await three.search(Query("pages", 5, "Mars"))] == ["1", "9", "2"]
    assert not other.asked("/search")


async def test_one_provider_down_and_another_empty_is_an_outage(site, other):
    site.routes["/search"], other.routes["/w/api.php"] = Reply(status=500), listing("wikipedia", [])
    async with searcher({"searxng": site, "wikipedia": other}) as both:
        with pytest.raises(OutageError, match="searxng: HTTP 500"):
            await both.search(Query("pages", 5, "Mars"))


async def test_a_500_word_question_is_cut_to_what_a_provider_takes(site):
    site.routes[PATHS["brave"]] = listing("brave", [1])
    question = f"About Mars. {' '.join(f'detail{n}' for n in range(490))} So how thick are its polar caps?"
    await search("brave", site, Query("pages", 5, question))
    sent = site.requests[0].query["q"]
    assert len(sent) <= 400 and len(sent.split()) <= 50
    assert "Mars" in sent and "polar caps" in sent


def test_queries_go_only_to_providers_that_the_user_set_up(monkeypatch):
    assert chosen_names(WebSettings())[-4:] == ["wikipedia", "commons", "arxiv", "europepmc"]
    monkeypatch.setenv("TAVILY_API_KEY", KEY)
    assert chosen_names(WebSettings(searxng="http://search.invalid")) == ["searxng", "tavily"]
    assert chosen_names(WebSettings(providers="arXiv, Brave")) == ["arxiv", "brave"]


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"providers": "brave"}, "BRAVE_API_KEY"),
        ({"providers": "searxng"}, "--searxng"),
        ({"searxng": "search.invalid"}, "http://"),
        ({"keys": {"brave": "ключ"}}, "copy it again"),
    ],
)
def test_a_provider_that_is_not_set_up_says_what_is_missing(settings, fix):
    with pytest.raises(UsageError, match=fix):
        Searcher(WebSettings(**settings), Run())
