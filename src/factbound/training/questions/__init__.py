"""Questions made from the hypergraph, filtered, and split by source."""
