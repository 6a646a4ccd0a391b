"""Search providers and the fetcher."""

from factbound.retrieval.web.corpus import WebCorpus
from factbound.retrieval.web.privacy import QueryGuard

__all__ = ["QueryGuard", "WebCorpus"]
