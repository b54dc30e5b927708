"""Sentences for a document that has EDUs already, so that no EDU is ever cut."""

from bisect import bisect_left
from itertools import pairwise

from lmgc_hf.core.document import DocumentData
from lmgc_hf.text.blocks import blocks_of
from lmgc_hf.text.sentences import split_sentences


def group_edus(document: DocumentData, language: str | None = None) -> list[range]:
    """The indices of each sentence's EDUs. An EDU that runs over a sentence's end joins the two."""
    edus = document.edus
    index_at = {edu.start: index for index, edu in enumerate(edus)}
    sentences = document.sentences or split_sentences(document.text, blocks_of(document), language)
    edges = {0, len(edus), *(index_at[start] for start, _ in sentences if start in index_at)}
    if not document.sentences and any(root.children for root in document.roots):
        edges |= _unpunctuated_starts(document, sorted(edges))
    return [range(start, end) for start, end in pairwise(sorted(edges))]


def _unpunctuated_starts(document: DocumentData, edges: list[int]) -> set[int]:
    """Where a heading ends: a capital follows, and the tree joins the two sides only higher up."""
    starts = {root.start for root in document.roots}
    for node in document.nodes():
        for child in node.children[1:]:
            after = bisect_left(edges, child.start)
            if node.start < edges[after - 1] or node.end > edges[after]:
                starts.add(child.start)
    edus = document.edus
    return {
        start for start in starts if edus[start].text[0].isupper() and edus[start - 1].text[-1] not in ",;"
    }
