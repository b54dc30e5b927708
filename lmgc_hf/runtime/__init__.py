"""Running transformers: subword ids, batches, and encoders in fp32, int8 and fp16."""

import transformers  # noqa: F401  (First, so that its hook never meets a half-imported module.)
