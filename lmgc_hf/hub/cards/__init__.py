"""Model cards, rendered from a checkpoint's folder."""
