from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.documents import Source
from factbound.reading import read_text
from factbound.retrieval.web.authority import day_of, weighed
from factbound.retrieval.web.pages import Shingles
from factbound.retrieval.web.searcher import shortened

TODAY = date(2026, 6, 15)


def weight(location, published=None):
    return weighed(
        0.5, Source(id="a", title="", location=location, sha256="", retrieved=str(TODAY), published=published)
    )


def test_primary_and_recent_sources_weigh_more():
    hosts = ["https://mars.nasa.gov/", "https://news.example/", "https://www.reddit.com/r/"]
    assert weight(hosts[0]) == weight("https://www.gov.uk/") > weight(hosts[1]) > weight(hosts[2])
    assert weight("https://nasa.gov.example/") == weight(hosts[1]) == 0.5
    assert weight(hosts[1], "2026-05") > weight(hosts[1]) > weight(hosts[1], "2009-01-01")


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("2024-03-09T23:00:00-05:00", date(2024, 3, 9)),
        ("Mar 9, 2024", date(2024, 3, 9)),
        ("2 weeks ago", date(2026, 6, 1)),
        ("2019", date(2019, 1, 1)),
        ("March", None),
        ("circa unknown", None),
    ],
)
def test_dates_as_providers_write_them(text, day):
    assert day_of(text, TODAY) == day


@given(st.text() | st.text("0123456789-:/ TZ+.,Mar"))
def test_any_date_text_gives_a_weight_in_range(text):
    assert 0.45 < weight("https://a.example/", text) < 0.55


@given(st.text() | st.lists(st.sampled_from(["the", "tides", "潮汐", "a" * 90, "\n"])).map(" ".join))
def test_every_query_fits_the_providers_limits(text):
    query = shortened(text, "en")
    assert len(query) <= 300 and len(query.split()) <= 32 and query.isprintable()


@pytest.mark.parametrize(
    "text", ["The tide rose {} metres at the old quay in the storm. ", "风暴中老码头的潮水上涨了{}米。"]
)
def test_an_excerpt_is_a_copy_of_its_article_but_not_the_reverse(text):
    excerpt, whole = (Shingles.of(read_text("".join(map(text.format, range(count))))) for count in (5, 20))
    assert excerpt.copies(whole, "tide") and not whole.copies(excerpt, "tide")


def test_pages_that_share_a_template_are_no_copies_where_they_differ_in_what_matters():
    method = " ".join(f"Gauge {n} is read twice a day and checked each spring." for n in range(30))

    def page(port, metres, updated):
        return Shingles.of(
            read_text(f"The tide at {port} has a range of {metres} metres.\n\n{method}\n\n{updated}")
        )

    known = page("Brest", 7.5, "Updated 2024.")
    assert page("Brest", 7.5, "Updated 2025.").copies(known, "tide at Brest")
    assert not page("Brest", 7.9, "Updated 2024.").copies(known, "tide at Brest")
    assert not page("Dover", 7.5, "Updated 2024.").copies(known, "tide at Dover")
