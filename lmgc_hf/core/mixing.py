"""How a base model's scores and a reranker's combine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lmgc_hf.core.analyses import Candidate


@dataclass(frozen=True)
class Mixing:
    """The defaults are the paper's rule: the reranker alone decides, among all candidates.

    Attributes:
        margin: Only candidates within this many nats of the base model's best are reranked, and a sentence
            with one such candidate needs no reranker.
    """

    base_weight: float = 0.0
    reranker_weight: float = 1.0
    margin: float | None = None

    def contenders(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The candidates within ``margin`` of the base model's first."""
        floor = -math.inf if self.margin is None else candidates[0].base_score - self.margin
        return [candidate for candidate in candidates if candidate.base_score >= floor]

    def total(self, candidate: Candidate) -> float:
        """The score that ranks it. One that was not reranked comes last."""
        if candidate.reranker_score is None:
            return -math.inf
        return self.base_weight * candidate.base_score + self.reranker_weight * candidate.reranker_score

    def order(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Best first. Ties, and candidates that were not reranked, keep the order they came in."""
        return sorted(candidates, key=self.total, reverse=True)


def softmax(scores: Sequence[float]) -> list[float]:
    """Probabilities from log scores."""
    highest = max(scores)
    weights = [math.exp(score - highest) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]
