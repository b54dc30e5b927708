"""What rs4 and rsd share: they point at a signal's words by counting the tokens between spaces, from 1."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import regex

from lmgc_hf.document import Document
from lmgc_hf.document.signals import NUCLEUS, SecondaryEdge, Signal, Words, words_at
from lmgc_hf.document.trees import Node
from lmgc_hf.document.views import within
from lmgc_hf.formats.losses import printable_edus, warn_loss
from lmgc_hf.text.printing import printable
from lmgc_hf.text.words import split_words

# A range is short to write, so a small file could otherwise fill the memory. GUM has under one for each.
_MOST_MARKS_A_TOKEN = 50
_TOKEN = re.compile(r"[^ \n]+")
_LOOSE_STOP = regex.compile(r"\s\p{Terminal_Punctuation}(?!\S)")
_TIGHT_STOP = regex.compile(r"\S\p{Terminal_Punctuation}(?!\S)")


class TokenReader:
    """The tokens of a file that has been read."""

    def __init__(self, document: Document) -> None:
        self.text, self.tokens = document.text, [found.span() for found in _TOKEN.finditer(document.text)]
        self._room = _MOST_MARKS_A_TOKEN * len(self.tokens)

    def words(self, numbers: str) -> tuple[Words, ...]:
        """From a list such as ``3,7-9``. A ValueError says what is wrong with it."""
        indices: list[int] = []
        for part in filter(None, map(str.strip, numbers.split(","))):
            found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
            first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
            if not 1 <= first <= last <= len(self.tokens):
                raise ValueError(f"names the token {part[:20]!r}, but the text has 1 to {len(self.tokens)}")
            if last - first >= self._room:
                raise ValueError(
                    f"is over the limit of {_MOST_MARKS_A_TOKEN} signals for each token of the text"
                )
            self._room -= last - first + 1
            indices += range(first - 1, last)
        return words_at(self.text, self.tokens, indices)


class TokenWriter:
    """A document's EDUs with spaces between their tokens, as ``texts``.

    Text that is tokenised already, or whose signals were annotated, is cut only where a signal needs it.
    """

    def __init__(self, document: Document) -> None:
        printable_edus(document)  # For its warning.
        text, signals = document.text, list(document.signals())
        cuts = {edge for signal in signals for span in signal.spans for edge in (span.start, span.end)}
        cuts.update(edge for edu in document.edus for edge in (edu.start, edu.end))
        is_spaced = len(_LOOSE_STOP.findall(text)) > len(_TIGHT_STOP.findall(text))
        if document.words:
            cuts.update(edge for word in document.words for edge in word)
        elif not is_spaced and all(signal.score is not None for signal in signals):
            cuts.update(start for start, _ in split_words(text))
        visible = re.compile(r"\S+")
        pieces = pairwise(sorted(cuts))
        self.tokens = [found.span() for start, end in pieces for found in visible.finditer(text, start, end)]
        self.texts = [
            printable(" ".join(text[start:end] for start, end in within(self.tokens, (edu.start, edu.end))))
            for edu in document.edus
        ]

    def numbers(self, signal: Signal) -> list[range]:
        """The tokens of each of its spans."""
        edges = ([bisect_left(self.tokens, (at,)) + 1 for at in (s.start, s.end)] for s in signal.spans)
        return [range(*pair) for pair in edges]


def attach_signals(document: Document, found: Iterable[tuple[Node, Signal]]) -> None:
    """Give each signal to the node that bears its relation. All other relations are known to have none."""
    bearers: dict[Node, Node] = {}
    for node in document.nodes():
        if children := node.children:
            first = [child.role for child in children].index("N")
            bearers.update(zip(children, children, strict=True))
            bearers[children[first]] = children[first + 1 if children[first + 1 :] else first - 1]
    signals: dict[Node, list[Signal]] = {bearer: [] for bearer in bearers.values()}
    for node, signal in found:
        signals[bearers[node]].append(signal if bearers[node] is node else replace(signal, source=NUCLEUS))
    for node, own in signals.items():
        node.signals = tuple(own)


def placed_edges(document: Document) -> Iterator[tuple[Node, Node, SecondaryEdge]]:
    """Each secondary edge after its source and its target, if both are still nodes."""
    nodes = {(node.start, node.end): node for node in document.nodes()} if document.secondary_edges else {}
    for edge in document.secondary_edges:
        if edge.source in nodes and edge.target in nodes:
            yield nodes[edge.source], nodes[edge.target], edge
        else:
            warn_loss(
                document, f"left out the secondary edge {edge.label!r}, since one of its ends is no node"
            )
