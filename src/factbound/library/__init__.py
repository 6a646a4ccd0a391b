"""The offline search engine."""

from factbound.library.corpus import LibraryCorpus
from factbound.library.engine import Library
from factbound.library.folders import open_folders
from factbound.library.hits import Hit
from factbound.library.indexer import Fetched, IndexSummary

__all__ = ["Fetched", "Hit", "IndexSummary", "Library", "LibraryCorpus", "open_folders"]
