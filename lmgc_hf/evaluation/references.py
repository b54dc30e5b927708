"""Picks among a base model's candidates that put a reranker's score in scale: the best, and a random one."""

import random
from collections.abc import Mapping, Sequence

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.scoring.counts import parseval_counts, segmentation_counts


def oracle_segmentation(gold: Sentence, candidates: Sequence[Sentence]) -> Sentence:
    """As in the paper: gold if it is a candidate, and otherwise the base model's first, not the closest."""
    return next((each for each in candidates if segmentation_counts(gold, each).f1 == 100), candidates[0])


def oracle_tree(
    gold: Sentence, candidates: Sequence[Sentence], classes: Mapping[str, str] | None = None
) -> Sentence:
    """As in the paper: the most nuclearity and relation hits, and the later candidate on a tie.

    One tree serves all metrics, so another pick can score higher on one of them. With ``classes``, fine
    labels decide among equals.
    """

    def merit(candidate: Sentence) -> tuple[int, int, int]:
        counts = parseval_counts(gold, candidate, classes)
        hits = counts["nuclearity"].matched + counts["relation"].matched
        return hits, parseval_counts(gold, candidate)["relation"].matched, -counts["span"].predicted

    return max(reversed(candidates), key=merit)


def random_pick(candidates: Sequence[Sentence], seed: int = 0) -> Sentence:
    """A uniform pick that depends only on the seed and the sentence, so a subset keeps its picks."""
    return random.Random(f"{seed} {candidates[0].text!a}").choice(candidates)
