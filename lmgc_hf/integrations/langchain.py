"""A LangChain text splitter that cuts at the weakest discourse links."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

from langchain_core.documents import Document as LangChainDocument
from langchain_text_splitters import TextSplitter

from lmgc_hf.document.chunks import Chunk
from lmgc_hf.pipelines.pipeline import load_pipeline


class DiscourseTextSplitter(TextSplitter):
    """``Document.chunks`` with the arguments of ``TextSplitter``, and no overlap by default.

    Args:
        model: A bundled model's name, a folder or a Hub id.
        options: The pipeline's, such as ``{"layout": "prose"}``.
        add_headings: Put the headings above each chunk into its metadata, as ``headings``.

    >>> splitter = DiscourseTextSplitter(model="out", chunk_size=25)
    >>> splitter.split_text("We left early because they waited.")
    ['We left early', 'because they waited.']
    """

    def __init__(
        self,
        model: str = "fast",
        options: dict[str, Any] | None = None,
        add_headings: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"chunk_overlap": 0, **kwargs})
        self._parser, self._add_headings = load_pipeline(model, **(options or {})), add_headings

    def split_text(self, text: str) -> list[str]:
        """The texts of the chunks."""
        return [chunk.text for chunk in next(self._chunks([text]))]

    def create_documents(
        self, texts: list[str], metadatas: list[dict[Any, Any]] | None = None
    ) -> list[LangChainDocument]:
        """Unlike the stock method, it parses the texts in batches, and never has to search for an offset."""
        documents = []
        for chunks, metadata in zip(self._chunks(texts), metadatas or [{}] * len(texts), strict=True):
            for chunk in chunks:
                own = copy.deepcopy(metadata)
                own |= {"start_index": chunk.start} if self._add_start_index else {}
                own |= {"headings": list(chunk.headings)} if self._add_headings else {}
                documents.append(LangChainDocument(chunk.text, metadata=own))
        return documents

    def _chunks(self, texts: Iterable[str]) -> Iterator[list[Chunk]]:
        overlap = min(self._chunk_overlap, self._chunk_size - 1)  # LangChain lets the two be equal.
        for document in self._parser.parse(iter(texts)):
            yield document.chunks(self._chunk_size, self._length_function, overlap)
