"""HTML, and the formats that are read by way of it."""
