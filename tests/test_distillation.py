import json

import pytest
from transformers import pipeline

from lmgc_hf.training.distillation import unlabelled_sentences
from lmgc_hf.training.run import Run
from tests.tiny import tiny_recipe

TEXT = "The pilot waited\nbecause the cook left early. Hello. If we waited, they sold the boat."


def test_a_student_learns_from_its_teacher_s_parses(
    tiny_backbone, tiny_gum, tiny_model_dir, tiny_parser, tmp_path
):
    (tmp_path / "notes.txt").write_text(TEXT)
    overrides = {"distillation.text_dir": str(tmp_path), "distillation.teacher": str(tiny_model_dir)}
    recipe = tiny_recipe(tiny_backbone, segmentation_reranker="null", tree_reranker="null", **overrides)
    Run(recipe, tiny_gum, tmp_path / "student").train()

    [parses] = (tmp_path / "student").rglob("parses.jsonl")
    texts = [json.loads(line)["text"] for line in parses.read_text().splitlines()]
    assert texts == ["The pilot waited because the cook left early.", "If we waited, they sold the boat."]
    student = pipeline("rst-parsing", model=str(tmp_path / "student"))
    assert [result["edus"] for result in student(texts)] == [result["edus"] for result in tiny_parser(texts)]


def test_a_folder_without_text_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"no \.txt files"):
        unlabelled_sentences(tmp_path)
