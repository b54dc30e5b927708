"""Asking rerankers about the candidates that are contested."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lmgc_hf.core.analyses import Candidate
from lmgc_hf.core.mixing import Mixing, softmax
from lmgc_hf.models.protocols import Reranker
from lmgc_hf.runtime.encoders import DEFAULT_RUNTIME, Runtime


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
