import pytest

from lmgc_hf.training.reranker_stage import middle_of_best


@pytest.mark.parametrize(
    ("scores", "index"),
    [([1, 6, 1, 5, 5, 5, 2], 4), ([1, 2, 3, 4], 3), ([4, 3, 2, 1], 0), ([1, 2, 9, 2, 1], 2), ([7], 0)],
)
def test_a_plateau_beats_a_lone_peak_of_about_its_height(scores, index):
    assert middle_of_best(scores) == index
