"""Frozen policies, their history, and the models that they name."""
