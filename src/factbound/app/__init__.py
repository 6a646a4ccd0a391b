"""Thin shells over the API."""
