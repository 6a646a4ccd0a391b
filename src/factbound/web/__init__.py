"""Search providers and the fetcher."""
