"""The offline search engine."""
