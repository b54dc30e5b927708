"""Carrying annotated signals over to another spelling of the same EDUs."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache

from lmgc_hf.document import Document
from lmgc_hf.document.signals import Signal, Words
from lmgc_hf.document.trees import build_forest


def with_signals_of(source: Document, target: Document) -> Document:
    """``target``, whose relations take the signals of those that split ``source`` at the same EDU.

    A corpus has no use for secondary edges, so they are left behind.
    """
    if not source.has_signals():
        return target
    starts = [edu.start for edu in source.edus]

    @cache
    def aligned(index: int) -> tuple[list[int], list[int]]:
        """The offsets of an EDU's visible characters, and for each, that of its counterpart."""
        edus = source.edus[index], target.edus[index]
        old, new = (
            [at for at, letter in enumerate(edu.text, edu.start) if not letter.isspace()] for edu in edus
        )
        before, after = ("".join(edu.text.split()) for edu in edus)
        if before == after:
            return old, new
        changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        places = (
            min(c + step, max(d - 1, c), len(new) - 1) for _, a, b, c, d in changes for step in range(b - a)
        )
        return old, [new[place] for place in places]

    def offset(at: int) -> int:
        old, new = aligned(max(bisect_right(starts, at) - 1, 0))
        return new[min(bisect_left(old, at), len(old) - 1)]

    def moved(signal: Signal) -> Signal:
        spans = ((offset(span.start), offset(span.end - 1) + 1) for span in signal.spans)
        return replace(signal, spans=tuple(Words(start, end, target.text[start:end]) for start, end in spans))

    at = {
        each.split: tuple(map(moved, each.signals)) for each in source.relations() if each.signals is not None
    }
    relations = [replace(each, signals=at.get(each.split)) for each in target.relations()]
    return replace(target, roots=build_forest(relations, len(target.edus)), secondary_edges=[])


def without_signals(document: Document) -> Document:
    """As if nobody had looked for any."""
    if not document.has_signals():
        return document
    relations = [replace(each, signals=None) for each in document.relations()]
    return replace(document, roots=build_forest(relations, len(document.edus)), secondary_edges=[])


def with_annotated_signals(documents: Iterable[Document]) -> list[Document]:
    """Those that have signals, all of which people marked."""
    scores = ((each, {signal.score for signal in each.signals()}) for each in documents)
    return [each for each, own in scores if own == {None}]
