"""Work that has no queue."""
