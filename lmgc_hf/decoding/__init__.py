"""Searches for the k best segmentations and trees. They know scores, and no model."""
