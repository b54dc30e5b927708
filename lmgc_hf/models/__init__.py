"""The segmenters, parsers and rerankers, and the chain that joins them."""

# Importing transformers fires the hook that registers these models, which imports them all.
# That has to happen here, before any of them is half imported.
import transformers  # noqa: F401
