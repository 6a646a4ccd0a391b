"""Report and answer benchmarks. The caller hands over the function that does a task."""
