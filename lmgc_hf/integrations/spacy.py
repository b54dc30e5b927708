"""``nlp.add_pipe("lmgc")``. spaCy finds this module by its entry point, so it must not load torch itself."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import minibatch, raise_error

from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.schema import span_records
from lmgc_hf.document.trees import leaves
from lmgc_hf.text.words import trimmed

_MODEL_FOLDER = "model"
# A parse is kept as span groups, which are all that outlasts `to_json` and `from_docs`.
EDUS, SENTENCES, RELATIONS = "edus", "rst_sentences", "rst_relations"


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
        results = parser.parse([doc.text for doc in docs])
        # Our own words and sentences give the best EDUs. Only where the doc's disagree are trees redone.
        moved = {i: fitted for i, doc in enumerate(docs) if (fitted := _fitted(doc, results[i]))}
        for index, result in zip(moved, parser.parse(list(moved.values()), warn=False), strict=True):
            results[index] = result
        for doc, result in zip(docs, results, strict=True):
            _store(doc, result.to_dict())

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


def _fitted(doc: Doc, parsed: Document) -> Document | None:
    """The parse's EDUs, moved to the doc's tokens and into any sentences that it has. None if they fit."""
    text, found_edus = parsed.text, [(edu.start, edu.end) for edu in parsed.edus]
    tokens = [trimmed(text, token.idx, token.idx + len(token))[0] for token in doc if not token.is_space]

    def token_starts(ranges: list[tuple[int, int]]) -> set[int]:
        return {tokens[bisect_right(tokens, start) - 1] for start, _ in ranges}

    def ranges_at(starts: set[int]) -> list[tuple[int, int]]:
        return [trimmed(text, *span) for span in pairwise([*sorted(starts), len(text)])]

    starts = token_starts(parsed.sentences)
    if doc.has_annotation("SENT_START") and len(doc) > 1:
        starts = {trimmed(text, each.start_char, each.end_char)[0] for each in doc.sents if each.text.strip()}
    sentences, edus = ranges_at(starts), ranges_at(starts | token_starts(found_edus))
    if (sentences, edus) == (parsed.sentences, found_edus):
        return None
    return replace(parsed, sentences=sentences, edus=edus_at(text, edus, sentences), roots=leaves(len(edus)))


def _store(doc: Doc, result: dict[str, Any]) -> None:
    """A relation's span has its label, and as ``kb_id`` its nuclearity, left half's size and score."""
    edus, sentences = (
        [doc.char_span(each["start"], each["end"], alignment_mode="expand") for each in result[key]]
        for key in ("edus", "sentences")
    )
    relations = []
    for relation in result["relations"]:
        (start, split), (_, end), score = relation["left"], relation["right"], relation["score"]
        # Rounded, since the vocabulary keeps each distinct string for ever.
        details = f"{relation['nuclearity']} {split - start}" + ("" if score is None else f" {score:.3f}")
        relations.append(Span(doc, edus[start].start, edus[end - 1].end, relation["label"], kb_id=details))
    # DocBin keeps a span group's attrs, even without store_user_data, and with them the exact result.
    doc.spans[EDUS] = SpanGroup(doc, name=EDUS, spans=edus, attrs={"rst": result})
    doc.spans[SENTENCES], doc.spans[RELATIONS] = sentences, relations


def _stored(doc: Doc) -> Document | None:
    """What ``_store`` left in the doc, or in the docs that it was made from."""
    if EDUS in doc.spans and (result := doc.spans[EDUS].attrs.get("rst")):
        return Document.from_dict(result)
    if RELATIONS not in doc.spans:
        return None
    text, edus, relations = doc.text, doc.spans[EDUS], []
    starts = {edu.start: index for index, edu in enumerate(edus)}
    ends = {edu.end: index for index, edu in enumerate(edus, 1)}
    for span in doc.spans[RELATIONS]:
        nuclearity, left_size, *score = span.kb_id_.split()
        split = starts[span.start] + int(left_size)
        halves = {"left": [starts[span.start], split], "right": [split, ends[span.end]]}
        about = {"nuclearity": nuclearity, "label": span.label_, "score": float(*score) if score else None}
        relations.append(halves | about)
    ranges = {
        key: span_records(trimmed(text, span.start_char, span.end_char) for span in doc.spans[group])
        for key, group in (("edus", EDUS), ("sentences", SENTENCES))
    }
    return Document.from_dict({"text": text, **ranges, "relations": relations})


Doc.set_extension("rst", getter=_stored, force=True)
