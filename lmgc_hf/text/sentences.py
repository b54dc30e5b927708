"""Sentence boundaries: block by block, on the words without their markup, line ends or extra spaces."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise

from lmgc_hf.text.blocks import Block, find_blocks
from lmgc_hf.text.languages import is_english, primary_language
from lmgc_hf.text.lexicon import SUBJECTS, opens_sentence
from lmgc_hf.text.lines import LINE_END, dangles
from lmgc_hf.text.markup import PlainText
from lmgc_hf.text.stops import sentence_starts, starts_in_doubt
from lmgc_hf.text.words import Span, split_words, trimmed

_CHUNK = re.compile(r"\S+")
_UNENCODABLE = re.compile(r"[\ud800-\udfff]")
_AFTER_NO_STOP = re.compile(r"(?<!\S)(\S{0,40}[\w)\]—–]) (?=(?!I\b)([A-Z][a-z'’]*),? [a-z])")
_LONGEST_PARAGRAPH = 2500  # In characters. A text with more on average has lost its line breaks.
# Words and punctuation marks. Far beyond any sentence of GUM, a text is taken to lack its stops.
_LONGEST_SENTENCE = 400
_SHORTEST_PIECE, _LONGEST_PIECE = 15, 60
_CLAUSE_STARTS = ("so", "but", "okay", "ok", "well", "now", "anyway", "then", "and")


def split_sentences(
    text: str, blocks: Sequence[Block] | None = None, language: str | None = None
) -> list[Span]:
    """Code-point ranges, without space at either end, that cover every other character once.

    Args:
        blocks: The text's blocks, if they are known. No sentence crosses one.
        language: The code of the language whose abbreviations to expect. Without it, that is guessed.

    >>> split_sentences("Dr. Oke left. It rained.")
    [(0, 13), (14, 24)]
    """
    sentences, language = [], language and primary_language(language)
    blocks = find_blocks(text) if blocks is None else blocks
    lacks_breaks = has_lost_breaks(text, blocks) and is_english(text, language)
    for block in blocks:
        starts = []
        if not block.is_verbatim:
            plain = PlainText(text, block)
            starts = [plain.source_offset(start) for start in _later_starts(plain, language, lacks_breaks)]
        sentences += [trimmed(text, *span) for span in pairwise([block.start, *starts, block.end])]
    return sentences


def has_lost_breaks(text: str, blocks: Sequence[Block]) -> bool:
    """Whether the blocks are too long to be the writer's paragraphs."""
    return len(text) > _LONGEST_PARAGRAPH * len(blocks)


def doubtful_starts(text: str, blocks: Sequence[Block], language: str | None) -> Iterator[int]:
    """The places after a stop where a sentence may start or not, whatever ``split_sentences`` does."""
    find = partial(starts_in_doubt, language=language and primary_language(language))
    for block in blocks:
        if not block.is_verbatim:
            plain = PlainText(text, block)
            yield from map(plain.source_offset, _found_in(plain, find)[1:])


def _found_in(plain: PlainText, find: Callable[[str], Iterable[int]]) -> list[int]:
    """The start of the text, and then the places that ``find`` gives."""
    text, done, pieces = plain.text, 0, []
    for start, end in plain.code:  # Code is read as a name, whatever its case and its stops.
        pieces += [text[done:start], "X" * (end - start)]
        done = end
    masked = _UNENCODABLE.sub("\ufffd", "".join(pieces) + text[done:])
    # With single spaces throughout, wrapping and line ends cannot change the result.
    chunks = [chunk.span() for chunk in _CHUNK.finditer(masked)]
    flat_starts = list(accumulate((end - start + 1 for start, end in chunks), initial=0))
    starts = [chunks[0][0]]
    for start in sorted(find(" ".join(masked.split()))):
        chunk = bisect_right(flat_starts, start) - 1
        starts.append(chunks[chunk][0] + start - flat_starts[chunk])
    return starts


def _later_starts(plain: PlainText, language: str | None, lacks_breaks: bool) -> Iterator[int]:
    def find(prose: str) -> set[int]:
        return {
            *sentence_starts(prose, language),
            *(_starts_after_lost_breaks(prose) if lacks_breaks else ()),
        }

    text, starts = plain.text, _found_in(plain, find)
    for start, end in pairwise([*starts, len(text)]):
        if start > starts[0]:
            yield start
        if end - start > _LONGEST_SENTENCE:
            yield from (start + cut for cut in _cuts_without_stops(text[start:end]))


def _starts_after_lost_breaks(prose: str) -> Iterator[int]:
    """In text that has lost its line breaks, only a capital shows where a heading or an item ended."""
    for match in _AFTER_NO_STOP.finditer(prose):
        before, word = match.groups()
        if opens_sentence(word) and (before[-1] in "—–" or not dangles(before)):
            yield match.start(2)


def _cuts_without_stops(text: str) -> Iterator[int]:
    """Cut unpunctuated text into pieces of a sentence's size, where a new one is likeliest to start."""
    words = split_words(text)
    if len(words) <= _LONGEST_SENTENCE:
        return

    def likelihood(index: int) -> tuple[bool, bool, int]:
        before, word, after = (text[slice(*words[each])] for each in (index - 1, index, index + 1))
        gap, lower = text[words[index - 1][1] : words[index][0]], word.lower()
        score = 2 * (before in ",;") + 2 * (word.istitle() and word != "I" and opens_sentence(word))
        score += 2 * (lower in _CLAUSE_STARTS) + (lower in _CLAUSE_STARTS and after.lower() in SUBJECTS)
        score += (
            (lower in SUBJECTS) + (LINE_END.search(gap) is not None) - 2 * dangles(before.strip(",") or "x")
        )
        return bool(gap), word[0].isalnum(), score

    done = 0
    while len(words) - done > _LONGEST_PIECE:
        last = min(done + _LONGEST_PIECE, len(words) - _SHORTEST_PIECE)
        done = max(range(done + _SHORTEST_PIECE, last + 1), key=likelihood)
        yield words[done][0]
