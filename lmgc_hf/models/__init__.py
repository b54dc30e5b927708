"""The parts of a parser, and ``RSTModel``, which chains them. ``roles`` lists the parts."""

import transformers  # noqa: F401  (First, so that its hook never meets a half-imported module.)
