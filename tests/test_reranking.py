import math

import pytest

from lmgc_hf.document.sentence import Candidate, Sentence
from lmgc_hf.reranking import Mixing, ensemble_scores, rerank


class Opinion:
    def __init__(self, **scores):
        self.scores, self.asked = scores, []

    def score(self, candidates, limits):
        self.asked += [[sentence.text for sentence in group] for group in candidates]
        return [[self.scores[sentence.text] for sentence in group] for group in candidates]


def candidates(**base_scores):
    return [Candidate(Sentence(text, ((0, 1),)), score) for text, score in base_scores.items()]


def order(reranker, mixing, **base_scores):
    [ranked] = rerank([reranker], [candidates(**base_scores)], mixing)
    return "".join(candidate.sentence.text for candidate in ranked)


def test_by_default_the_reranker_decides_and_the_base_model_breaks_ties():
    assert order(Opinion(a=-2, b=-1, c=-1), Mixing(), a=-0.1, b=-9, c=-20) == "bca"


def test_mixing_weighs_both_opinions():
    opinion = Opinion(a=-2, b=-1)
    assert order(opinion, Mixing(1, 0.5), a=-1, b=-2) == "ab"
    assert order(opinion, Mixing(1, 2), a=-1, b=-2) == "ba"


def test_only_candidates_within_the_margin_reach_the_reranker():
    opinion = Opinion(a=-2, b=-1)
    assert order(opinion, Mixing(margin=3), a=0, b=-2, c=-4) == "bac"
    assert order(opinion, Mixing(margin=1), a=0, b=-2, c=-4) == "abc"
    assert opinion.asked == [["a", "b"]]


def test_an_ensemble_averages_its_members_softmaxes():
    members = [[math.log(9), math.log(1)], [math.log(2), math.log(6)]]
    assert [math.exp(score) for score in ensemble_scores(members)] == pytest.approx([0.575, 0.425])
