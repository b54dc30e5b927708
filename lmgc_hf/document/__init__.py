"""``Document``, and the trees, EDUs and sentences that it is made of. Nothing here loads torch."""

from lmgc_hf.document.document import Document

__all__ = ["Document"]
