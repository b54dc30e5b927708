"""``nlp.add_pipe("lmgc")``. spaCy finds this module by its entry point, so it must not load torch itself."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch, raise_error

from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.trees import leaves
from lmgc_hf.integrations.spacy_spans import store_result, stored_document
from lmgc_hf.text.words import Span, trimmed

_MODEL_FOLDER = "model"


class DiscourseComponent:
    """Sets ``doc.spans["edus"]``, and ``doc._.rst`` to a ``Document``. ``options`` are the pipeline's.

    >>> import spacy
    >>> nlp = spacy.blank("en")
    >>> component = nlp.add_pipe("lmgc", config={"model": "out"})
    >>> doc = nlp("We left early because they waited.")
    >>> list(doc.spans["edus"]), doc._.rst.nuclei()
    ([We left early, because they waited.], ['We left early'])
    """

    def __init__(self, name: str, model: str | None, options: dict[str, Any]) -> None:
        self.name, self.model, self.options, self._process = name, model, options, os.getpid()
        self._parser: Any = None  # Loaded at first use, since `from_disk` may bring another model.
        self._error_handler: Callable[..., Any] = raise_error

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Annotate the docs, a batch at a time. One that fails goes to the error handler, and is left out."""
        self._loaded()
        for batch in minibatch(docs, batch_size):
            try:
                self._annotate(batch)
            except Exception:
                yield from self._one_by_one(batch)
            else:
                yield from batch

    def set_error_handler(self, handler: Callable[..., Any]) -> None:
        """``nlp.set_error_handler`` calls this."""
        self._error_handler = handler

    def get_error_handler(self) -> Callable[..., Any]:
        """What is called for a doc that fails."""
        return self._error_handler

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """A model from a folder is saved too, since that folder may not be there when this is loaded."""
        Path(path).mkdir(parents=True, exist_ok=True)
        if self.model and os.path.isdir(self.model):
            self._loaded().save_pretrained(Path(path, _MODEL_FOLDER))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Take the model that ``to_disk`` saved, if it saved one."""
        if (folder := Path(path, _MODEL_FOLDER).absolute()).is_dir():
            self.model, self._parser = str(folder), None
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_parser": None}  # A worker loads the model faster than it could receive it.

    def _one_by_one(self, docs: list[Doc]) -> Iterator[Doc]:
        for doc in docs:
            try:
                yield self(doc)
            except Exception as error:
                self._error_handler(self.name, self, [doc], error)

    def _annotate(self, docs: list[Doc]) -> None:
        parser = self._loaded()
        results = parser([doc.text for doc in docs])
        # Our own words and sentences give the best EDUs. Only where the doc's disagree are trees redone.
        moved = {i: fitted for i, doc in enumerate(docs) if (fitted := _fitted(doc, results[i]))}
        for index, result in zip(moved, parser(list(moved.values())), strict=True):
            results[index] = result
        for doc, result in zip(docs, results, strict=True):
            store_result(doc, result)

    def _loaded(self) -> Any:
        import torch

        from lmgc_hf.pipelines.pipeline import load_pipeline

        if self._process != os.getpid():
            # A worker of n_process. One that was forked cannot use its parent's threads or its CUDA.
            torch.set_num_threads(1)
            self._process, self.options = os.getpid(), {**self.options, "device": "cpu"}
            if self._parser is not None and self._parser.device.type != "cpu":
                self._parents_parser, self._parser = self._parser, None  # Freeing it would call CUDA too.
        if self._parser is None:
            self._parser = load_pipeline(self.model, **self.options)
        return self._parser


@Language.factory("lmgc", default_config={"model": None, "options": {}}, assigns=["doc.spans", "doc._.rst"])
def make_component(
    nlp: Language, name: str, model: str | None, options: dict[str, Any]
) -> DiscourseComponent:
    """The factory of the ``lmgc`` component."""
    return DiscourseComponent(name, model, options)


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


Doc.set_extension("rst", getter=stored_document, force=True)
