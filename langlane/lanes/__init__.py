"""One module for each lane. A new one also needs its lines in `names` and `table`."""
