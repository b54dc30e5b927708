"""A floor under each bundled model's accuracy, from raw text to whole trees.

The documents are few and easy, so the figures say only that a model is not broken. Each floor lies a few
mistakes below what the models reach, which leaves room for another CPU's rounding.
"""

import pytest
import torch

from lmgc_hf import BUNDLED_MODELS, FAST_MODEL, Document, RSTModel
from lmgc_hf.document.labels import GUM_MULTINUCLEAR, GUM_SATELLITES, coarse_labels
from lmgc_hf.models.options import Options
from lmgc_hf.scoring.scorer import Scorer
from tests.bundled.annotated import ENGLISH, OTHER_LANGUAGES

pytestmark = pytest.mark.slow
FLOORS = {"segmentation": 92, "original_span": 85, "original_full": 68, "above_sentence_full": 35}
OTHER_FLOORS = {"segmentation": 85, "original_span": 70, "original_full": 65}


def below(floors, model, golds):
    parsed = model.predict([Document(text=gold.text) for gold in golds], Options(scope="document"))
    scores = Scorer(golds, parsed, coarse_labels([*GUM_SATELLITES, *GUM_MULTINUCLEAR])).f1(floors)
    return {metric: score for metric, score in scores.items() if score < floors[metric]}


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_a_model_reaches_the_floor_in_each_of_its_languages(name):
    model = RSTModel.from_pretrained(BUNDLED_MODELS[name])
    assert below(FLOORS, model, ENGLISH) == {}
    if name == "multilingual":
        assert below(OTHER_FLOORS, model, OTHER_LANGUAGES) == {}


@pytest.mark.parametrize(
    ("head", "metric"),
    [("segmenter.head", "segmentation"), ("parser.head", "original_full"), ("linker", "above_sentence_full")],
)
def test_a_model_with_one_head_scrambled_does_not(head, metric):
    model = RSTModel.from_pretrained(FAST_MODEL)
    torch.manual_seed(0)
    for weight in model.get_submodule(head).parameters():
        weight.data = weight.data.flatten()[torch.randperm(weight.numel())].view_as(weight)
    assert metric in below(FLOORS, model, ENGLISH)
