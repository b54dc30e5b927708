"""The ``transformers.Trainer`` subclasses."""
