"""Training in context: the windows of an epoch, their targets, and whole runs."""

import copy
import json
import random
from collections import Counter

import pytest
import torch
from safetensors.torch import load_file
from transformers import RobertaConfig, RobertaModel, pipeline

from lmgc_hf import Document
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.document.trees import in_tree_order
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.runtime.devices import chosen_device
from lmgc_hf.runtime.encoders import StockEncoder
from lmgc_hf.training.base_trainer import BaseModelTrainer, standardized
from lmgc_hf.training.environment import has_native_bf16
from lmgc_hf.training.link_objective import Targets
from lmgc_hf.training.lora import add_lora
from lmgc_hf.training.packed import PackedEncoder, packed_matrices
from lmgc_hf.training.run import Run
from lmgc_hf.training.settings import BaseSettings
from lmgc_hf.training.windows import JointLoss, WindowExamples
from tests.corpora import invent_document, to_dis, write
from tests.tiny import tiny_recipe
from tests.training.test_fine_tuning import NAMES, fine_tune
from tests.training.test_passages import random_tree
from tests.training.test_resuming_and_ranks import interrupt

IN_CONTEXT = {
    "base.window_words": "24",
    "base.lead_words": "4",
    "base.passages": "true",
    "base.lora_rank": "4",
    "base.batch_tokens": "64",
    "segmentation_reranker": "null",
    "tree_reranker": "null",
}


@pytest.fixture(scope="module")
def trained(tiny_backbone, tiny_gum, tmp_path_factory):
    folder = tmp_path_factory.mktemp("context")
    Run(tiny_recipe(tiny_backbone, **IN_CONTEXT), tiny_gum, folder).train()
    return folder


@pytest.fixture(scope="module")
def golds(tiny_gum):
    return sentences_of(read_corpus(tiny_gum).splits["train"])


def epoch_of(model, golds, epoch, **settings):
    examples = WindowExamples(model, golds, BaseSettings("", **settings), lambda: epoch)
    return examples.collate(range(len(examples.lengths)), random.Random(epoch))["excerpts"]


@pytest.mark.parametrize("seed", range(20))
def test_the_links_within_a_run_split_it_at_its_widest_boundaries(seed):
    rng = random.Random(seed)
    tree = in_tree_order(random_tree(rng, 0, 12))
    widths = {link.split: link.end - link.start for link in tree}

    def expected(start, end):
        if end - start < 2:
            return []
        split = max(range(start + 1, end), key=widths.get)
        return [[start, split, end], *expected(start, split), *expected(split, end)]

    first = rng.randrange(10)
    last = rng.randint(first + 2, 12)
    found = Targets.of(tree, [["NN", "joint"]]).within(first, last)
    assert (found.edges.T + first).tolist() == expected(first, last)
    assert found.widths.tolist() == [widths[split] for _, split, _ in expected(first, last)]


def test_each_epoch_shows_every_sentence_once_in_other_windows(trained, golds):
    model, given = RSTModel.from_pretrained(trained), golds[:3] + golds[4:]
    epochs = [epoch_of(model, given, epoch, unbroken_share=0) for epoch in range(3)]
    for excerpts in epochs:
        assert Counter(each.id for own in excerpts for each in own.sentences) == Counter(s.id for s in given)
    assert len({frozenset(each.sentences[0].id for each in excerpts) for excerpts in epochs}) == 3


def test_the_copies_of_a_document_in_one_epoch_get_other_windows(trained, golds):
    model = RSTModel.from_pretrained(trained)
    once, twice = (epoch_of(model, golds * copies, 0, unbroken_share=0) for copies in (1, 2))
    assert {each.sentences[0].id for each in once} < {each.sentences[0].id for each in twice}


def test_a_passage_points_at_its_own_words_in_every_style(trained, golds):
    def words(sentence):
        return [sentence.text[start:end] for start, end in sentence.words]

    shares = dict.fromkeys(("tokenized_share", "lowercase_share", "unbroken_share"), 0.5)
    model = RSTModel.from_pretrained(trained)
    model.parser.config.relations.append(["NN", "joint-other"])  # The corpus has it only between sentences.
    excerpts = epoch_of(model, golds * 5, 0, passages=True, **shares)
    found = [(excerpt, *passage) for excerpt in excerpts for passage in excerpt.passages]
    assert found
    for excerpt, first_word, passage in found:
        shown = [word for sentence in excerpt.sentences for word in words(sentence)]
        assert shown[first_word - excerpt.first_word :][: len(passage.words)] == words(passage)


def test_a_missed_start_is_where_the_corpus_has_a_sentence(trained, golds, monkeypatch):
    monkeypatch.setattr("lmgc_hf.training.windows._MISSED_STOPS", 3)
    excerpts = epoch_of(RSTModel.from_pretrained(trained), golds * 3, 0, unbroken_share=1)
    later_edus = [each.text[a:b] for own in excerpts for each in own.sentences for a, b in each.edu_spans[1:]]
    starts = [start for own in excerpts for start in own.true_starts]
    assert any(starts) and starts == [edu[0].isupper() for edu in later_edus]


def test_the_links_alone_train_the_encoder(trained, golds):
    model = RSTModel.from_pretrained(trained)
    excerpts = epoch_of(model, golds, 0)

    def gradient(link_weight):
        loss = JointLoss(model, link_weight).eval()(excerpts)["loss"]
        return torch.autograd.grad(loss, model.segmenter.encoder.backbone.embeddings.LayerNorm.weight)[0]

    assert torch.equal(gradient(0), gradient(0)) and not torch.allclose(gradient(0), gradient(1))


