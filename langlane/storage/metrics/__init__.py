"""Running counts and histograms, so that no status reads a large table."""
