import asyncio
import io
import shutil
from datetime import date

import pytest
import typst
from PIL import Image

from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError
from factbound.core.settings import BudgetSettings, home
from factbound.retrieval.passages import with_headings
from factbound.retrieval.relevance import relevance
from factbound.retrieval.web import WebCorpus
from factbound.runtime.run import Run
from tests.support.web_server import HANG, Reply, article, figure, in_turn, photograph, redirect

TIDES = (
    "The gravity of the Moon raises two bulges in the oceans, so most coasts have two high tides a day. "
    "The Sun adds a smaller pull, and when both line up the spring tides are the highest of the month."
)
FUNDY = "The Bay of Fundy has the highest tides in the world, with a range of 16 metres at Burntcoat Head."
QUESTION = "What causes the tides?"


def pdf(text):
    return typst.compile(text.encode())


def dated(day):
    return f'<meta property="article:published_time" content="{day}">'


async def found(site, query=QUESTION, run=None, **settings):
    async with WebCorpus(site.settings(**settings), run or Run()) as web:
        passages = await web.search(query, 6)
        return passages, {unread.location.removeprefix(site.url): unread.cause for unread in web.unread}


def paths(passages):
    return list(dict.fromkeys("/" + passage.source.location.split("/", 3)[3] for passage in passages))


async def test_a_long_page_is_cut_to_its_best_passages_with_publisher_and_date(site):
    filler = [
        f"<h2>Cheese {n}</h2><p>{f'Cheese {n} ripens slowly in a cool cellar. ' * 8}</p>" for n in range(40)
    ]
    head = dated("2024-03-09") + '<meta property="og:site_name" content="Coast News">'
    site.add("/a", article("Notes", *filler[:25], "<h2>The sea</h2>", TIDES, *filler[25:], head=head))
    passages, _ = await found(site)
    assert len(passages) == 6 and passages[0].text == TIDES and passages[0].score > 2 * passages[1].score
    assert (passages[0].source.publisher, passages[0].source.published[:10]) == ("Coast News", "2024-03-09")


CHALLENGE = article("Just a moment...", "Verify you are human by completing the action below about tides.")
SHELL = '<html><head><title>Tides</title><script src="/app.js"></script></head><body><div></div>{}</body>'


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (CHALLENGE, "bot challenge"),
        (Reply(CHALLENGE, 403), "403"),
        (SHELL.format(""), "script"),
        (SHELL.format("<noscript>You need to enable JavaScript to run this app.</noscript>"), "script"),
        (Reply(status=500), "500"),
        (b"%PDF-1.7 cut off", "PDF|damaged"),
        (b"", "empty"),
    ],
    ids=["challenge", "403", "shell", "noscript", "500", "broken pdf", "empty"],
)
async def test_a_bad_page_is_listed_as_unread_and_its_snippet_is_never_evidence(site, reply, cause):
    site.routes |= {"/bad": reply, "/good": article("Fundy", FUNDY)}
    rows = [{"url": site.url + path, "title": "Tides", "content": TIDES} for path in ("/bad", "/good")]
    site.routes["/search"] = {"results": rows}
    passages, unread = await found(site)
    assert paths(passages) == ["/good"] and any(word in unread["/bad"] for word in cause.split("|"))


async def test_an_article_about_bot_challenges_is_read(site):
    site.add("/a", article("Why sites ask: are you a robot?", *(f"{n}. {TIDES}" for n in range(5))))
    assert paths((await found(site))[0]) == ["/a"]


GBK = article("潮汐", "潮汐是月球和太阳的引力造成的海水涨落，多数海岸每天有两次高潮。", language="zh")


@pytest.mark.parametrize(
    ("path", "reply", "text"),
    [
        ("/get?id=1", Reply(pdf(TIDES), headers={"Content-Type": "text/html"}), "two high tides"),
        (
            "/a.pdf",
            Reply(article("Tides", TIDES), headers={"Content-Type": "application/pdf"}),
            "two high tides",
        ),
        (
            "/gbk",
            Reply(GBK.replace("utf-8", "gbk").encode("gbk"), headers={"Content-Type": "text/html"}),
            "月球和太阳",
        ),
        ("/untitled", f"<p>{TIDES}</p>", "two high tides"),
    ],
    ids=["pdf", "html", "gbk", "no title"],
)
async def test_a_page_is_read_by_what_it_is(site, path, reply, text):
    site.routes[path.partition("?")[0]] = reply
    async with WebCorpus(site.settings(), Run()) as web:
        document = await web.read(site.url + path)
        assert text in " ".join(span.text for span in document.spans()) and document.source.title
        assert await web.document(document.source.id) == document


