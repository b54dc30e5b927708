"""Cutting a long document into sections, which keeps the linker's time and memory linear."""

from collections.abc import Callable, Sequence

from lmgc_hf.models.linker.features import Place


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
