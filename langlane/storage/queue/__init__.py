"""Unfinished work: batches, their leases, and the workers that live."""