async def test_unread_pages_are_replaced_from_further_down_the_list(site):
    site.routes |= {"/b": article("Tides", TIDES), "/c": article("Fundy", FUNDY)}
    site.routes["/search"] = {"results": [{"url": site.url + path} for path in ("/gone", "/b", "/c")]}
    assert paths((await found(site, pages_per_search=1))[0]) == ["/b"] and not site.asked("/c")


async def test_one_slow_site_does_not_hold_up_the_others(site, other):
    other.routes["/robots.txt"] = HANG
    urls = [f"{other.url}/slow", *(site.add(f"/{n}", article("Tides", f"{n}. {TIDES}")) for n in range(3))]
    site.routes["/search"] = {"results": [{"url": url} for url in urls]}
    passages, unread = await found(site, timeout_seconds=2, intranet_hosts=[site.host, other.host])
    assert passages and "long after the other pages" in unread[urls[0]]


async def test_the_newer_of_two_like_pages_ranks_higher(site):
    site.add(
        "/old", article("Tides", "The tides are caused by the pull of the Moon.", head=dated("2005-01-01"))
    )
    today = dated(date.today().isoformat())
    site.add("/new", article("Tides", "The tides are caused mostly by the Moon and its pull.", head=today))
    passages, _ = await found(site)
    plain = relevance(QUESTION, [with_headings(passage) for passage in passages])
    assert paths(passages) == ["/new", "/old"] and plain[0] < plain[1]


async def test_pages_that_are_all_down_are_an_outage_and_no_results_are_not(site):
    assert await found(site) == ([], {})
    site.add("/a", Reply(status=503), about="tides")
    with pytest.raises(OutageError, match="503"):
        await found(site)
    site.add("/b", article("Cheese", "Rennet curdles milk, and the curd is pressed."), about="tides")
    with pytest.raises(OutageError, match="503"):
        await found(site)


async def test_mirrors_and_near_copies_count_once_within_and_across_searches(site):
    site.add("/copy", article("Tides explained", TIDES, FUNDY, "Shared by Zed.", head=dated("2024-05-01")))
    site.add("/first", article("Tides", TIDES, FUNDY, head=dated("2021-05-01")))
    site.add("/mirror", article("Seas", TIDES, FUNDY, "Mirror."), about="Burntcoat")
    site.add(
        "/other",
        article("Tides", "Tides slow the rotation of the Earth by about two milliseconds a century."),
    )
    async with WebCorpus(site.settings(), Run()) as web:
        assert sorted(paths(await web.search(QUESTION, 9))) == ["/first", "/other"]
        assert paths(await web.search("Burntcoat", 9)) == ["/first"]
    assert site.asked("/mirror")


async def test_a_pages_own_date_and_its_redirect_are_filtered_too(site):
    site.add("/old", article("Tides", TIDES, head=dated("2015-01-01")))
    site.add("/new", article("Fundy", FUNDY, head=dated("2024-01-01")))
    site.add("/away", redirect(f"http://localhost:{site.port}/elsewhere"), about="tides")
    site.routes["/elsewhere"] = article("Tides", "Tides are long waves that cross whole oceans.")
    hosts = [site.host, f"localhost:{site.port}"]
    passages, unread = await found(
        site, since="2020-01-01", exclude_domains=["localhost"], intranet_hosts=hosts
    )
    assert paths(passages) == ["/new"] and "date range" in unread["/old"] and "domain" in unread["/away"]


async def test_a_linked_pdf_is_read_if_it_bears_on_the_query(site):
    links = '<p>A report on what causes the tides: <a href="t.pdf">PDF</a></p>'
    links += '<p><a href="m.pdf">Our canteen menu</a></p>'
    site.add("/a", article("Fundy", FUNDY, links))
    site.routes["/t.pdf"] = pdf(TIDES)
    passages, _ = await found(site)
    assert next(each for each in passages if "bulges" in each.text).spans[0].page == 1
    assert not site.asked("/m.pdf")


