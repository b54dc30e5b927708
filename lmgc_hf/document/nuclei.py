"""What a tree is about: the EDU that its nuclei lead to, and each sentence cut down to its core."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from lmgc_hf.document.edus import EDU
from lmgc_hf.document.trees import SAME_UNIT, Node
from lmgc_hf.text.lexicon import word_list

_DENIAL = "attribution-negative"


def central_indices(node: Node) -> list[int]:
    """The EDU that the first nuclei lead to, with the rest of its same-unit and any denial of it."""
    indices, pending = [], [node]
    while pending:
        node = pending.pop()
        if not node.children:
            indices.append(node.start)
            continue
        first = next(child for child in node.children if child.role == "N")
        pending += [
            child
            for child in node.children
            if child is first or (child.label or "").lower() in (SAME_UNIT, _DENIAL)
        ]
    return sorted(indices)


_NEGATION = re.compile(rf"n['’]t\b|\b(?:{'|'.join(sorted(word_list('negations')))})\b", re.IGNORECASE)
# GUM's spelling, and RST-DT's.
_NEGATIVE_ATTRIBUTIONS = ("attribution-negative", "attribution-n")


def nuclei(
    text: str, edus: Sequence[EDU], groups: Sequence[range], roots: Sequence[Node], depth: int
) -> list[str]:
    """One string a sentence, without the satellites that lie more than ``depth`` levels down."""
    if depth < 0:
        raise ValueError(f"depth must be 0 or more, not {depth}")
    levels, cores = _satellite_levels(edus, roots), []
    for group in groups:
        # In a tree over the whole document, a sentence may itself be a satellite.
        deepest = min(levels[index] for index in group) + depth
        kept = [index for index in group if levels[index] <= deepest]
        pieces = [edus[kept[0]].text]
        for before, index in pairwise(kept):
            gap = text[edus[before].end : edus[index].start] if index == before + 1 else " "
            pieces += [gap, edus[index].text]
        cores.append("".join(pieces))
    return cores


def _satellite_levels(edus: Sequence[EDU], roots: Sequence[Node]) -> dict[int, int]:
    """How many satellites each EDU lies in, denials aside. The parts of a same-unit share a level."""
    negations = list(accumulate((_NEGATION.search(edu.text) is not None for edu in edus), initial=0))

    def is_denial(satellite: Node, parent: Node) -> bool:
        # The words count too: coarse labels do not say "negative", and a model may miss it.
        label = (satellite.label or "").lower()
        governs = satellite.end < parent.end and edus[satellite.end].text.startswith(("that ", "whether "))
        is_negated = negations[satellite.end] > negations[satellite.start]
        return label in _NEGATIVE_ATTRIBUTIONS or (
            is_negated and (governs or label.startswith("attribution"))
        )

    levels = {}
    pending = [(root, 0) for root in roots]
    while pending:
        node, level = pending.pop()
        if not node.children:
            levels[node.start] = level
        pending += [
            (child, level + (child.role == "S" and not is_denial(child, node))) for child in node.children
        ]
    return levels
