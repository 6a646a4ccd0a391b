"""The offline search engine."""

from factbound.retrieval.library.corpus import LibraryCorpus
from factbound.retrieval.library.engine import Hit, Library
from factbound.retrieval.library.folders import open_folders
from factbound.retrieval.library.indexer import Fetched, IndexSummary

__all__ = ["Fetched", "Hit", "IndexSummary", "Library", "LibraryCorpus", "open_folders"]
