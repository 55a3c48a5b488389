"""Reads the files that users bring. Each kind has a module here whose name ends in `_file`."""
