"""Publishing: model cards and uploads."""

import transformers  # noqa: F401  (First, so that its hook never meets a half-imported module.)
