"""Chooses which of a file's columns hold the text, the id, the language and the label."""
