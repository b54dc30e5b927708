"""What the heads found in a sentence, and from that the probability that each relation is right."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from lmgc_hf.document import Document
from lmgc_hf.document.constraints import Constraints, is_within_one
from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.models.linker.chart import Passage
from lmgc_hf.models.linker.features import places_of
from lmgc_hf.reranking import Mixing, softmax

# Below these, a long sentence's many doubts say nothing more about any one of its relations.
_LOWEST_LOG_MASS = -4.0
_LOWEST_PROBABILITY = 1e-3


@dataclass
class Analysis:
    """The chosen analysis of a sentence, and the candidates of each head that ran, best first.

    ``vector`` is what the linker read in its words, with a row for each piece if the sentence is cut.
    ``states`` are its word vectors, which are kept only for the signal head.
    """

    sentence: Sentence
    segmentations: list[Candidate] = field(default_factory=list)
    trees: list[Candidate] = field(default_factory=list)
    vector: Any = None
    states: Any = None

    def relabelled(self, classes: Mapping[str, str]) -> Analysis:
        return self._with([replace(tree, sentence=tree.sentence.relabelled(classes)) for tree in self.trees])

    def scored(self, weights: Sequence[float], mixing: Mixing, pool: int, shown: int) -> Analysis:
        """With a score on each relation of the first ``shown`` trees, judged among the first ``pool``."""
        trees = list(self.trees)
        for rank, tree in enumerate(self.trees[:shown]):
            rivals = [other for index, other in enumerate(self.trees[:pool]) if index != rank]
            evidence = relation_evidence([tree, *rivals], self.segmentations, mixing)
            trees[rank] = replace(tree, sentence=with_scores(tree.sentence, evidence, weights))
        return self._with(trees)

    def keeping(self, kept: Constraints) -> Analysis:
        """With the kept relations as they were given, and with nothing above the pieces of a cut sentence."""
        edges = [0, *self.sentence.cuts, len(self.sentence.edu_edges) - 1]

        def shown(sentence: Sentence) -> Sentence:
            inside = (each for each in sentence.tree or () if is_within_one(edges, each.start, each.end))
            return replace(sentence, tree=kept.laid_over(inside))

        return self._with([replace(tree, sentence=shown(tree.sentence)) for tree in self.trees])

    def _with(self, trees: list[Candidate]) -> Analysis:
        return replace(self, sentence=trees[0].sentence, trees=trees) if trees else self


def passage(document: Document, analyses: Sequence[Analysis]) -> Passage:
    """The document as the linker takes it."""
    sentences, places = [], []
    for each, place in zip(analyses, places_of(document), strict=True):
        sentences += each.sentence.pieces()
        places += [place, *[replace(place, opens=False)] * len(each.sentence.cuts)]
    return Passage(sentences, places, torch.vstack([each.vector for each in analyses]))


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
