"""Search providers and the fetcher."""

from factbound.web.corpus import WebCorpus
from factbound.web.privacy import QueryGuard

__all__ = ["QueryGuard", "WebCorpus"]
