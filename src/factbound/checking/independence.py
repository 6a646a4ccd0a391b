"""Whether two sources count as two."""

from urllib.parse import urlsplit

from factbound.checking.evidence import Sources
from factbound.core.documents import Source

COPIED = 0.8  # of a source's sentences, in another that only reprints it


class Independence:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._sentences: dict[str, frozenset[str]] = {}

    def between(self, first: str, second: str) -> bool:
        """Not so for one site, one publisher, or a reprint."""
        documents = self._sources.documents
        if first == second or first not in documents or second not in documents:
            return first != second
        if _origins(documents[first].source) & _origins(documents[second].source):
            return False
        fewer, more = sorted(map(self._sentences_of, (first, second)), key=len)
        return len(fewer) < 2 or len(fewer & more) < COPIED * len(fewer)

    def _sentences_of(self, source: str) -> frozenset[str]:
        if source not in self._sentences:
            blocks = range(len(self._sources.documents[source].blocks))
            spans = (span for number in blocks for span in self._sources.block(source, number))
            self._sentences[source] = frozenset(span.text for span in spans)
        return self._sentences[source]


def _origins(source: Source) -> set[str]:
    site = urlsplit(source.location).netloc if source.location.startswith(("http://", "https://")) else ""
    return {site.removeprefix("www."), source.publisher or ""} - {""}
