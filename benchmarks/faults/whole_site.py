"""Reports with no model from one site that holds the whole textbook and the saved news pages."""

import time

from benchmarks.faults.scene import serve_book, serve_news
from factbound.api.reporting import report
from factbound.core.settings import Settings
from factbound.reading import load_document
from tests.support.web_server import WebServer

QUESTIONS = [
    "How do stars form?",
    "Why is the air in Delhi so polluted?",
    "How do video games make money from their players?",
]


def trial(scratch):
    results = []
    with WebServer() as site:
        serve_book(site)
        serve_news(site)
        # The usual pause between requests applies, and here all of them go to one host.
        settings = Settings(web=site.settings(host_delay_seconds=0.25, cache_hours=0))
        for number, question in enumerate(QUESTIONS):
            site.requests.clear()
            started, folder = time.perf_counter(), scratch / f"site-{number}"
            made = report(question, web=True, out=folder, settings=settings)
            seconds = round(time.perf_counter() - started, 1)
            documents = {source.id: load_document(folder, source.id) for source in made.sources}
            evidence = [each for claim in made.claims for each in claim.evidence]
            counts = {name: len(getattr(made, name)) for name in ("sections", "claims", "figures", "sources")}
            results.append(
                {"question": question, "status": made.status.value, **counts}
                | {"requests": len(site.requests), "unread": len(made.unread), "seconds": seconds}
                | {"misquoted": sum(documents[e.source].span(e.span).text != e.quote for e in evidence)}
            )
    return results
