import json
import shutil
from dataclasses import replace

import pytest

from lmgc_hf.document.sentence import Candidate
from lmgc_hf.training.examples import RerankingExample
from lmgc_hf.training.run import WORK_FOLDER, Run
from lmgc_hf.training.stages.mixing import middle_of_best, tune_mixing
from tests.rerankers import analysed
from tests.tiny import tiny_recipe


@pytest.mark.parametrize(
    ("scores", "index"),
    [([1, 6, 1, 5, 5, 5, 2], 4), ([1, 2, 3, 4], 3), ([4, 3, 2, 1], 0), ([1, 2, 9, 2, 1], 2), ([7], 0)],
)
def test_a_plateau_beats_a_lone_peak_of_about_its_height(scores, index):
    assert middle_of_best(scores) == index


def test_pll_gets_a_weight_that_can_outvote_the_base_model():
    gold = replace(analysed(("NS", "cause", "we left", "because it rained")), tree=None)
    candidates = [Candidate(replace(gold, edu_starts=(0,)), 0.0, -4.2), Candidate(gold, -1.0, -4.0)]
    mixing = tune_mixing("segmentation", None, [RerankingExample(gold, candidates)], [candidates], "pll")
    assert mixing.order(candidates)[0].sentence == gold


def test_a_prediction_margin_changes_the_model_and_retrains_nothing(
    tiny_backbone, tiny_gum, tiny_model_dir, tmp_path
):
    folder = shutil.copytree(tiny_model_dir, tmp_path / "model")
    stages = set((folder / WORK_FOLDER).iterdir())
    Run(
        tiny_recipe(tiny_backbone, **{"tree_reranker.prediction_margin": "0.25"}),
        tiny_gum,
        folder,
        overwrite=True,
    ).train()
    before, after = (json.loads((path / "config.json").read_text()) for path in (tiny_model_dir, folder))
    assert after["tree_mixing"]["margin"] == 0.25
    assert after["segmentation_mixing"] == before["segmentation_mixing"]
    assert set((folder / WORK_FOLDER).iterdir()) == stages
