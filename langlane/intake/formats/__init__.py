"""Turns a file into rows: CSV, JSON, xlsx, mail or plain lines. `row_file` picks the format."""
