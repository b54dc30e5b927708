"""Parts of a document that its trees pick out: chunks of a given size, and each sentence's core."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from lmgc_hf.core.document import DocumentData
from lmgc_hf.text.edu_groups import group_edus
from lmgc_hf.text.sentences import has_blank_line

# How firmly neighbouring EDUs belong together. Inside a tree, each level down adds one.
_NEW_PARAGRAPH, _NEW_SENTENCE, _SAME_SENTENCE, _SAME_TREE = range(4)


@dataclass(frozen=True)
class Chunk:
    """Whole EDUs in a row: the document's ``text[start:end]``."""

    text: str
    start: int
    end: int


def chunks(document: DocumentData, max_length: int, length: Callable[[str], int]) -> list[Chunk]:
    """Join neighbours while they fit, firmest link first, so that the weakest links are the cuts."""
    if max_length < 1:
        raise ValueError(f"max_length must be at least 1, not {max_length}")
    edus = document.edus

    def chunk(first: int, last: int) -> Chunk:
        start, end = edus[first].start, edus[last].end
        return Chunk(document.text[start:end], start, end)

    last_of = {index: index for index in range(len(edus))}
    first_of = dict(last_of)
    strengths = _link_strengths(document)
    for right in sorted(strengths, key=lambda index: (-strengths[index], index)):
        first, last = first_of[right - 1], last_of[right]
        if length(chunk(first, last).text) <= max_length:
            del last_of[right], first_of[right - 1]
            last_of[first], first_of[last] = last, first
    if too_long := sum(
        first == last and length(edus[first].text) > max_length for first, last in last_of.items()
    ):
        message = f"{too_long} of the chunks are longer than {max_length}, because an EDU is never cut"
        warnings.warn(message, stacklevel=3)
    return [chunk(first, last) for first, last in sorted(last_of.items())]


def _link_strengths(document: DocumentData) -> dict[int, int]:
    """For each EDU but the first, how firmly it is tied to the one before."""
    sentence_starts = {group.start for group in group_edus(document)}
    strengths = {}
    for index, (before, edu) in enumerate(pairwise(document.edus), start=1):
        if has_blank_line(document.text[before.end : edu.start]):
            strengths[index] = _NEW_PARAGRAPH
        else:
            strengths[index] = _NEW_SENTENCE if index in sentence_starts else _SAME_SENTENCE
    pending = [(root, _SAME_TREE) for root in document.roots]
    while pending:
        node, strength = pending.pop()
        strengths.update((child.start, strength) for child in node.children[1:])
        pending += [(child, strength + 1) for child in node.children]
    return strengths


def nuclei(document: DocumentData, depth: int) -> list[str]:
    """See ``Document.nuclei``."""
    if depth < 0:
        raise ValueError(f"depth must be 0 or more, not {depth}")
    levels = _satellite_levels(document)
    edus, cores = document.edus, []
    for group in group_edus(document):
        # In a tree over the whole document, a sentence may itself be a satellite.
        deepest = min(levels[index] for index in group) + depth
        kept = [index for index in group if levels[index] <= deepest]
        pieces = [edus[kept[0]].text]
        for before, index in pairwise(kept):
            gap = document.text[edus[before].end : edus[index].start] if index == before + 1 else " "
            pieces += [gap, edus[index].text]
        cores.append("".join(pieces))
    return cores


def _satellite_levels(document: DocumentData) -> dict[int, int]:
    """How many satellites each EDU lies in. Same-unit is multinuclear, so its parts share a level."""
    levels = {}
    pending = [(root, 0) for root in document.roots]
    while pending:
        node, level = pending.pop()
        if not node.children:
            levels[node.start] = level
        pending += [(child, level + (child.role == "S")) for child in node.children]
    return levels
