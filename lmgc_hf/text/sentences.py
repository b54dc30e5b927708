"""Sentence boundaries: sentencex's rules, applied to text as people really write and wrap it.

sentencex never splits inside quotation marks or brackets, so one stray quote would fuse a whole
paragraph. It is shown a copy without them, and each one is then given to the side it belongs to.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

import sentencex

from lmgc_hf.core.analyses import Span

_CHUNK = re.compile(r"\S+")
_LINE_END = re.compile(r"\r{0,2}\n|[\r\x85\u2028]")
_OPENERS = "“‘„‚«‹([{（「『`"
_CLOSERS = "”’»›)]}）」』"
_STRAIGHT_QUOTES = "\"'"
_HIDDEN = re.compile(f"[{re.escape(_OPENERS + _CLOSERS + _STRAIGHT_QUOTES)}]|-[LR][RSC]B-")
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")
_UNENCODABLE = re.compile(r"[\ud800-\udfff]")
_FOOTNOTE_MARKS = re.compile(r"(?:\[ ?\d{1,3} ?\] ?)+")
_CLOSING_TOKEN = re.compile(f"(?:[{re.escape(_CLOSERS)}]+|''|-R[RSC]B-)[.,]?(?: |$)")
_SHORT_ASIDE = re.compile(r"(?<=[\w,] )\([^()]{1,200}\)")
_LIST_MARKER = re.compile(r"\W{0,3}(?:\d{1,3}(?:\.\d{1,3}){0,4}|[A-Za-z]|[IVXivx]{1,5}) ?\. ?")
_WORD_CHARACTER = re.compile(r"\w")
_UNSPACED_STOPS = "。！？"


def split_sentences(text: str) -> list[Span]:
    """Code-point ranges, without space at either end, that cover every other character once.

    A blank line always ends a sentence, and a single line end never does.
    """
    sentences = []
    for chunks in _paragraphs(text):
        # With single spaces throughout, wrapping and line ends cannot change the result.
        flat = " ".join(text[start:end] for start, end in chunks)
        flat_starts = list(accumulate((end - start + 1 for start, end in chunks), initial=0))
        for start, end in pairwise([0, *_sentence_starts(flat), len(flat)]):
            last = end - 2 if flat[end - 1] == " " else end - 1
            first_chunk, last_chunk = (bisect_right(flat_starts, offset) - 1 for offset in (start, last))
            sentences.append(
                (
                    chunks[first_chunk][0] + start - flat_starts[first_chunk],
                    chunks[last_chunk][0] + last - flat_starts[last_chunk] + 1,
                )
            )
    return sentences


def has_blank_line(gap: str) -> bool:
    """Whether a run of space ends a paragraph."""
    return gap != " " and ("\u2029" in gap or len(_LINE_END.findall(gap)) > 1)


def _paragraphs(text: str) -> Iterator[list[Span]]:
    """The runs of visible characters in each paragraph."""
    chunks: list[Span] = []
    for chunk in _CHUNK.finditer(text):
        if chunks and has_blank_line(text[chunks[-1][1] : chunk.start()]):
            yield chunks
            chunks = []
        chunks.append(chunk.span())
    if chunks:
        yield chunks


def _sentence_starts(paragraph: str) -> Iterator[int]:
    """Where the second and later sentences start in a paragraph that has only single spaces."""
    previous = counted = quotes = 0
    for stop in _proposed_stops(paragraph):
        if stop <= counted:
            continue
        quotes += paragraph.count('"', counted, stop)
        start = _after_closers(paragraph, stop, in_quotation=quotes % 2 == 1)
        quotes += paragraph.count('"', stop, start)
        counted = start
        if _is_boundary(paragraph, stop, start) and not _LIST_MARKER.fullmatch(paragraph, previous, start):
            yield start
            previous = start


def _proposed_stops(paragraph: str) -> Iterator[int]:
    """The offset after each mark that sentencex takes for the end of a sentence."""
    plain = _APOSTROPHE.sub("x", _UNENCODABLE.sub("\ufffd", paragraph))
    plain = _SHORT_ASIDE.sub(lambda aside: "x" * len(aside.group()), plain)
    plain = _HIDDEN.sub(lambda mark: " " * len(mark.group()), plain)
    for sentence in sentencex.get_sentence_boundaries("en", plain):
        start, end = sentence["start_index"], sentence["end_index"]
        if _WORD_CHARACTER.search(plain, start, end):
            yield start + len(plain[start:end].rstrip())


def _after_closers(paragraph: str, position: int, in_quotation: bool) -> int:
    """Move past the closing quotes, brackets and footnote marks that follow a stop, and the space."""
    while position < len(paragraph) and paragraph[position] in _CLOSERS + _STRAIGHT_QUOTES:
        in_quotation &= paragraph[position] != '"'
        position += 1
    if marks := _FOOTNOTE_MARKS.match(paragraph, position):
        position = marks.end()
    position += paragraph.startswith(" ", position)
    # In tokenised text they stand alone.
    while True:
        if closer := _CLOSING_TOKEN.match(paragraph, position):
            position = closer.end()
        elif in_quotation and paragraph[position : position + 2] in ('" ', '"'):
            position, in_quotation = min(position + 2, len(paragraph)), False
        else:
            return position


def _is_boundary(paragraph: str, stop: int, start: int) -> bool:
    if start == len(paragraph):
        return False
    following = paragraph[start]
    if following in ",;:" or unicodedata.category(following).startswith("M"):
        return False
    if paragraph[start - 1] != " ":
        return paragraph[stop - 1] in _UNSPACED_STOPS
    # "Why?" she asked.
    was_closed = start - stop > 1
    return not (was_closed and following.islower() and paragraph[stop - 1] != ".")
