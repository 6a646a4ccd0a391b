"""One retrieve-and-rerank path over libraries, the web and a user's own sources."""
