"""Headings that run into the next sentence, in text of other languages that has lost its line breaks.

No word list shows where those end. But an EDU that starts with a capital, and with no punctuation before it,
nearly always starts a sentence. English has too many exceptions, as in "she said | John left".
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from lmgc_hf.core.analyses import Sentence
from lmgc_hf.core.document import DocumentData
from lmgc_hf.text.readings import edu_spans, sentences_of
from lmgc_hf.text.words import trimmed

_BEFORE_CAPITAL = regex.compile(r"(?<=[\w)\]»])\s+(?=\p{Lu})")


def cut_run_ons(
    document: DocumentData, segment: Callable[[Sequence[Sentence]], list[Sentence]]
) -> DocumentData:
    """The document with those sentences cut. Only sentences that have such a place are segmented."""
    if not document._may_run_on:
        return document
    text = document.text
    places = {
        span: [gap.end() for gap in _BEFORE_CAPITAL.finditer(text, *span)] for span in document.sentences
    }
    suspects = replace(document, sentences=[span for span in places if places[span]])
    edu_starts = {start for start, _ in edu_spans(suspects, segment(sentences_of(suspects)))}
    sentences = []
    for (start, end), own in places.items():
        cuts = [place for place in own if place in edu_starts]
        sentences += [trimmed(text, *span) for span in pairwise([start, *cuts, end])]
    return replace(document, sentences=sentences, _may_run_on=False)