def test_a_batch_loses_as_much_as_its_windows_one_by_one(trained, golds):
    model = RSTModel.from_pretrained(trained, device=chosen_device(None))
    excerpts, loss = epoch_of(model, golds, 0, passages=True), JointLoss(model, 1).to(model.device).eval()
    assert sum(len(each.links) for each in excerpts) > 2
    alone = sum(loss([each])["loss"] for each in excerpts)
    torch.testing.assert_close(loss(excerpts)["loss"], alone, atol=0, rtol=1e-3)


def test_standardizing_changes_no_vector_of_a_trained_model(trained, golds):
    segmenter = RSTModel.from_pretrained(trained).segmenter
    before = segmenter.encode(golds)
    with standardized(segmenter, golds, is_new=False):
        torch.testing.assert_close(segmenter.encode(golds), before, atol=1e-4, rtol=0)
    torch.testing.assert_close(segmenter.encode(golds), before, atol=1e-4, rtol=0)


@pytest.mark.skipif(not has_native_bf16(), reason="oneDNN packs bf16 only on processors that have it")
@pytest.mark.parametrize("in_int8", [False, True])
def test_the_packed_encoder_has_the_states_and_gradients_of_the_stock_one(in_int8):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 128}
    exact = RobertaModel(RobertaConfig(vocab_size=50, initializer_range=0.1, **sizes), False).eval()
    packed, rows = copy.deepcopy(exact), [[0, 5, 9, 2], [0, *range(3, 40), 2]]
    for backbone, dtype in ((exact, torch.float32), (packed, torch.bfloat16)):
        torch.manual_seed(1)
        add_lora(backbone, 4, dtype, frozen_layers=1)
        for weight in filter(lambda each: each.requires_grad, backbone.parameters()):
            weight.data.normal_(std=0.1)
    direction = torch.randn(43, 64)

    def outcome(encoder):
        states = encoder(rows)
        weights = {name: each for name, each in encoder.backbone.named_parameters() if each.requires_grad}
        assert not any(".layer.0." in name for name in weights)
        return [states, *torch.autograd.grad((states * direction).sum(), list(weights.values()))]

    expected = outcome(StockEncoder(exact))
    with packed_matrices(packed, in_int8), torch.autocast("cpu", torch.bfloat16):
        found = outcome(PackedEncoder(packed))
    errors = [(one - other).norm() / other.norm() for one, other in zip(found, expected, strict=True)]
    assert max(errors) < (0.12 if in_int8 else 0.06)


def test_a_run_in_context_learns_the_corpus_and_is_format_3(trained, tiny_gum):
    [gold] = read_corpus(tiny_gum).splits["validation"]
    parser = pipeline("rst-parsing", model=str(trained))
    assert [edu["text"] for edu in parser(gold.text, scope="document")["edus"]] == [e.text for e in gold.edus]
    assert [each["label"] for each in parser("We left early because they waited.")["relations"]] == [
        "causal-cause"
    ]
    assert json.loads((trained / "segmenter" / "config.json").read_text())["format_version"] == 3


@pytest.mark.slow
def test_in_text_without_breaks_the_sentence_head_ends_a_heading(trained, monkeypatch):
    model = RSTModel.from_pretrained(trained)
    text = "We waited. " * 300 + "The cook left early because they waited."

    def last_sentence(logit):
        monkeypatch.setattr(model.segmenter.sentence_head, "forward", lambda rows: 0 * rows[:, :1] + logit)
        found = model.find_sentences(Document(text=text.replace("cook", "Cook")))
        return text[slice(*found.sentences[-1])]

    assert last_sentence(-1) == "The cook left early because they waited."
    assert last_sentence(1) == "because they waited."


@pytest.mark.slow
def test_a_run_in_context_resumes_bit_for_bit(tiny_backbone, tiny_gum, tmp_path, monkeypatch):
    def weights(name):
        settings = {**IN_CONTEXT, "base.epochs": "2", "save_steps": "3", "linker.epochs": "1"}
        Run(tiny_recipe(tiny_backbone, **settings), tiny_gum, tmp_path / name).train()
        return [load_file(path) for path in sorted((tmp_path / name).glob("*/*.safetensors"))]

    unbroken = weights("unbroken")
    interrupt(monkeypatch, BaseModelTrainer, "training_step", 11)
    with pytest.raises(KeyboardInterrupt):
        weights("broken")
    torch.testing.assert_close(weights("broken"), unbroken, atol=0, rtol=0)


@pytest.mark.slow
def test_fine_tuning_leaves_adapters_that_hold_what_was_trained(trained, tmp_path, monkeypatch):
    for number in range(6):
        tree = invent_document(f"letter {number}")[1]
        write(tmp_path / "own" / f"{number}.dis", to_dis(tree, rename=lambda label: NAMES.get(label, label)))
    sentences, seen = sentences_of(read_corpus(tmp_path / "own").splits["test"]), []
    train = BaseModelTrainer.train_or_resume

    def watched(trainer, *arguments):
        train(trainer, *arguments)
        assert trainer.model.link_losses
        seen.extend(each.detach() for each in trainer.model.eval().model.segmenter.encode(sentences))

    monkeypatch.setattr(BaseModelTrainer, "train_or_resume", watched)
    fine_tune(trained, tmp_path / "own", tmp_path / "out", "fine_tuning.learning_rate=1e-2")
    assert {path.name for path in (tmp_path / "out" / "segmenter").glob("*.safetensors")} == {
        "adapters.safetensors"
    }
    tuned = RSTModel.from_pretrained(tmp_path / "out")
    torch.testing.assert_close(tuned.segmenter.encode(sentences), seen, atol=0.03, rtol=0)
    assert "next_point" in tuned.linker.labels
