"""A document's sentences as the models read them, without markup, and the way back to its text."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from lmgc_hf.document.sentence import Sentence, segmented_sentence
from lmgc_hf.text.blocks import Block
from lmgc_hf.text.markup import PlainText
from lmgc_hf.text.words import Span, split_words, trimmed

# Of code or a table row, the models need only enough to tell what it is.
_VERBATIM_CHARACTERS = 200


@dataclass(frozen=True)
class Reading:
    """The sentence ``text[span]``, with the EDUs or else the words that its document has there.

    ``plain`` is its block without markup, or None where it is read as it is written.
    """

    text: str
    span: Span
    edus: Sequence[Span]
    words: Sequence[Span]
    plain: PlainText | None = None
    is_verbatim: bool = False

    def sentence(self) -> Sentence:
        start, end = self.plain_span(self.span)
        text = (self.plain or self).text[start:end]
        if self.is_verbatim:
            return segmented_sentence(text[:_VERBATIM_CHARACTERS].rstrip(), [0])
        if self.edus:
            return segmented_sentence(text, [self.plain_span(edu)[0] - start for edu in self.edus])
        words = tuple((first - start, last - start) for first, last in self.words)
        return Sentence(text, words or split_words(text))

    def edu_spans(self, segmented: Sentence) -> list[Span]:
        """Where the sentence's EDUs lie in the text. Markup goes with the words that it marks."""
        cuts = [start for start, _ in self.edus[1:]] or [
            self._source_offset(start) for start, _ in segmented.edu_spans[1:]
        ]
        return [trimmed(self.text, *span) for span in pairwise([self.span[0], *cuts, self.span[1]])]

    def source_span(self, word: Span) -> Span:
        """Where a word of the sentence lies in the text, without the markup around it."""
        first, last = word[0] + self._plain_start, word[1] - 1 + self._plain_start
        return (
            (self.plain.written_offset(first), self.plain.written_offset(last) + 1)
            if self.plain
            else (first, last + 1)
        )

    def plain_span(self, span: Span) -> Span:
        return trimmed(self.plain.text, *map(self.plain.plain_offset, span)) if self.plain else span

    def _source_offset(self, position: int) -> int:
        position += self._plain_start
        return self.plain.source_offset(position) if self.plain else position

    @cached_property
    def _plain_start(self) -> int:
        return self.plain_span(self.span)[0]


def readings(
    text: str, blocks: Iterable[Block], sentences: Iterable[Span], edus: Sequence[Span], words: Sequence[Span]
) -> Iterator[Reading]:
    """One for each sentence. Outside the blocks, and in the caller's own words, nothing counts as markup."""
    remaining, block, plain = iter(blocks), Block(0, 0), None
    for span in sentences:
        start, end = span
        own_edus = within(edus, span)
        own_words = () if edus else within(words, span)
        while block.end <= start and (following := next(remaining, None)):
            block, plain = following, None
        if end > block.end or own_words:
            yield Reading(text, span, own_edus, own_words)
        elif block.is_verbatim:
            yield Reading(text, span, own_edus, (), is_verbatim=len(own_edus) <= 1)
        else:
            plain = plain or PlainText(text, block)
            reading = Reading(text, span, own_edus, (), plain)
            # The caller's sentence or EDU may be nothing but markup.
            is_readable = all(first < last for first, last in map(reading.plain_span, own_edus or [span]))
            yield reading if is_readable else Reading(text, span, own_edus, ())


def within(spans: Sequence[Span], sentence: Span) -> Sequence[Span]:
    """Those that start in the sentence."""
    first, end = (bisect_left(spans, (offset,)) for offset in sentence)
    return spans[first:end]
