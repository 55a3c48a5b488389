"""Finds the request among a message's parts, by what they mean as well as by where they stand."""