@pytest.mark.parametrize("full_text", [True, False])
async def test_an_arxiv_paper_is_its_pdf_or_else_its_abstract(site, full_text):
    site.routes["/api/query"] = f"""<feed xmlns="http://www.w3.org/2005/Atom"><entry>
        <id>{site.url}/abs/1</id><title>What causes the tides</title><summary>{TIDES}</summary>
        <published>2023-02-01T09:00:00Z</published>
        <link href="{site.url}/pdf/1" type="application/pdf"/></entry></feed>"""
    site.routes["/pdf/1"] = pdf(f"{TIDES}\n\n{FUNDY}") if full_text else Reply(status=404)
    passages, _ = await found(site, providers=["arxiv"], addresses={"arxiv": site.url})
    source = passages[0].source
    assert paths(passages) == ["/pdf/1" if full_text else "/abs/1"]
    assert (source.title, source.publisher, source.published) == (
        "What causes the tides",
        "arXiv",
        "2023-02-01",
    )


async def test_wikipedia_articles_are_read_with_their_figures(site):
    site.routes["/w/api.php"] = {
        "query": {"search": [{"title": "Tide (sea)", "timestamp": "2026-02-03T10:00:00Z"}]}
    }
    site.routes["/wiki/Tide_(sea)"] = article(
        "Tide", TIDES, figure("/t.jpg", "A harbour at low tide."), head=dated("2001-10-01")
    )
    async with WebCorpus(
        site.settings(providers=["wikipedia"], addresses={"wikipedia": site.url}, since="2025-01-01"), Run()
    ) as web:
        (hit,) = await web.search_pictures("harbour at low tide", 3)
    assert (hit.source.publisher, hit.picture.text) == ("Wikipedia", "A harbour at low tide.")


async def test_wikipedia_is_searched_in_the_language_of_the_question(site):
    site.interfere = lambda request: {"query": {"search": []}}
    settings = site.settings(providers=["wikipedia"], addresses={"wikipedia": site.url + "/{language}"})
    async with WebCorpus(settings, Run()) as web:
        for query in "Was verursacht die Gezeiten?", "Gezeitenkraftwerk Kosten", "潮汐":
            await web.search(query, 3)
    assert list(dict.fromkeys(request.path for request in site.requests)) == [
        "/de/w/api.php",
        "/zh/w/api.php",
    ]


async def test_a_commons_picture_has_its_licence_and_author(site):
    def file(name, index, **facts):
        details = {"thumburl": f"{site.url}/{name}.jpg", "descriptionurl": f"{site.url}/wiki/File:{name}.jpg"}
        details["extmetadata"] = {key: {"value": value} for key, value in facts.items()}
        return {"title": f"File:{name}.jpg", "index": index, "imageinfo": [details]}

    facts = {"Artist": '<a href="/u">Harbour <b>Office</b></a>', "LicenseShortName": "CC BY-SA 4.0"}
    files = [
        file("Logo", 2, NonFree="true"),
        file("Ebb", 1, ImageDescription="<p>Boats at low tide.</p>", **facts),
    ]
    site.routes |= {
        "/w/api.php": {"query": {"pages": files}},
        "/Ebb.jpg": photograph(),
        "/Logo.jpg": photograph(2),
    }
    async with WebCorpus(site.settings(providers=["commons"], addresses={"commons": site.url}), Run()) as web:
        (hit,) = await web.search_pictures("low tide", 3)
        assert await web.picture(hit.source.id, hit.block) == photograph()
    picture = hit.picture
    assert (picture.credit, picture.licence, picture.text) == (
        "Harbour Office",
        "CC BY-SA 4.0",
        "Boats at low tide.",
    )
    assert hit.source.location.endswith("/wiki/File:Ebb.jpg")


async def test_a_picture_whose_page_is_unread_does_not_cite_that_page(site):
    site.routes["/t.jpg"], site.routes["/fake.png"] = photograph(), article("Not a picture", TIDES)
    rows = [
        {"url": f"{site.url}/gone", "img_src": site.url + path, "title": "Low tide"}
        for path in ("/t.jpg", "/fake.png")
    ]
    site.routes["/search"] = {"results": rows}
    async with WebCorpus(site.settings(), Run()) as web:
        (hit,) = await web.search_pictures("low tide", 3)
        assert hit.source.location == f"{site.url}/t.jpg" and not (await web.document(hit.source.id)).spans()


