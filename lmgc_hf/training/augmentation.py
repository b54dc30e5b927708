"""The same sentence as other people's preprocessing would leave it."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate

from lmgc_hf.analyses import Sentence
from lmgc_hf.data.rows import Row, row_to_sentence
from lmgc_hf.words import segmented_sentence


def tokenized(row: Row) -> Sentence:
    """The row's sentence with spaces between the corpus's own tokens, or between words if it has none."""
    sentence = row_to_sentence(row)
    spans = [(word["start"], word["end"]) for word in row["words"]] or list(sentence.words)
    starts = [start for start, _ in spans]
    if not {start for start, _ in sentence.edu_spans} <= set(starts):
        return sentence
    offsets = list(accumulate((end - start + 1 for start, end in spans), initial=0))
    text = " ".join(sentence.text[start:end] for start, end in spans)
    edu_offsets = [offsets[bisect_left(starts, start)] for start, _ in sentence.edu_spans]
    return replace(segmented_sentence(text, edu_offsets), tree=sentence.tree)


def lowercased(sentence: Sentence) -> Sentence:
    text = sentence.text.lower()
    # A few letters, such as the Turkish dotted I, grow when lowered, which would shift the words.
    return replace(sentence, text=text) if len(text) == len(sentence.text) else sentence
