"""Asking rerankers about contested candidates, and combining their scores with the base model's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Runtime


class Reranker(Protocol):
    """Judges candidates."""

    def score(
        self, candidates: Sequence[Sequence[Sentence]], runtime: Runtime = ...
    ) -> list[list[float] | None]:
        """For each sentence, a score for each of its candidates, or None if it cannot read them."""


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


def score_candidates(
    rerankers: Sequence[Reranker],
    candidates: Sequence[Sequence[Candidate]],
    mixing: Mixing,
    runtime: Runtime = DEFAULT_RUNTIME,
) -> list[list[Candidate]]:
    """The candidates, still in the base model's order, with reranker scores on the contested ones."""
    contenders = [mixing.contenders(group) for group in candidates]
    contested = [index for index, group in enumerate(contenders) if len(group) > 1]
    sentences = [[candidate.sentence for candidate in contenders[index]] for index in contested]
    results = [list(group) for group in candidates]
    opinions = [reranker.score(sentences, runtime) for reranker in rerankers] if contested else []
    for position, index in enumerate(contested):
        members = [scores for opinion in opinions if (scores := opinion[position]) is not None]
        for rank, score in enumerate(ensemble_scores(members) if members else ()):
            results[index][rank] = replace(results[index][rank], reranker_score=score)
    return results


def rerank(
    rerankers: Sequence[Reranker],
    candidates: Sequence[Sequence[Candidate]],
    mixing: Mixing,
    runtime: Runtime = DEFAULT_RUNTIME,
) -> list[list[Candidate]]:
    """Each sentence's candidates, which come in the base model's order, with the winner first."""
    return [mixing.order(group) for group in score_candidates(rerankers, candidates, mixing, runtime)]


def ensemble_scores(members: Sequence[Sequence[float]]) -> list[float]:
    """One model's own scores, or the log of the mean of several models' softmaxes over the candidates."""
    if len(members) == 1:
        return list(members[0])
    means = [sum(column) / len(members) for column in zip(*map(softmax, members), strict=True)]
    return [math.log(max(mean, 1e-300)) for mean in means]
