import pytest

from lmgc_hf import Candidate, Document
from tests.rerankers import analysed

TREE = ("NS", "causal-cause", "We left early", "because they waited.")


def test_results_documents_and_sentences_score_alike(tiny_parser):
    result, sentence = tiny_parser({"edus": [TREE[2:]]}), analysed(TREE)
    rival = analysed(("NN", "joint-list", *TREE[2:]))
    forms = [result, Document.from_dict(result), Candidate(sentence, 0.0), sentence, rival]
    [[*same, other]] = tiny_parser.model.tree_rerankers[0].score([forms])
    assert len(set(same)) == 1 and other not in same


def test_segmentations_need_no_trees_and_may_cut_inside_a_word(tiny_parser):
    whole = tiny_parser("We waited.", parse=False)
    cut = {"text": "We waited.", "edus": [{"start": 0, "end": 5}, {"start": 5, "end": 10}], "relations": []}
    [[first, second]] = tiny_parser.model.segmentation_rerankers[0].score([[whole, cut]])
    assert first != second


def test_wrong_candidates_are_named(tiny_parser):
    one, other, two = tiny_parser(["We waited.", "They waited.", "We waited. They left early."])
    for candidates, message in (
        ([one, other], r"candidates\[0\] must be a list"),
        ([[one], [one, other]], r"candidates\[1\] must be analyses of the same text"),
        ([[one, two]], r"candidates\[0\]\[1\]: a candidate is one sentence"),
        ([["We waited."]], "expected a result of the pipeline"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            tiny_parser.model.tree_rerankers[0].score(candidates)
