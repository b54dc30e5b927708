"""Models on disk: finding, loading and saving them, with their history and their loading code."""

import transformers  # noqa: F401  (First, so that its hook never meets a half-imported module.)
