"""What the paper compares LMGC with, and its tables and figures. Only the entry points import this."""

import transformers  # noqa: F401  (First, so that its hook never meets a half-imported module.)
