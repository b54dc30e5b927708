"""Finding a document's EDUs and signals again after its text has been changed."""

from bisect import bisect_left
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from typing import TypeVar

from lmgc_hf.document.document import Document
from lmgc_hf.document.signals import SecondaryEdge, Signal, Words
from lmgc_hf.document.trees import Relation
from lmgc_hf.text.words import Span, split_words

Signalled = TypeVar("Signalled", Relation, SecondaryEdge)
_GONE = (0, 0)


class Revision:
    """An old EDU lives on where most of its words do. Elsewhere the new document's own EDUs stand.

    Attributes:
        edu_spans: The ranges of all those EDUs in the new text.
    """

    def __init__(self, old: Document, new: Document) -> None:
        self.text = new.text
        before, after = (split_words(each.text, [edu.start for edu in each.edus]) for each in (old, new))
        spellings = [old.text[slice(*word)] for word in before], [new.text[slice(*word)] for word in after]
        same, survivors = _aligned(*spellings, _word_edges(old, before))
        self._offsets = {before[word][0]: after[new_word][0] for word, new_word in same.items()}
        inside = {word for start, end in survivors.values() for word in range(start + 1, end)}
        edges = sorted(
            {*_word_edges(new, after), *(edge for span in survivors.values() for edge in span)} - inside
        )
        self.edu_spans = [(after[start][0], after[end - 1][1]) for start, end in pairwise(edges)]
        self._places = {index: bisect_left(edges, start) for index, (start, _) in survivors.items()}

    def moved(self, start: int, end: int) -> Span:
        """A range of old EDUs as one of new EDUs. It is empty unless its first and last live on."""
        places = self._places
        return (places[start], places[end - 1] + 1) if start in places and end - 1 in places else _GONE

    def with_signals(self, signalled: Signalled) -> Signalled:
        """With only those of its signals whose words are still there, at their new offsets."""
        if not signalled.signals:
            return signalled
        return replace(signalled, signals=tuple(filter(None, map(self._signal, signalled.signals))))

    def _signal(self, signal: Signal) -> Signal | None:
        spans = []
        for span in signal.spans:
            start = self._offsets.get(span.start)
            if start is None or not self.text.startswith(span.text, start):
                return None
            spans.append(Words(start, start + len(span.text), span.text))
        return replace(signal, spans=tuple(spans))


def _aligned(old: list[str], new: list[str], edges: list[int]) -> tuple[dict[int, int], dict[int, Span]]:
    """The new number of each word that is unchanged, and the new words of each EDU that lives on."""
    same: dict[int, int] = {}
    starts: dict[int, int] = {}
    ends: dict[int, int] = {}
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            same.update(zip(range(start, end), range(new_start, new_end), strict=True))
        elif kind != "insert":
            starts[start], ends[end] = new_start, new_end
    starts |= same
    ends |= {word + 1: new_word + 1 for word, new_word in same.items()}

    survivors, taken = {}, 0
    for index, (start, end) in enumerate(pairwise(edges)):
        size, first, last = end - start, starts.get(start, -1), ends.get(end, -1)
        # A sentence added beside an EDU may begin or end as that does, and then seems to lie inside it.
        if whole := [
            at for at in (first, last - size) if at >= taken and new[at : at + size] == old[start:end]
        ]:
            first, last = whole[0], whole[0] + size
            same.update(zip(range(start, end), range(first, last), strict=True))
        if taken <= first < last and 2 * sum(map(same.__contains__, range(start, end))) > max(
            size, last - first
        ):
            survivors[index], taken = (first, last), last
    return same, survivors


def _word_edges(document: Document, words: tuple[Span, ...]) -> list[int]:
    return [*(bisect_left(words, (edu.start,)) for edu in document.edus), len(words)]
