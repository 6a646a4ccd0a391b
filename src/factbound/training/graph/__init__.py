"""Hyper-Search: a hypergraph of pictures and pages, grown from seed pictures."""
