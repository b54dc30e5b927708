from itertools import product

import pytest

from lmgc_hf.evaluation.tasks import oracle_segmentation, oracle_tree, random_pick
from lmgc_hf.scoring.statistics import Counts, calibration, paired_bootstrap
from tests.data.sentences import analysis


def test_bootstrap_agrees_with_listing_every_resample():
    system = [Counts(2, 2, 2), Counts(2, 2, 2), Counts(1, 3, 2), Counts(0, 0, 0), Counts(3, 4, 4)]
    baseline = [Counts(1, 2, 2), Counts(1, 2, 2), Counts(2, 2, 2), Counts(0, 1, 0), Counts(3, 3, 4)]
    no_gain = [
        sum(system[i] for i in draw).f1 <= sum(baseline[i] for i in draw).f1
        for draw in product(range(5), repeat=5)
    ]
    exact = sum(no_gain) / len(no_gain)
    assert 0.1 < exact < 0.9
    assert paired_bootstrap(system, baseline, samples=40_000) == pytest.approx(exact, abs=0.01)


def test_bootstrap_at_its_extremes():
    good, bad = [Counts(1, 1, 1)] * 9, [Counts(0, 1, 1)] * 9
    assert paired_bootstrap(good, bad, samples=99) == 0.01
    assert paired_bootstrap(good, good) == paired_bootstrap(bad, good) == 1
    with pytest.raises(ValueError, match="same sentences"):
        paired_bootstrap(good, bad[1:])


def test_calibration_weights_bins_by_size():
    result = calibration([(1.0, True), (0.9, True), (0.95, False), (0.25, False)])
    assert result["expected_calibration_error"] == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.25)
    assert [each["relations"] for each in result["bins"]] == [1, 3]


def test_segmentation_oracle_takes_gold_or_else_the_first():
    gold = analysis(("NN", "x", "a", ("NN", "x", "b", "c")))
    far, close = analysis("a b c"), analysis(("NN", "x", "a", "b c"))
    assert oracle_segmentation(gold, [far, close, gold]) is gold
    assert oracle_segmentation(gold, [far, close]) is far


def test_tree_oracle_takes_the_most_hits_and_the_later_on_a_tie():
    gold, worst = analysis(("NS", "cause", "a", "b")), analysis(("SN", "joint", "a", "b"))
    tied = [analysis(("NS", label, "a", "b")) for label in ("result", "purpose")]
    assert oracle_tree(gold, [worst, gold, *tied]) is gold
    assert oracle_tree(gold, [*tied, worst]) is tied[1]
    assert oracle_tree(gold, [*tied, worst], {"result": "cause"}) is tied[0]
    assert oracle_tree(analysis("a b"), [analysis("a b"), gold]).tree == ()


def test_random_pick_is_uniform_and_repeatable():
    candidates = [analysis(("NN", label, "a", "b")) for label in "xyz"]
    picks = [random_pick(candidates, seed) for seed in range(600)]
    assert all(160 < picks.count(candidate) < 240 for candidate in candidates)
    assert picks[:20] == [random_pick(candidates, seed) for seed in range(20)]
