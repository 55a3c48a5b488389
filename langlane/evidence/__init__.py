"""A true label's way to a proposal: audits, trials, and their judging."""
