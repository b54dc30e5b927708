"""What to ask the pipeline for an input, and how to lay its answer over an annotated document."""

import warnings
from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

from lmgc_hf.cli.inputs import Item
from lmgc_hf.document import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.formats.disrpt import word_ranges
from lmgc_hf.formats.json_files import result_document
from lmgc_hf.limits import check_document_size
from lmgc_hf.text.sentences import split_sentences

# The forms of input, each with how deep its strings lie in lists.
_FORMS = {"text": 0, "sentences": 1, "words": 2, "edus": 2}


@dataclass(frozen=True)
class Request:
    """``original`` has what the input held besides, such as its id and the user's own keys."""

    pipeline_input: dict[str, Any] | Document
    original: Document
    keeps_offsets: bool = False

    @property
    def size(self) -> int:
        """Roughly, the number of characters."""
        return len(self.original.text or str(self.pipeline_input))

    def document(self, result: dict[str, Any]) -> Document:
        """The result, with whatever else the original's file held."""
        parsed, original = Document.from_dict(result), self.original
        if not self.keeps_offsets:
            own = {name: getattr(original, name) for name in ("id", "own_keys", "entry_keys")}
            return replace(parsed, **own)
        sentences, edus = parsed.sentences, parsed.edus
        if isinstance(self.pipeline_input, dict):
            # The pipeline joined the words by spaces, so its offsets are carried over word by word.
            words, index_at = (
                original.words or [],
                {start: i for i, (start, _) in enumerate(parsed.words or [])},
            )
            sentences = word_ranges(words, (index_at[start] for start, _ in sentences))
            edus = edus_at(
                original.text, word_ranges(words, (index_at[edu.start] for edu in edus)), sentences
            )
        return replace(
            original,
            sentences=sentences,
            edus=edus,
            roots=parsed.roots,
            inventory=(),
            alternatives=parsed.alternatives,
        )


def make_request(item: Item, resegment: bool, resegment_tokens: bool) -> Request:
    """An annotated document keeps its EDUs, unless it is to be segmented again or marks none."""
    content, name = item.content, item.id or item.place  # The name is for the pipeline's warnings.
    if isinstance(content, str):
        content = {"text": content}
    if isinstance(content, dict) and not _is_result(content):
        form, identifier = _form_of(content), content.get("id")
        # The unused forms of a table's row, and the lists of a blank result, hold nothing of the user's.
        unused = [key for key in (*_FORMS, "relations") if content.get(key) in (None, [])]
        own_keys = {key: value for key, value in content.items() if key not in ("id", form, *unused)}
        original = Document(id="" if identifier is None else identifier, own_keys=own_keys)
        return Request({"id": name, form: content[form]}, original)
    if not isinstance(content, dict | Document):
        raise ValueError(f'expected a string or an object such as {{"text": "..."}}, not {content!r:.40}')
    document = content if isinstance(content, Document) else result_document(content)
    rows = document.token_rows
    if not resegment and not (rows and (resegment_tokens or not rows.marks_edus)):
        return Request(replace(document, id=name), document, keeps_offsets=True)
    if document.words is not None:
        return Request({"id": name, "words": _words_by_sentence(document)}, document, keeps_offsets=True)
    return Request({"id": name, "text": document.text}, document)


def _form_of(record: dict[str, Any]) -> str:
    """The key of the record's first input. A key that only has a form's name, as a count may, is none."""
    present = [form for form in _FORMS if record.get(form) is not None]
    if not present:
        found = ", ".join(map(repr, list(record)[:8])) or "none"
        raise ValueError(f"none of {', '.join(_FORMS)} has a value; this record's keys are {found}")
    sizes = {form: size for form in present if (size := _size(record[form], _FORMS[form])) is not None}
    # If none has its shape, the pipeline says what is wrong with the first.
    form, *others = [form for form in sizes if record[form]] or list(sizes) or present[:1]
    if others:
        warnings.warn(f'of records with both "{form}" and "{others[0]}", only "{form}" is read', stacklevel=1)
    check_document_size(sizes.get(form, 0))
    return form


def _size(value: Any, depth: int) -> int | None:
    """The characters of strings at this depth in lists, joined by spaces, or None for any other shape."""
    values = [value]
    for _ in range(depth):
        if not all(isinstance(each, list) for each in values):
            return None
        values = list(chain.from_iterable(values))
    return sum(map(len, values)) + len(values) - 1 if all(isinstance(each, str) for each in values) else None


def _is_result(record: dict[str, Any]) -> bool:
    """In a result each EDU is an object; in the pipeline's input each sentence's EDUs are a list."""
    edus = record.get("edus")
    return (
        "text" in record
        and isinstance(edus, list)
        and bool(edus)
        and all(isinstance(edu, dict) for edu in edus)
    )


def _words_by_sentence(document: Document) -> list[list[str]]:
    """Found without looking at the file's EDUs, so that scoring against them stays fair."""
    words = document.words or []
    starts = [start for start, _ in words]
    sentences = document.sentences or split_sentences(document.text)
    edges = sorted({0, len(words), *(bisect_left(starts, start) for start, _ in sentences)})
    return [[document.text[start:end] for start, end in words[first:last]] for first, last in pairwise(edges)]
