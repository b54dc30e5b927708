"""A document's sections: those that its headings make, and those that keep the linker's time linear."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from lmgc_hf.models.linker.features import Place


def allowed_spans(places: Sequence[Place]) -> NDArray[np.bool_]:
    """By start and end, whether a run of sentences may be a node.

    Headings of several levels are their author's own outline. So each must be a node with all that is under
    it, and so must that body alone. With one level, a title looks like any heading, so nothing is fixed.
    """
    size = len(places)
    allowed = np.ones((size + 1, size + 1), bool)
    headings = {at: place.level for at, place in enumerate(places) if place.opens and place.kind == "heading"}
    for start, level in headings.items() if len(set(headings.values())) > 1 else ():
        end = next((at for at, other in headings.items() if at > start and other <= level), size)
        body = next((at for at in range(start + 1, end) if places[at].opens), end)
        for first in (start, body):
            allowed[:first, first + 1 : end] = allowed[first + 1 : end, end + 1 :] = False
    return allowed


def section_edges(
    places: Sequence[Place], longest: int, splits: Callable[[int, int], Sequence[float]]
) -> list[int]:
    """The first sentence of each section, and then the number of sentences.

    A section ends at the highest heading in reach, or else at a block. Ties go to the likeliest split.

    Args:
        splits: The probability of each split of a range of sentences.
    """
    edges = [0]
    while len(places) - (start := edges[-1]) > longest:
        likelihoods = splits(start, start + longest)
        # No section is very short, so each round of joining sections leaves far fewer.
        cuts = range(start + max(longest // 4, 2), start + longest)
        edges.append(max((_rank(places[cut]), likelihoods[cut - start - 1], cut) for cut in cuts)[-1])
    return [*edges, len(places)]


def _rank(place: Place) -> tuple[bool, bool, int]:
    return place.opens, place.opens and place.kind == "heading", -place.level * place.opens
