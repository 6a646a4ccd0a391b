"""The three ways to make a report: extractive, compact and full."""
