"""The rows of audits, true labels, trials and proposals."""
