"""The probability that a predicted relation is right, from the candidates that agree with it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lmgc_hf.core.analyses import Candidate, Sentence
from lmgc_hf.core.mixing import Mixing, softmax

# Below these, a long sentence's many doubts say nothing more about any one of its relations.
_LOWEST_LOG_MASS = -4.0
_LOWEST_PROBABILITY = 1e-3


def relation_evidence(
    trees: Sequence[Candidate], segmentations: Sequence[Candidate], mixing: Mixing
) -> list[list[float]]:
    """For each relation of ``trees[0]``, the inputs of the logistic regression that gives its score.

    They are a constant; the log-odds of the candidates that have the relation, by the base model and after
    reranking; the log of the base model's mass on all candidates; and that on the chosen EDUs.
    """
    base = softmax([tree.base_score for tree in trees])
    reranked = list(base)
    contested = [index for index, tree in enumerate(trees) if tree.reranker_score is not None]
    if contested:
        share = sum(base[index] for index in contested)
        for index, probability in zip(
            contested, softmax([mixing.total(trees[i]) for i in contested]), strict=True
        ):
            reranked[index] = share * probability
    mass = sum(math.exp(min(tree.base_score, 0.0)) for tree in trees)
    log_mass = math.log(min(max(mass, math.exp(_LOWEST_LOG_MASS)), 1.0))
    log_segmentation = max(segmentations[0].base_score, _LOWEST_LOG_MASS) if segmentations else 0.0

    members = [set(tree.sentence.tree or ()) for tree in trees]
    evidence = []
    for relation in trees[0].sentence.tree or ():
        agreeing = [index for index, relations in enumerate(members) if relation in relations]
        odds = [_log_odds(sum(shares[index] for index in agreeing)) for shares in (base, reranked)]
        evidence.append([1.0, *odds, log_mass, log_segmentation])
    return evidence


def with_scores(
    sentence: Sentence, evidence: Sequence[Sequence[float]], weights: Sequence[float]
) -> Sentence:
    """The sentence with a ``score`` on each relation."""
    logits = [sum(w * x for w, x in zip(weights, row, strict=True)) for row in evidence]
    scored = zip(sentence.tree or (), logits, strict=True)
    return replace(sentence, tree=tuple(replace(r, score=(1 + math.tanh(x / 2)) / 2) for r, x in scored))


def _log_odds(probability: float) -> float:
    probability = min(max(probability, _LOWEST_PROBABILITY), 1 - _LOWEST_PROBABILITY)
    return math.log(probability / (1 - probability))
