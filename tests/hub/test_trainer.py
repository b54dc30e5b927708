"""A trainer publishes its model, and nothing else of its output folder."""

import pytest
import torch

from lmgc_hf import (
    GenerativeClassifierTrainer,
    LMGCTrainingArguments,
    MPNetForPLLReranking,
    RerankingExample,
    RSTModel,
    load_corpus,
)
from lmgc_hf.data.corpus import sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.training.base_trainer import BaseModelTrainer
from lmgc_hf.training.lora import TrainableRows, add_lora
from tests.hub.users import claimed_scores, fingerprint, reranker_score


@pytest.fixture
def corpus(tiny_gum):
    return sentences_of(read_corpus(tiny_gum).splits["train"])


def arguments(tmp_path, **more):
    settings = {"max_steps": 4, "batch_tokens": 128, "learning_rate": 1e-2, "use_cpu": True, "report_to": []}
    return LMGCTrainingArguments(str(tmp_path / "tuned"), remove_unused_columns=False, **settings | more)


def test_a_reranker_with_adapters_is_published_merged(model, corpus, hub, tmp_path):
    golds = [sentence for sentence in corpus if sentence.tree]
    examples = list(
        map(RerankingExample, golds, model.parser.propose(golds, 3, states=model.segmenter.encode(golds)))
    )
    reranker = model.tree_rerankers[0]
    before = reranker_score(reranker)
    add_lora(reranker.mpnet, 2, torch.float32)
    rows = TrainableRows(reranker.get_input_embeddings(), list(reranker.config.label_tokens.values()))
    reranker.mpnet.embeddings.word_embeddings = rows
    trainer = GenerativeClassifierTrainer(reranker, arguments(tmp_path), train_dataset=examples)
    trainer.train()
    (tmp_path / "tuned/predictions.txt").write_text(golds[0].text)
    weights = {name: tensor.clone() for name, tensor in reranker.state_dict().items()}

    trainer.push_to_hub(private=True, revision="v1", tags=["legal"])
    assert hub.repos["ada/tuned"].private
    assert {name for name in hub.repos["ada/tuned"].files("v1") if not name.endswith(".json")} == {
        *(".gitattributes", "LICENSE", "README.md", "load_lmgc.py", "model.safetensors"),
        *(".lmgc/LICENSE", ".lmgc/README.md"),
    }
    published = MPNetForPLLReranking.from_pretrained(hub.download("ada/tuned", tmp_path / "x", "v1"))
    groups = [[candidate.sentence for candidate in example.candidates] for example in examples[:5]]
    torch.testing.assert_close(published.score(groups), reranker.eval().score(groups), atol=1e-4, rtol=0)
    assert reranker_score(published) != pytest.approx(before, abs=1e-3)
    torch.testing.assert_close(dict(reranker.state_dict()), weights, atol=0, rtol=0)
    card = hub.card("ada/tuned", "v1")
    assert "- legal\n" in card and "steps: 4\n" in card and "Since that run, it changed" in card


def test_pushes_during_training_are_whole_models_and_change_no_weight(run_dir, corpus, hub, tmp_path):
    alone, pushed = RSTModel.from_pretrained(run_dir), RSTModel.from_pretrained(run_dir)
    BaseModelTrainer(alone, arguments(tmp_path), train_dataset=corpus).train()
    settings = arguments(tmp_path, push_to_hub=True, hub_model_id="ada/parser", save_steps=2)
    trainer = BaseModelTrainer(pushed, settings, train_dataset=corpus)
    trainer.train()
    trainer.save_model()

    _, *commits = hub.repos["ada/parser"].commits.values()
    assert len(commits) == 3 and commits[0].keys() == commits[-1].keys()
    assert not [name for name in commits[0] if name.endswith((".bin", ".pt", ".pth")) or "checkpoint" in name]
    published = RSTModel.from_pretrained(hub.download("ada/parser", tmp_path / "x"))
    assert fingerprint(published) == fingerprint(alone) != fingerprint(RSTModel.from_pretrained(run_dir))
    assert claimed_scores(hub.card("ada/parser")) == {}
    assert "last trained by a `Trainer`" in hub.card("ada/parser")
    trainer.create_model_card()
    assert (tmp_path / "tuned/README.md").read_text("utf-8") == hub.card("ada/parser")


def test_a_card_names_the_corpus_of_a_split(model, tiny_gum, hub, tmp_path):
    split = load_corpus(tiny_gum, split="train", verbose=False)
    trainer = GenerativeClassifierTrainer(
        model.tree_rerankers[0], arguments(tmp_path), train_dataset=split, base_model=model
    )
    trainer.train()
    trainer.push_to_hub()
    assert "last trained by a `Trainer`, on GUM" in hub.card("ada/tuned")


def test_a_failed_push_does_not_end_training(model, corpus, hub, tmp_path):
    trainer = BaseModelTrainer(
        model, arguments(tmp_path, push_to_hub=True, save_steps=3), train_dataset=corpus
    )
    hub.failures["commit"] = 500
    with pytest.warns(UserWarning, match="Training goes on"):
        assert trainer.train().global_step == 4


def test_checkpoints_are_never_pushed(model, hub, tmp_path):
    with pytest.raises(ValueError, match="checkpoints hold pickles"):
        BaseModelTrainer(model, arguments(tmp_path, push_to_hub=True, hub_strategy="all_checkpoints"))
    assert hub.repos == {}
