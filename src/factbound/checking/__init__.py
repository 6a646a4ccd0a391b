"""Claims checked against their sources."""
