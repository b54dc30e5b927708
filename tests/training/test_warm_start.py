"""The ``enhance_e`` and ``enhance_r`` recipes, shrunk: warm start, snapshots and short validation rows."""

import json
from dataclasses import replace

import pytest
import torch

import lmgc_hf.paper.training  # noqa: F401
from lmgc_hf.models.roles import load_part
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.training.recipe import load_recipe
from lmgc_hf.training.run import WORK_FOLDER, Run

pytestmark = pytest.mark.slow


def shrunk(backbone, recipe="enhance_e", **settings):
    section = "segmentation_reranker" if recipe == "enhance_e" else "tree_reranker"
    reranker = {"backbone": backbone, "layers": 1, "lora_rank": 2, "warm_start_steps": 3, "max_steps": 4}
    overrides = {f"{section}.{name}": value for name, value in (reranker | settings).items()}
    overrides |= {f"bilstm_segmenter.{name}": 1 for name in ("layers", "epochs")}
    overrides |= {"bilstm_segmenter.backbone": backbone, "candidates.max_validation_words": 8}
    overrides["svm_parser.spacy_model"] = "null"
    return load_recipe(recipe, {name: str(value) for name, value in overrides.items()})


def layers_of(folder):
    return torch.cat(
        [each.flatten() for each in load_part(folder, dtype="float32").mpnet.encoder.parameters()]
    )


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("enhance_e")


def rerankers(output):
    return set((output / WORK_FOLDER).glob("*_reranker-*/reranker"))


@pytest.mark.parametrize("weights", [{}, {"lora_rank": "null", "freeze_embeddings": "true"}])
def test_eq_3_starts_from_the_label_only_layers_and_leaves_snapshots(
    tiny_backbone, tiny_gum, output, weights
):
    before = rerankers(output)
    Run(
        shrunk(tiny_backbone, warm_start_steps=40, snapshots=3, **weights), tiny_gum, output, overwrite=True
    ).train()
    made = {load_part(folder).config.scoring: folder for folder in rerankers(output) - before}
    snapshots = sorted((made["pll"].parent / "snapshots").iterdir(), key=lambda path: int(path.name))
    assert len(snapshots) == 3
    first, second, last = map(layers_of, snapshots)
    # The first step of a warm-up has a learning rate of 0.
    assert torch.equal(first, layers_of(made["labels"])) and not torch.equal(first, second)
    assert torch.equal(last, layers_of(output / "segmentation_reranker"))


def test_only_validation_keeps_to_short_sentences_and_eq_3s_settings_repeat_no_warm_start(
    tiny_backbone, tiny_gum, output
):
    Run(shrunk(tiny_backbone), tiny_gum, output, overwrite=True).train()
    before, run = (
        rerankers(output),
        Run(shrunk(tiny_backbone, negative_weight=2, max_steps=2), tiny_gum, output, overwrite=True),
    )
    run.train()
    assert len(rerankers(output) - before) == 1
    short = [each for each in run.job.data.validation if len(each.text.split()) <= 8]
    report = json.loads((output / "training.json").read_text())
    assert 0 < report["validation"]["sentences"]["segmentation"] == len(short) < len(run.job.data.validation)
    written = [
        len(path.read_text().splitlines()) for path in output.glob("*/candidates-*/segmentations.jsonl")
    ]
    assert sorted(written) == [len(short), len(run.job.data.train)]


def test_enhance_r_gives_a_tree_reranker_that_decides_alone_by_exact_pll(tiny_backbone, tiny_gum, tmp_path):
    Run(shrunk(tiny_backbone, "enhance_r"), tiny_gum, tmp_path).train()
    model = RSTModel.from_pretrained(tmp_path)
    assert [(each.config.scheme, each.config.scoring) for each in model.tree_rerankers] == [("r", "pll")]
    assert model.config.tree_mixing["base_weight"] == 0 and not model.segmentation_rerankers


def test_a_label_only_reranker_is_refused_a_warm_start(tiny_backbone):
    with pytest.raises(ValueError, match="warm_start_steps can only be used when scoring is pll"):
        shrunk(tiny_backbone, scoring="labels")


def test_a_reranker_that_keeps_its_last_weights_outlives_other_validation_sentences(
    tiny_backbone, tiny_gum, tmp_path
):
    made = []
    for keep_best in ("false", "true"):
        for sentences in (3, 4):
            recipe = shrunk(tiny_backbone, scoring="labels", warm_start_steps=0, keep_best=keep_best)
            folds = replace(recipe.candidates, folds=2)
            recipe = replace(recipe, candidates=folds, max_validation_sentences=sentences)
            Run(recipe, tiny_gum, tmp_path, overwrite=True).train()
            made.append(len(rerankers(tmp_path)))
    assert made == [1, 1, 2, 3]


def test_validating_does_not_change_the_last_weights(tiny_backbone, tiny_gum, tmp_path):
    for keep_best in ("false", "true"):
        recipe = shrunk(tiny_backbone, keep_best=keep_best, max_steps="null", epochs=2, snapshots=1)
        Run(recipe, tiny_gum, tmp_path, overwrite=True).train()
    unvalidated, validated = map(layers_of, tmp_path.glob(f"{WORK_FOLDER}/*/snapshots/*"))
    assert torch.equal(unvalidated, validated)
