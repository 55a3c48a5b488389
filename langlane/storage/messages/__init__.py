"""Messages and their results, from admission to erasure."""
