"""Trains the learned lane: on request with `learn`, and by itself as labels come."""
