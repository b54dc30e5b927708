"""Sentence boundaries that rules cannot see, and that a segmenter settles.

It reads across the place, and starts an EDU there only if the words do not belong together. One that has
learned where sentences start is also asked in English, and in scripts without capitals.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import regex

from lmgc_hf.text.blocks import Block
from lmgc_hf.text.languages import is_english
from lmgc_hf.text.sentences import doubtful_starts, has_lost_breaks
from lmgc_hf.text.words import Span, trimmed

# Where a heading may have run into a sentence. An EDU that starts like this nearly always starts a sentence,
# though not in English, which has "she said | John left".
_BEFORE_CAPITAL = regex.compile(r"(?<=[\w)\]»])\s+(?=\p{Lu})")
_CASELESS = regex.compile(r"\p{Lo}{2}")


def settled_sentences(
    text: str,
    blocks: Sequence[Block],
    sentences: list[Span],
    language: str | None,
    find_edu_starts: Callable[[list[Span]], Mapping[int, bool]],
    knows_only_english: bool = False,
    knows_sentences: bool = False,
) -> list[Span]:
    """The rules' sentences, cut at a doubtful place only if an EDU starts there.

    Args:
        find_edu_starts: Segments these spans, each as one sentence. It says of each EDU's start whether
            a sentence may start there without a stop, and is called once at most.
        knows_only_english: Such a segmenter judges stops worse than the rules, so it is not asked.
        knows_sentences: Whether it has learned to say that, so that such a sentence may start anywhere.
    """
    lacks_breaks = has_lost_breaks(text, blocks)
    is_open = lacks_breaks and knows_sentences
    if not sentences or ((english := is_english(text, language)) and not is_open):
        return sentences
    stops = set(() if english or knows_only_english else doubtful_starts(text, blocks, language))
    sure, doubts = [start for start, _ in sentences if start not in stops], set(stops)
    spans = [trimmed(text, *span) for span in pairwise([*sure, sentences[-1][1]])]
    if lacks_breaks:
        doubts.update(gap.end() for span in spans for gap in _BEFORE_CAPITAL.finditer(text, *span))
    if is_open:
        doubts.update(span[0] for span in spans if _CASELESS.search(text, *span))
    if not doubts:
        return sentences
    found = find_edu_starts([spans[index] for index in sorted({bisect_right(sure, at) - 1 for at in doubts})])
    unmarked = [at for at, may_start in found.items() if may_start and (is_open or at in doubts)]
    starts = sorted({*sure, *stops.intersection(found), *unmarked})
    return [trimmed(text, *span) for span in pairwise([*starts, sentences[-1][1]])]
