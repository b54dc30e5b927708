"""A score is a calibrated probability, or None."""

import copy
import json
import shutil

import pytest
import torch
from transformers import AutoModel, pipeline

from lmgc_hf import CheckpointError

TEXT = "We left early because they waited. They waited."


def scored(parser):
    """Whether the link, and the relation inside a sentence, have a score."""
    return [relation["score"] is not None for relation in parser(TEXT, scope="document")["relations"]]


def load(folder, **options):
    return pipeline("rst-parsing", model=str(folder), **options)


@pytest.fixture
def folder(tiny_model_dir, tmp_path):
    return shutil.copytree(tiny_model_dir, tmp_path / "model", ignore=shutil.ignore_patterns("_work"))


@pytest.fixture
def other_reranker(folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    (other / "training.json").write_text(json.dumps({"corpus": "letters"}))
    return AutoModel.from_pretrained(other / "tree_reranker")


def test_without_calibration_there_is_no_score_to_choose_links_by(folder):
    parser = load(folder)
    parser.model.config.calibration = parser.model.linker.config.calibration = {}
    assert scored(parser) == [False, False]
    with pytest.raises(CheckpointError, match="links have no scores"):
        parser(TEXT, scope="document", min_score=0.3)


def test_a_swapped_reranker_ends_the_calibration_also_once_saved(folder, other_reranker, tmp_path):
    parser = load(folder)
    own = parser.model.tree_rerankers[0]
    parser.model.tree_rerankers[0] = other_reranker
    parser.save_pretrained(tmp_path / "swapped")
    assert scored(parser) == scored(load(tmp_path / "swapped")) == [True, False]
    parser.model.tree_rerankers = [own]
    assert scored(parser) == [True, True]
    other_reranker.save_pretrained(folder / "tree_reranker")
    assert scored(load(folder)) == [True, False]


def test_training_a_part_further_ends_it_too(folder, tmp_path):
    parser = load(folder)
    assert scored(parser) == [True, True]
    with torch.no_grad():
        next(parser.model.parser.parameters()).add_(1e-3)
    parser.save_pretrained(tmp_path / "trained")
    assert scored(parser) == scored(load(tmp_path / "trained")) == [False, False]


def test_copying_saving_and_rounding_keep_it(folder, tmp_path):
    rounded = load(folder, dtype="bfloat16")
    rounded.save_pretrained(tmp_path / "rounded")
    load(folder).save_pretrained(tmp_path / "saved")
    for parser in (
        copy.deepcopy(load(folder)),
        rounded,
        load(tmp_path / "rounded"),
        load(tmp_path / "saved"),
    ):
        assert scored(parser) == [True, True]
