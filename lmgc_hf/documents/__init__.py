"""``Document``, with its file formats, pictures and excerpts. Nothing here loads torch."""

from lmgc_hf.documents.document import Document

__all__ = ["Document"]
