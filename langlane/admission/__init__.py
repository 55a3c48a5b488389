"""A message's way in: it gets an id, is committed, and a router is woken."""
