import pytest

from factbound.core.errors import UnreadableError
from factbound.reading import read_bytes
from tests.support.pdfs import placed, text_at
from tests.support.reading import blocks, page, prose

URL = "https://example.org/news/tides"
STORY = [
    f"The tide gauge at pier {n} recorded a higher level than in any year since it was built."
    for n in range(8)
]


def test_main_content_keeps_figures_tables_and_exponents():
    document = page(
        f"""<html><head><title>High water | Coast News</title>
        <meta property="og:site_name" content="Coast News">
        <script type="application/ld+json">{{"datePublished": "2024-03-05T10:00:00Z"}}</script></head><body>
        <div class="teasers"><a href="/a">Another story that the site would like you to read next</a>
        <img src="/teaser.jpg"></div><article><h1>High water</h1><p>{"</p><p>".join(STORY)}</p>
        <figure><img src="data:," data-srcset="s.jpg 300w, l.jpg 1200w">
        <figcaption>The pier.</figcaption></figure>
        <img data-src="/lazy.jpg" src="/blank.gif"><img src="/count.gif" width=1 height=1>
        <table><tr><th>Pier</th><th>Level</th></tr><tr><td>North</td><td>4.2</td></tr></table>
        <p>About 10<sup>9</sup> litres of water passed through the harbour mouth in an hour.</p></article>
        <div class="comments"><p>A reader writes in to say that the whole story is made up.</p></div>
        </body></html>""",
        URL,
        web=True,
    )
    source = document.source
    assert (source.title, source.publisher, source.published) == ("High water", "Coast News", "2024-03-05")
    assert prose(document) == [
        *STORY,
        "About 10⁹ litres of water passed through the harbour mouth in an hour.",
    ]
    assert [(picture.text, picture.location) for picture in blocks(document, "picture")] == [
        ("The pier.", "https://example.org/news/l.jpg"),
        ("", "https://example.org/lazy.jpg"),
    ]
    assert blocks(document, "table")[0].rows == (("North", "4.2"),)


def test_content_decides_the_format():
    pdf = placed([text_at(70, 500, "The tide is high.")])
    fetched = read_bytes(pdf, "https://example.org/get?id=1", media_type="text/html", web=True)
    markup = "<!doctype html><p>The tide is high.</p>"
    misnamed = page(markup, "https://example.org/a.pdf", media_type="application/pdf", web=True)
    assert prose(fetched) == prose(misnamed) == ["The tide is high."]
    assert misnamed.source.title == "a"


@pytest.mark.parametrize(
    ("meta", "media_type"),
    [
        ('<meta charset="gbk">', "text/html"),
        ('<meta charset="gbk">', "text/html; charset=utf-8"),
        ("", "text/html; charset=GBK"),
    ],
)
def test_gbk(meta, media_type):
    text = "潮汐是海水在月球和太阳引力作用下的周期性涨落。"
    data = f"<html><head>{meta}</head><body><p>{text}</p></body></html>".encode("gbk")
    document = read_bytes(data, URL, media_type=media_type, web=True)
    assert (prose(document), document.source.language) == ([text], "zh")


@pytest.mark.parametrize(
    ("markup", "cause"),
    [
        ("<title>Just a moment...</title><p>Checking your browser before you go on.</p>", "bot challenge"),
        ("<title>Shop</title><div id=root></div><script src=app.js></script>", "running scripts"),
        ("<body><noscript>You need to enable JavaScript to run this app.</noscript>", "running scripts"),
    ],
)
def test_stand_ins_are_unread(markup, cause):
    with pytest.raises(UnreadableError, match=cause):
        page(markup, URL, web=True)


def test_an_article_about_bot_challenges_is_read():
    markup = f"<title>Are you a robot?</title><article><p>{'</p><p>'.join(STORY)}</p></article>"
    assert prose(page(markup, URL, web=True)) == STORY
