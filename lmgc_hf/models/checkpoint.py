"""The base of every model here, whole or part."""

from __future__ import annotations

from transformers import PreTrainedModel


class Checkpoint(PreTrainedModel):
    """A model that is saved and published with all that it needs."""
