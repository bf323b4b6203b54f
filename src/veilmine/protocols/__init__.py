"""Ways to answer questions about the sum of all sites' counts."""
