"""How far two sets of signals agree. No public scorer exists, so these metrics are this package's own.

A relation is named by its split, the EDU boundary between its halves, counted in visible characters. That
survives binarising and needs no shared tree. Secondary edges are not scored. An item of each metric is:

``markers``     a split, and the exact tokens of one discourse marker
``subtypes``    a split, a type and a subtype
``tokens``      a split, a type, a subtype and one token

A gold token counts as marked when a span covers its first character.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from lmgc_hf.document import Document
from lmgc_hf.document.signals import MARKER, Signal
from lmgc_hf.scoring.pairs import without_spacing
from lmgc_hf.scoring.statistics import Counts

SIGNAL_METRICS = ("markers", "subtypes", "tokens")


class Item(NamedTuple):
    """A signal, named by the split of its relation."""

    split: int
    type: str
    subtype: str
    tokens: tuple[int, ...] = ()


class SignalPair:
    """Two annotations of one text, whose spacing may differ. Where gold joins nothing, nothing is scored.

    Args:
        is_mutual: Whether that also holds where the other side joins nothing.
    """

    def __init__(self, gold: Document, predicted: Document, is_mutual: bool = False) -> None:
        sides = [(each, list(accumulate(map(_size, each.text), initial=0))) for each in (gold, predicted)]
        edges = (edge for each in gold.signals() for span in each.spans for edge in (span.start, span.end))
        words = gold.words or (found.span() for found in re.finditer(r"\S+", gold.text))
        self._tokens = sorted({sides[0][1][offset] for offset in (*edges, *(start for start, _ in words))})
        self._unscored = {
            visible[each.edus[root.start].start]
            for each, visible in sides[: 1 + is_mutual]
            for root in each.roots
        }
        self.gold, self.predicted = (list(self._placed(*side)) for side in sides)

    def _placed(self, document: Document, visible: list[int]) -> Iterator[tuple[Item, Signal]]:
        for relation in document.relations():
            split = visible[document.edus[relation.split].start]
            for signal in () if split in self._unscored else relation.signals or ():
                runs = (
                    range(*(bisect_left(self._tokens, visible[at]) for at in (s.start, s.end)))
                    for s in signal.spans
                )
                tokens = tuple(sorted({token for run in runs for token in run}))
                yield Item(split, signal.type, signal.subtype, tokens), signal

    def counts(self, metric: str, of: tuple[str, ...] = ()) -> Counts:
        """Over all signals, or those ``of`` one type, or of one type and subtype."""
        sides = (
            (item for item, _ in side if item[1 : 1 + len(of)] == of) for side in (self.gold, self.predicted)
        )
        return Counts.of(*(_items(side, metric) for side in sides))

    def outcomes(self) -> list[tuple[Signal, bool]]:
        """Each predicted marker, and each other subtype once a relation, with whether gold has it."""

        def judged(item: Item) -> Item:
            return item if item.type == MARKER else item._replace(tokens=())

        right = {judged(item) for item, _ in self.gold}
        found = {judged(item): signal for item, signal in self.predicted}
        return [(signal, item in right) for item, signal in found.items()]


def _items(signals: Iterable[Item], metric: str) -> set[Item]:
    if metric == "markers":
        return {each for each in signals if each.type == MARKER}
    if metric == "subtypes":
        return {each._replace(tokens=()) for each in signals}
    return {each._replace(tokens=(token,)) for each in signals for token in each.tokens}


@cache
def _size(letter: str) -> int:
    return len(without_spacing(letter))
