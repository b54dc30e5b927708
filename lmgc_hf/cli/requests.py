"""What to ask the pipeline for an input, and how to lay its answer over an annotated document."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from lmgc_hf.core.document import DocumentData, edus_at
from lmgc_hf.core.records import from_record
from lmgc_hf.documents.formats.disrpt import word_ranges
from lmgc_hf.text.edu_groups import group_edus
from lmgc_hf.text.sentences import split_sentences

_INPUT_KEYS = ("text", "sentences", "words", "edus")


@dataclass(frozen=True)
class Request:
    """``original`` is the annotated document whose text and offsets the result is to keep."""

    pipeline_input: dict[str, Any]
    original: DocumentData | None = None

    @property
    def size(self) -> int:
        """Roughly, the number of characters."""
        return len(str(self.pipeline_input))

    def document(self, result: dict[str, Any]) -> DocumentData:
        parsed = from_record(result)
        if self.original is None:
            return parsed
        original = self.original
        # The pipeline joined the pieces by spaces, so its offsets are carried over piece by piece.
        if "words" in self.pipeline_input:
            pieces, parsed_pieces = original.words or [], parsed.words or []
        else:
            pieces, parsed_pieces = (
                [(edu.start, edu.end) for edu in each.edus] for each in (original, parsed)
            )
        index_at = {start: index for index, (start, _) in enumerate(parsed_pieces)}
        sentences = word_ranges(pieces, (index_at[start] for start, _ in parsed.sentences))
        edus = word_ranges(pieces, (index_at[edu.start] for edu in parsed.edus))
        return replace(
            original,
            sentences=sentences,
            edus=edus_at(original.text, edus, sentences),
            roots=parsed.roots,
            inventory=(),
            _alternatives=parsed._alternatives,
        )


def make_request(content: Any, resegment: bool, resegment_tokens: bool) -> Request:
    """An annotated document keeps its EDUs, unless it is to be segmented again or marks none."""
    if isinstance(content, str):
        return Request({"text": content})
    if isinstance(content, dict) and not _is_result(content):
        given = {key: content[key] for key in ("id", *_INPUT_KEYS) if content.get(key) is not None}
        if given.keys() <= {"id"}:
            found = ", ".join(map(repr, list(content)[:8])) or "none"
            raise ValueError(f"none of {', '.join(_INPUT_KEYS)} has a value; this record's keys are {found}")
        return Request(given)
    if not isinstance(content, dict | DocumentData):
        raise ValueError(f'expected a string or an object such as {{"text": "..."}}, not {content!r:.40}')
    document = content if isinstance(content, DocumentData) else from_record(content)
    rows = document._token_rows
    if not resegment and not (rows and (resegment_tokens or not rows.marks_edus)):
        edus = [[document.edus[index].text for index in group] for group in group_edus(document)]
        return Request({"id": document.id, "edus": edus}, document)
    if document.words is not None:
        return Request({"id": document.id, "words": _words_by_sentence(document)}, document)
    return Request({"id": document.id, "text": document.text})


def _is_result(record: dict[str, Any]) -> bool:
    """In a result each EDU is an object; in the pipeline's input each sentence's EDUs are a list."""
    edus = record.get("edus")
    return "text" in record and isinstance(edus, list) and all(isinstance(edu, dict) for edu in edus)


def _words_by_sentence(document: DocumentData) -> list[list[str]]:
    """Found without looking at the file's EDUs, so that scoring against them stays fair."""
    words = document.words or []
    starts = [start for start, _ in words]
    sentences = document.sentences or split_sentences(document.text)
    edges = sorted({0, len(words), *(bisect_left(starts, start) for start, _ in sentences)})
    return [[document.text[start:end] for start, end in words[first:last]] for first, last in pairwise(edges)]
