"""EDUs, and the sentences of a text that has them already, so that no EDU is ever cut."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lmgc_hf.document.trees import Node
from lmgc_hf.text.words import Span


@dataclass(frozen=True)
class EDU:
    """An elementary discourse unit: the document's ``text[start:end]``, and the sentence it starts in."""

    text: str
    start: int
    end: int
    sentence: int | None = None


def edus_at(text: str, spans: Iterable[Span], sentences: Sequence[Span]) -> list[EDU]:
    """The EDUs at these ranges."""
    starts = [start for start, _ in sentences]
    return [
        EDU(text[start:end], start, end, bisect_right(starts, start) - 1 if starts else None)
        for start, end in spans
    ]


def sentence_edges(edus: Sequence[EDU], sentences: Iterable[Span]) -> list[int]:
    """Each sentence's first EDU, and then the number of EDUs. An EDU over a sentence's end joins the two."""
    index_at = {edu.start: index for index, edu in enumerate(edus)}
    return sorted({0, len(edus), *(index_at[start] for start, _ in sentences if start in index_at)})


def unpunctuated_edges(edus: Sequence[EDU], roots: Sequence[Node], edges: Sequence[int]) -> set[int]:
    """Where a heading ends: a capital follows, and the tree joins the two sides only above these edges."""
    starts = {root.start for root in roots}
    for node in (node for root in roots for node in root.walk()):
        for child in node.children[1:]:
            after = bisect_left(edges, child.start)
            if node.start < edges[after - 1] or node.end > edges[after]:
                starts.add(child.start)
    return {
        start for start in starts if edus[start].text[0].isupper() and edus[start - 1].text[-1] not in ",;"
    }
