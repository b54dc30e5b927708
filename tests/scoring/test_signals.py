import lmgc_hf
from lmgc_hf.data.signals import with_signals_of
from lmgc_hf.scoring.signals import SIGNAL_METRICS, SignalPair
from lmgc_hf.scoring.statistics import Counts
from lmgc_hf.scoring.views import comparison_text
from tests.document.examples import document
from tests.formats.test_signals import with_signals

TREE = [(0, 1, 3, "NS", "purpose"), (1, 2, 3, "NN", "list")]
GOLD = with_signals(
    document([["We left ,", "so that they do n't wake", "and moan ."]], TREE),
    [("dm", "dm", "so that"), ("semantic", "negation", "n't")],
    [("dm", "dm", "and")],
)
EDUS = [["We left,", "so that they don't wake", "and moan."]]


def test_relations_are_named_by_their_splits_whatever_the_tree_and_the_spacing():
    other_tree = [(0, 2, 3, "NN", "joint"), (0, 1, 2, "NS", "cause")]
    found = with_signals(
        document(EDUS, other_tree),
        [("dm", "dm", "and")],
        [("dm", "dm", "so"), ("semantic", "negation", "don't")],
    )
    pair = SignalPair(GOLD, found)
    assert [pair.counts(metric) for metric in SIGNAL_METRICS] == [
        Counts(1, 2, 2),
        Counts(3, 3, 3),
        Counts(3, 4, 4),
    ]
    assert pair.counts("subtypes", ("semantic",)) == Counts(1, 1, 1)
    assert [(signal.text, is_right) for signal, is_right in pair.outcomes()] == [
        ("and", True),
        ("so", False),
        ("don't", True),
    ]


def test_a_marker_on_another_relation_is_wrong():
    assert SignalPair(GOLD, with_signals(document(EDUS, TREE), [("dm", "dm", "and")], [])).counts(
        "markers"
    ) == Counts(0, 1, 2)


def test_compare_scores_signals_where_both_sides_have_them():
    forest = with_signals(document(EDUS, TREE[1:]), [("dm", "dm", "and")])
    assert SignalPair(GOLD, forest).counts("markers") == Counts(1, 1, 2)
    result = lmgc_hf.compare(GOLD, forest)
    assert result["signals"] == {"markers": 100, "subtypes": 100, "tokens": 100, "documents": 1}
    assert "Markers   100.00" in comparison_text(result)
    assert "signals" not in lmgc_hf.compare(GOLD, document(EDUS, TREE))


def test_signals_follow_their_words_into_another_spelling():
    respelled = document([["We left,", "-LRB- so  that they don’t wake", "and moan."]], TREE)
    assert [each.text for each in with_signals_of(GOLD, respelled).signals()] == ["so that", "n’t", "and"]
