import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import pipeline

from lmgc_hf import Document
from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.rerankers.links import LinkJudge
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.text.words import split_words
from lmgc_hf.training.imitation import Imitation
from lmgc_hf.training.run import Run
from lmgc_hf.training.stages import distillation
from lmgc_hf.training.stages.distillation import unlabelled_documents
from tests.tiny import tiny_recipe

pytestmark = pytest.mark.slow

TEXT = (
    "The pilot waited\nbecause the cook left early.\n\n```\nx = 1\n```\n\nIf we waited, they sold the boat."
)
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
    [taught] = distillation.read_parses(folder)
    assert taught.text == "\n\n".join(KEPT) and len(taught.roots) == 1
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


@pytest.mark.parametrize("teacher", ["large", "./large/"])
def test_a_student_does_not_take_its_teacher_s_folder_or_name(train_student, tmp_path, monkeypatch, teacher):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="would take the place of this run's teacher"):
        train_student("large", **{"distillation.teacher": teacher})
    assert not (tmp_path / "large").exists()


def test_imitation_brings_the_word_vectors_to_the_teacher_s(train_student, tiny_parser):
    def distance(weight):
        settings = {"distillation.imitation_weight": weight, "base.epochs": "8", "base.head_dropout": "0"}
        models = train_student(weight, **settings).model, tiny_parser.model
        own, wanted = (torch.cat(model.segmenter.encode(SENTENCES)) for model in models)
        return (own - wanted).norm()

    # Both start from the teacher's heads, so only the loss can make the difference.
    assert distance("10") < distance("1e-9") / 2


@pytest.mark.parametrize("sure_links", [0, 0.5])
def test_a_student_can_take_its_teacher_s_reranker(train_student, shared_reranker_dir, tmp_path, sure_links):
    settings = {"teacher": shared_reranker_dir, "reranker": f"{{tree_margin: 3, sure_links: {sure_links}}}"}
    overrides = {f"distillation.{name}": str(value) for name, value in settings.items()}
    model = train_student("student", **overrides, **{"base.max_steps": "1"}).model
    weights = (
        folder / "reranker/adapters.safetensors" for folder in (shared_reranker_dir, tmp_path / "student")
    )
    assert len({path.read_bytes() for path in weights}) == 1
    assert model.segmentation_rerankers and model.config.tree_mixing["margin"] == 3
    assert len(model.link_rerankers) == bool(sure_links)


def test_a_teacher_that_is_not_to_rerank_leaves_its_links_alone_too(
    train_student, shared_reranker_dir, monkeypatch
):
    monkeypatch.setattr(LinkJudge, "opinions", lambda *_: pytest.fail("links were reranked"))
    overrides = {"distillation.teacher": str(shared_reranker_dir), "distillation.rerank": "false"}
    assert train_student("student", **overrides, **{"base.max_steps": "1"}).model.linker


def test_a_teacher_without_a_shared_reranker_has_none_to_give(train_student):
    with pytest.raises(ValueError, match="the teacher has no reranker for both"):
        train_student("student", **{"distillation.reranker": "{}"})


def test_a_student_of_another_width_cannot_imitate(train_student):
    with pytest.raises(ValueError, match=r"base\.word_size must be the teacher's, 32"):
        train_student("student", **{"distillation.imitation_weight": "1", "base.word_size": "16"})


def test_the_imitation_loss_leaves_out_a_document_with_other_words():
    one, other = (Document(id=name, text="A\n\nB c").with_sentences().sentence_views() for name in "ab")
    vectors = {"a": torch.tensor([[4.0], [0.0], [2.0]]), "b": torch.tensor([[0.0], [4.0]])}
    states = [torch.tensor([[1.0], [5.0]]), torch.ones(1, 1)]
    loss = Imitation("", "", vectors, weight=3).loss([one[1], other[0]], states)
    assert loss.item() == pytest.approx(3 * (1 + 9) / 4)


def test_the_teacher_goes_on_where_it_stopped(tiny_parser, tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "_DOCUMENTS_AT_ONCE", 2)
    monkeypatch.setattr(distillation, "_USUAL_SENTENCES", 2)
    (tmp_path / "notes.txt").write_text("\n\n".join(KEPT * 3))
    model, documents = tiny_parser.model, unlabelled_documents(tmp_path)
    distillation.consult_teacher(model, documents[:2], tmp_path, vectors=True)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    distillation.consult_teacher(model, documents, tmp_path, vectors=True)

    assert written == {path: path.stat().st_mtime_ns for path in written}
    expected = Document.from_dict(tiny_parser("\n\n".join(KEPT), scope="document"))
    assert [each.relations() for each in distillation.read_parses(tmp_path)] == [expected.relations()] * 3
    stored = load_file(tmp_path / "000000002.safetensors")["teacher-2"].float()
    torch.testing.assert_close(stored, torch.cat(model.segmenter.encode(SENTENCES)).cpu(), atol=0.1, rtol=0)


def test_a_folder_without_text_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"no \.txt files"):
        unlabelled_documents(tmp_path)
