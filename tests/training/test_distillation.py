import shutil

import pytest
import torch
from transformers import pipeline

from lmgc_hf.document.sentence import Sentence, segmented_sentence
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.text.words import split_words
from lmgc_hf.training.run import Run
from lmgc_hf.training.stages import distillation
from lmgc_hf.training.stages.distillation import Imitation, unlabelled_sentences
from tests.tiny import tiny_recipe

pytestmark = pytest.mark.slow

TEXT = "The pilot waited\nbecause the cook left early. Hello. If we waited, they sold the boat."
KEPT = ["The pilot waited because the cook left early.", "If we waited, they sold the boat."]
SENTENCES = [Sentence(text, split_words(text)) for text in KEPT]


@pytest.fixture
def train_student(tiny_backbone, tiny_gum, tiny_model_dir, tmp_path):
    (tmp_path / "notes.txt").write_text(TEXT)

    def train(name, **overrides):
        overrides["distillation.text_dir"] = str(tmp_path)
        overrides.setdefault("distillation.teacher", str(tiny_model_dir))
        recipe = tiny_recipe(tiny_backbone, segmentation_reranker="null", tree_reranker="null", **overrides)
        Run(recipe, tiny_gum, tmp_path / name, overwrite=True).train()
        return pipeline("rst-parsing", model=str(tmp_path / name))

    return train


def test_a_student_learns_from_its_teacher_s_parses(train_student, tiny_parser, tmp_path):
    student = train_student("student")
    [folder] = (tmp_path / "student").rglob("distillation-*")
    assert [parse.text for parse in distillation.read_parses(folder).values()] == KEPT
    assert [result["edus"] for result in student(KEPT)] == [result["edus"] for result in tiny_parser(KEPT)]


def test_a_teacher_is_known_by_its_weights_and_not_by_its_name(train_student, tiny_model_dir, tmp_path):
    def consultations(folder):
        train_student(
            "student", **{"distillation.teacher": str(folder), "base.max_steps": "1", "linker": "null"}
        )
        return len([*(tmp_path / "student").rglob("distillation-*")])

    moved = shutil.copytree(tiny_model_dir, tmp_path / "teacher")
    assert consultations(tiny_model_dir) == consultations(moved) == 1
    retrained = RSTModel.from_pretrained(tiny_model_dir)
    retrained.parser.width.weight.data += 0.1
    retrained.save_pretrained(moved)
    assert consultations(moved) == 2


def test_imitation_brings_the_word_vectors_to_the_teacher_s(train_student, tiny_parser):
    def distance(weight):
        settings = {"distillation.imitation_weight": weight, "base.epochs": "8", "base.head_dropout": "0"}
        models = train_student(weight, **settings).model, tiny_parser.model
        own, wanted = (torch.cat(model.segmenter.encode(SENTENCES)) for model in models)
        return (own - wanted).norm()

    # Both start from the teacher's heads, so only the loss can make the difference.
    assert distance("10") < distance("1e-9") / 2


def test_a_student_of_another_width_cannot_imitate(train_student):
    with pytest.raises(ValueError, match=r"base\.word_size must be the teacher's, 32"):
        train_student("student", **{"distillation.imitation_weight": "1", "base.word_size": "16"})


def test_the_imitation_loss_leaves_out_a_sentence_with_other_words():
    imitation = Imitation("", "", {"a": torch.tensor([[0.0], [2.0]]), "b": torch.tensor([[4.0]])}, weight=3)
    states = [torch.tensor([[1.0], [5.0]]), torch.ones(2, 1)]
    assert imitation.loss(["a", "b"], states).item() == pytest.approx(3 * (1 + 9) / 4)


def test_the_teacher_goes_on_where_it_stopped(tiny_parser, tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "_SENTENCES_AT_ONCE", 2)
    model, gold = tiny_parser.model, segmented_sentence("We left because it rained.", [0, 8])
    sentences = [gold, gold, gold, *SENTENCES]
    distillation.consult_teacher(model, sentences[:4], tmp_path, vectors=True)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    distillation.consult_teacher(model, sentences, tmp_path, vectors=True)

    assert written == {path: path.stat().st_mtime_ns for path in written}
    expected = [analysis.sentence for analysis in model.decode(SENTENCES)]
    assert list(distillation.read_parses(tmp_path).values()) == expected
    stored = [vectors.float() for vectors in distillation.read_vectors(tmp_path)]
    torch.testing.assert_close(stored, model.segmenter.encode(sentences), atol=0.1, rtol=0)


def test_a_folder_without_text_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"no \.txt files"):
        unlabelled_sentences(tmp_path)
