"""How much a source counts: its date, and how near it is to the facts."""

import re
from datetime import date, datetime, timedelta

from dateutil import parser

from factbound.core.documents import Source
from factbound.retrieval.web.addresses import host_of, within

# Governments, universities and treaty bodies, under any country's ending.
OFFICIAL = re.compile(r"\.(gov|edu|int|mil|(gov|gouv|gob|govt|go|edu|ac|gc|admin|bund)\.[a-z]{2})$")
SCHOLARLY = """arxiv.org doi.org europa.eu un.org oecd.org worldbank.org imf.org w3.org rfc-editor.org
    ietf.org iso.org nature.com science.org ieee.org acm.org""".split()  # noqa: SIM905
SELF_PUBLISHED = """reddit.com quora.com medium.com pinterest.com facebook.com x.com blogspot.com
    wordpress.com tumblr.com linkedin.com fandom.com tiktok.com""".split()  # noqa: SIM905
HALF_LIFE_DAYS = 3 * 365
DAYS_IN = {"minute": 0, "hour": 0, "day": 1, "week": 7, "month": 30, "year": 365}


def weighed(score: float, source: Source) -> float:
    """A relevance score, shifted a little by the source's authority and age."""
    odds = score * 2 ** ((origin(source) + _freshness(source)) / 2)
    return float(odds / (odds + 1 - score))


def origin(source: Source) -> float:
    """From -1 to 1, and 0 for an ordinary page."""
    host = host_of(source.location)
    if OFFICIAL.search(f".{host}") or within(host, SCHOLARLY):
        return 1
    return -1 if within(host, SELF_PUBLISHED) else 0.5 if source.media_type == "application/pdf" else 0


def _freshness(source: Source) -> float:
    """From -0.5 to 0.5, and 0 with no date. Age counts from retrieval, so that a replay ranks alike."""
    retrieved = datetime.fromisoformat(source.retrieved).date()
    published = day_of(source.published or "", retrieved)
    return 0.5 ** (max((retrieved - published).days, 0) / HALF_LIFE_DAYS) - 0.5 if published else 0


def day_of(text: str, today: date) -> date | None:
    """A date as providers write it: "2024-03-09T10:00:00Z", "Mar 9, 2024" or "3 days ago"."""
    if ago := re.fullmatch(rf"(\d{{1,2}}) ({'|'.join(DAYS_IN)})s? ago", text.strip()):
        return today - timedelta(days=int(ago[1]) * DAYS_IN[ago[2]])
    if not re.search(r"\d{4}", text[:60]):
        return None
    try:
        return parser.parse(text[:60], default=datetime(1, 1, 1), ignoretz=True).date()
    except (ValueError, ArithmeticError):
        return None