async def test_pictures_are_guarded_like_pages(site, other):
    site.add(
        "/a",
        article("Tides", TIDES, figure(f"{other.url}/t.jpg", "Low tide."), figure("/u.jpg", "High tide.")),
    )
    site.routes["/u.jpg"] = redirect(f"{other.url}/u.jpg")
    async with WebCorpus(site.settings(), Run()) as web:
        low, high = await web.search_pictures("tide", 3)
        for hit in low, high:
            with pytest.raises(UnreadableError, match="private address"):
                await web.picture(hit.source.id, hit.block)
    assert not other.requests


@pytest.mark.parametrize("consent", [False, True])
async def test_a_users_picture_leaves_only_with_consent_and_without_its_metadata(site, consent):
    site.routes |= {"/image": {"image_id": "7"}, "/a": article("Tides", TIDES, figure("/t.jpg", "Low tide."))}
    site.routes["/search.json"] = {
        "visual_matches": [{"link": f"{site.url}/a", "image": f"{site.url}/t.jpg"}]
    }
    exif = Image.Exif()
    exif[0x013B] = "Private Owner"
    mine = photograph(size=(2400, 1800), exif=exif, comment="Private note")
    serpapi = {"providers": ["serpapi"], "addresses": {"serpapi": site.url}, "keys": {"serpapi": "k3y"}}
    async with WebCorpus(site.settings(send_pictures=consent, **serpapi), Run()) as web:
        hits = await web.search_by_picture(mine, 3)
        if not consent:
            assert not hits and not site.requests and "--send-pictures" in web.unread[0].cause
            return
    upload = site.asked("/image")[0].body
    assert b"Private" not in upload and len(upload) < 500_000
    assert Image.open(io.BytesIO(upload[upload.index(b"\xff\xd8") :])).size == (640, 480)
    assert site.asked("/search.json")[0].query["image_id"] == "7" and hits[0].picture.text == "Low tide."


async def research(site, folder):
    with Run(folder) as run:
        async with WebCorpus(site.settings(cache_hours=0), run) as web:
            searches = await asyncio.gather(web.search(QUESTION, 5), web.search("highest tides", 5))
            (hit,) = await web.search_pictures("harbour", 3)
            return searches, hit, await web.picture(hit.source.id, hit.block), web.unread


async def test_a_replay_asks_nothing_and_gives_the_same_though_the_web_has_changed(site, tmp_path):
    site.add("/a", article("Tides", TIDES, figure("/t.jpg", "A harbour at low tide.")))
    site.add("/b", Reply(status=500), about="tides")
    site.routes["/t.jpg"] = photograph()
    first = await research(site, tmp_path)
    assert len(site.asked("/a")) == 1
    site.routes = {"/b": article("Fundy", FUNDY)}
    site.requests.clear()
    assert await research(site, tmp_path) == first and not site.requests


async def test_a_replay_without_its_cache_fetches_pages_again_but_repeats_no_search(site, tmp_path):
    site.add("/a", article("Tides", TIDES, figure("/t.jpg", "A harbour at low tide.")))
    site.routes["/t.jpg"] = photograph()
    first, searches = await research(site, tmp_path), len(site.asked("/search"))
    shutil.rmtree(home() / "web")
    assert await research(site, tmp_path) == first and len(site.asked("/search")) == searches


async def test_a_search_that_failed_is_tried_again_on_resuming(site, tmp_path):
    site.add("/a", in_turn(*[Reply(status=500)] * 4, article("Tides", TIDES)), about="tides")
    with Run(tmp_path) as run, pytest.raises(OutageError):
        await found(site, run=run)
    with Run(tmp_path) as run:
        assert paths((await found(site, run=run))[0]) == ["/a"] and len(site.asked("/search")) == 1


async def test_the_time_cap_cuts_a_search(site):
    site.routes["/search"] = HANG
    with pytest.raises(BudgetSpentError):
        await found(site, run=Run(budget=BudgetSettings(seconds=0.2)))


@pytest.mark.parametrize("dates", [{}, {"since": "2020-01-01"}])
async def test_a_page_that_passes_a_date_filter_for_want_of_a_date_is_marked(site, dates):
    site.add(
        "/tides", article("Tides", "The gravity of the Moon raises the tides in the oceans twice a day.")
    )
    async with WebCorpus(site.settings(**dates), Run()) as web:
        (document,) = await web.documents("What raises the tides?")
    assert document.source.undated == bool(dates)
