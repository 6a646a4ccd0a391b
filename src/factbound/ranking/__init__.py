"""Passages scored against a query."""
