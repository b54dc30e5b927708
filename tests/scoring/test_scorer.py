import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.scoring.scorer import PARSEVAL, Pair, Scorer
from lmgc_hf.scoring.statistics import Counts
from tests.corpora import leaves
from tests.data.sentences import analysis, nested_trees
from tests.document.examples import document

RIGHT = ("SN", "condition", "If it rains,", ("NS", "causal-cause", "we stay", "because it is wet."))
LEFT = ("NS", "causal-cause", ("SN", "condition", "If it rains,", "we stay"), "because it is wet.")


def parseval_counts(gold, predicted):
    return {metric: Pair(gold, predicted).counts(metric) for metric in PARSEVAL}


def test_counts_pool_before_dividing():
    total = sum([Counts(1, 1, 2), Counts(2, 3, 4)])
    assert (total.precision, total.recall, total.f1) == (75, 50, 60)


def test_scores_when_a_side_is_empty():
    assert Counts(0, 0, 3).precision == Counts(0, 2, 0).recall == Counts(0, 2, 0).f1 == 0
    assert Counts().f1 == 100


def test_only_disrpt_counts_the_start_of_the_sentence():
    predicted = analysis(("NN", "joint", ("NN", "joint", "If it", "rains,"), "we stay because it is wet."))
    assert Pair(analysis(RIGHT), predicted).counts("segmentation") == Counts(1, 2, 2)
    assert Pair(analysis(RIGHT), predicted).counts("disrpt") == Counts(2, 3, 3)


def test_other_words_over_the_same_text_score_alike():
    gold = analysis(RIGHT)
    coarse_words = Sentence(gold.text, tuple(gold.edu_spans), (0, 1, 2), gold.tree)
    assert Scorer([gold], [coarse_words]).total("segmentation").f1 == 100
    assert Scorer([gold], [coarse_words]).f1(PARSEVAL) == {"span": 100, "nuclearity": 100, "relation": 100}


def test_rst_parseval_counts_leaves_but_not_the_root():
    assert parseval_counts(analysis(RIGHT), analysis(LEFT)) == dict.fromkeys(
        ("span", "nuclearity", "relation"), Counts(3, 4, 4)
    )


def test_original_parseval_counts_the_root_but_not_leaves():
    counts = {
        name: Pair(analysis(RIGHT), analysis(LEFT)).counts(f"original_{name}") for name in (*PARSEVAL, "full")
    }
    assert counts == {"span": Counts(1, 2, 2)} | dict.fromkeys(
        ("nuclearity", "relation", "full"), Counts(0, 2, 2)
    )


def test_a_relation_matches_whatever_its_nuclearity():
    counts = parseval_counts(analysis(("NS", "contrast", "a", "b")), analysis(("NN", "contrast", "a", "b")))
    assert (counts["nuclearity"].matched, counts["relation"].matched) == (1, 1)


def test_classes_merge_fine_labels():
    gold, predicted = analysis(("NS", "causal-cause", "a", "b")), analysis(("NS", "causal-result", "a", "b"))
    assert Scorer([gold], [predicted]).f1(PARSEVAL)["relation"] == 50
    classes = {"causal-cause": "causal", "causal-result": "causal"}
    assert Scorer([gold], [predicted], classes).f1(PARSEVAL)["relation"] == 100


def test_a_single_edu_has_no_nodes():
    whole, split = analysis("a b"), analysis(("NN", "joint", "a", "b"))
    assert parseval_counts(whole, split)["span"] == Counts(0, 2, 0)
    assert parseval_counts(split, whole)["span"] == Counts(0, 0, 2)


def test_what_cannot_be_compared_is_refused():
    gold = analysis(("NN", "joint", "We left", "and slept ."))
    with pytest.raises(ValueError, match="another text"):
        Scorer([gold], [analysis(("NN", "joint", "We left", "and slept"))])
    with pytest.raises(ValueError, match="2 gold annotations but 1 predictions"):
        Scorer([gold, gold], [gold]).f1(PARSEVAL)
    with pytest.raises(ValueError, match="no tree"):
        parseval_counts(gold, Sentence(gold.text, gold.words, gold.edu_starts))


def items_by_recursion(tree):
    """RST-Parseval's items, named by their words, which are all different."""
    if isinstance(tree, str):
        return
    nuclearity, label, *children = tree
    for role, child in zip(nuclearity, children, strict=True):
        yield " ".join(leaves(child)), role, "span" if role == "N" and nuclearity != "NN" else label
        yield from items_by_recursion(child)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 7).flatmap(lambda size: st.tuples(nested_trees(size), nested_trees(size))))
def test_parseval_equals_a_recursive_count(pair):
    counts = parseval_counts(*map(analysis, pair))
    for metric, column in (("span", 0), ("nuclearity", 1), ("relation", 2)):
        gold, predicted = ({(item[0], item[column]) for item in items_by_recursion(tree)} for tree in pair)
        assert counts[metric] == Counts(len(gold & predicted), len(predicted), len(gold))


def test_a_relation_is_right_only_with_both_halves_nuclearity_and_label():
    cause = ("NS", "causal-cause", "We left", "because it rained.")

    def outcomes(tree, classes=None):
        return [right for _, right in Pair(analysis(cause), analysis(tree), classes).outcomes()]

    assert outcomes(cause) == [True]
    assert outcomes(("SN", *cause[1:])) == outcomes((*cause[:2], "We", "left because it rained.")) == [False]
    result = ("NS", "causal-result", *cause[2:])
    assert outcomes(result) == [False]
    assert outcomes(result, {"causal-result": "causal", "causal-cause": "causal"}) == [True]


def test_documents_may_differ_in_sentences_and_edus():
    gold = document(
        [["Aa", "bb."], ["Cc", "dd."]], [(0, 2, 4, "NN", "x"), (0, 1, 2, "NS", "y"), (2, 3, 4, "NS", "y")]
    )
    found = document([["Aa", "bb. Cc", "dd."]], [(0, 1, 3, "NN", "x"), (1, 2, 3, "NS", "y")])
    expected = {
        "sentences": Counts(1, 1, 2),
        "segmentation": Counts(2, 2, 2),
        "boundaries": Counts(2, 2, 3),
        "disrpt": Counts(3, 3, 4),
        "original_full": Counts(1, 2, 3),
        "above_sentence_full": Counts(1, 2, 1),
    }
    assert {metric: Pair(gold, found).counts(metric) for metric in expected} == expected


def test_a_sentence_scores_as_the_document_that_holds_it_alone():
    gold, found = (
        document([["a", "b", "c"]], [(0, cut, 3, "NS", "x"), inner])
        for cut, inner in ((1, (1, 2, 3, "NN", "y")), (2, (0, 1, 2, "NN", "y")))
    )
    views = [each.sentence_views()[0] for each in (gold, found)]
    assert parseval_counts(*views) == parseval_counts(gold, found) != parseval_counts(gold, gold)
