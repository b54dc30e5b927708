"""Comparing two annotations of the same texts. Nothing here loads torch."""
