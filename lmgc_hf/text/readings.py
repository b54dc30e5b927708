"""A document's sentences as the models read them, without markup, and the way back to the document."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from lmgc_hf.core.analyses import Sentence, Span
from lmgc_hf.core.document import Block, DocumentData
from lmgc_hf.text.markup import PlainText
from lmgc_hf.text.words import segmented_sentence, split_words, trimmed

# Of code or a table row, the models need only enough to tell what it is.
_VERBATIM_CHARACTERS = 200


def sentences_of(document: DocumentData) -> list[Sentence]:
    """Each sentence, with the document's EDUs if it has any, or else with its words if it has those."""
    return [reading.sentence(document) for reading in _readings(document)]


def edu_spans(document: DocumentData, segmented: Sequence[Sentence]) -> list[Span]:
    """Where the EDUs of the document's sentences lie in its text. Markup goes with the words it marks."""
    spans = []
    for reading, sentence in zip(_readings(document), segmented, strict=True):
        start, end = reading.span
        if document.edus:
            cuts = [cut for cut, _ in reading.given[1:]]
        else:
            cuts = [reading.source_offset(cut) for cut, _ in sentence.edu_spans[1:]]
        spans += [trimmed(document.text, *span) for span in pairwise([start, *cuts, end])]
    return spans


@dataclass(frozen=True)
class _Reading:
    """A sentence with the caller's EDUs or words. ``plain`` is None where it is read as it is written."""

    span: Span
    given: list[Span]
    plain: PlainText | None = None
    is_verbatim: bool = False

    def plain_span(self, span: Span) -> Span:
        return trimmed(self.plain.text, *map(self.plain.plain_offset, span)) if self.plain else span

    def source_offset(self, position: int) -> int:
        if self.plain is None:
            return self.span[0] + position
        return self.plain.source_offset(self.plain_start + position)

    @cached_property
    def plain_start(self) -> int:
        return self.plain_span(self.span)[0]

    def sentence(self, document: DocumentData) -> Sentence:
        start, end = self.plain_span(self.span)
        text = (self.plain or document).text[start:end]
        given = [(first - start, last - start) for first, last in map(self.plain_span, self.given)]
        if self.is_verbatim:
            return segmented_sentence(text[:_VERBATIM_CHARACTERS].rstrip(), [0])
        if document.edus:
            return segmented_sentence(text, [first for first, _ in given])
        return Sentence(text, tuple(given) or split_words(text))


def _readings(document: DocumentData) -> Iterator[_Reading]:
    given = [(edu.start, edu.end) for edu in document.edus] or document.words or []
    starts = [start for start, _ in given]
    blocks = iter(document.blocks)
    block, plain = Block(0, 0), None
    for start, end in document.sentences:
        own = given[bisect_left(starts, start) : bisect_left(starts, end)]
        while block.end <= start and (following := next(blocks, None)):
            block, plain = following, None
        if end > block.end or (own and not document.edus):
            yield _Reading((start, end), own)
        elif block.is_verbatim:
            yield _Reading((start, end), own, is_verbatim=len(own) <= 1)
        else:
            plain = plain or PlainText(document.text, block)
            reading = _Reading((start, end), own, plain)
            # The caller's sentence or EDU may be nothing but markup.
            is_readable = all(first < last for first, last in map(reading.plain_span, own or [(start, end)]))
            yield reading if is_readable else _Reading((start, end), own)
