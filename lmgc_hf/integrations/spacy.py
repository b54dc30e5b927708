"""``nlp.add_pipe("lmgc")``. spaCy finds this module by its entry point, so it must not load torch itself."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, SpanGroup
from spacy.util import minibatch

from lmgc_hf.core.analyses import Span
from lmgc_hf.core.document import edus_at, leaves
from lmgc_hf.documents import Document
from lmgc_hf.text.words import trimmed

SPANS_KEY = "edus"


class DiscourseComponent:
    """Sets ``doc.spans["edus"]``, and ``doc._.rst`` to a ``Document``. ``options`` are the pipeline's.

    >>> import spacy
    >>> nlp = spacy.blank("en")
    >>> component = nlp.add_pipe("lmgc", config={"model": "out"})
    >>> doc = nlp("We left early because they waited.")
    >>> list(doc.spans["edus"]), doc._.rst.nuclei()
    ([We left early, because they waited.], ['We left early'])
    """

    def __init__(self, model: str, options: dict[str, Any]) -> None:
        self.model, self.options, self._process = model, options, os.getpid()
        self._parser = self._load()

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Annotate the docs, a batch at a time."""
        if self._parser is None or self._process != os.getpid():
            self._start_worker()
        for batch in minibatch(docs, batch_size):
            results = self._parser([doc.text for doc in batch])
            # Our own words and sentences give the best EDUs. Only where the doc's disagree are trees redone.
            moved = {i: fitted for i, doc in enumerate(batch) if (fitted := _fitted(doc, results[i]))}
            for index, result in zip(moved, self._parser(list(moved.values())), strict=True):
                results[index] = result
            for doc, result in zip(batch, results, strict=True):
                spans = [doc.char_span(e["start"], e["end"], alignment_mode="expand") for e in result["edus"]]
                # DocBin keeps a span group's attrs, even without store_user_data.
                doc.spans[SPANS_KEY] = SpanGroup(doc, name=SPANS_KEY, spans=spans, attrs={"rst": result})
                yield doc

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_parser": None}  # A worker loads the model faster than it could receive it.

    def _load(self) -> Any:
        from lmgc_hf.pipelines.loading import load_pipeline

        return load_pipeline(self.model, **self.options)

    def _start_worker(self) -> None:
        import torch

        if self._process != os.getpid():
            torch.set_num_threads(1)  # After a fork, the parent's thread pool would be waited on for ever.
        self._process, self._parser = os.getpid(), self._parser or self._load()


@Language.factory(
    "lmgc", default_config={"model": "default", "options": {}}, assigns=["doc.spans", "doc._.rst"]
)
def make_component(nlp: Language, name: str, model: str, options: dict[str, Any]) -> DiscourseComponent:
    """The factory of the ``lmgc`` component."""
    return DiscourseComponent(model, options)


def _fitted(doc: Doc, result: dict[str, Any]) -> Document | None:
    """The result's EDUs, moved to the doc's tokens and into any sentences that it has. None if they fit."""
    text = result["text"]
    tokens = [trimmed(text, token.idx, token.idx + len(token))[0] for token in doc if not token.is_space]

    def token_starts(key: str) -> set[int]:
        return {tokens[bisect_right(tokens, entry["start"]) - 1] for entry in result[key]}

    def spans(starts: set[int]) -> list[Span]:
        return [trimmed(text, *span) for span in pairwise([*sorted(starts), len(text)])]

    starts = token_starts("sentences")
    if doc.has_annotation("SENT_START") and len(doc) > 1:
        starts = {trimmed(text, each.start_char, each.end_char)[0] for each in doc.sents if each.text.strip()}
    sentences, edus = spans(starts), spans(starts | token_starts("edus"))
    found = [[(entry["start"], entry["end"]) for entry in result[key]] for key in ("sentences", "edus")]
    if found == [sentences, edus]:
        return None
    return Document(
        text=text, sentences=sentences, edus=edus_at(text, edus, sentences), roots=leaves(len(edus))
    )


def _document(doc: Doc) -> Document | None:
    result = doc.spans[SPANS_KEY].attrs.get("rst") if SPANS_KEY in doc.spans else None
    return result and Document.from_dict(result)


Doc.set_extension("rst", getter=_document, force=True)
