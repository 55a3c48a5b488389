"""One module for each lane, and the table that the rest of the program asks. No I/O."""
