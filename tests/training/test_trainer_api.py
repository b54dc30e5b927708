"""The Trainer, called as someone who knows ``transformers.Trainer`` would."""

import pytest
import torch

import lmgc_hf
from tests.rerankers import write_tiny_gpt2


@pytest.fixture(scope="module")
def corpus(tiny_gum):
    return lmgc_hf.load_corpus(tiny_gum, verbose=False)


@pytest.fixture
def trainer_for(tiny_backbone, tmp_path):
    def make(scheme="r", labels=("causal-cause",), scoring="labels", **options):
        if scoring == "causal":
            reranker = lmgc_hf.GPT2ForReranking.from_pretrained(write_tiny_gpt2(tmp_path / "gpt2"))
        else:
            reranker = lmgc_hf.MPNetForPLLReranking.from_pretrained(tiny_backbone)
        reranker.add_labels(scheme, labels, scoring=scoring)
        arguments = lmgc_hf.LMGCTrainingArguments(tmp_path, max_steps=2, save_strategy="no", batch_tokens=512)
        return lmgc_hf.GenerativeClassifierTrainer(reranker, arguments, **options)

    return make


def test_candidates_are_the_base_parser_s_trees_over_gold_edus(tiny_parser, corpus):
    examples = lmgc_hf.make_candidates(tiny_parser, corpus["test"], num_candidates=3)
    assert len(examples) == sum(bool(row["relations"]) for row in corpus["test"]) > 0
    for example in examples:
        edus = [example.gold.text[start:end] for start, end in example.gold.edu_spans]
        [sentence] = tiny_parser({"edus": [edus]}, top_k=3, rerank=False)["sentences"]
        expected = [tree["base_score"] for tree in sentence["alternatives"]]
        assert [each.base_score for each in example.candidates] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(TypeError, match=r"corpus\['train'\]"):
        lmgc_hf.make_candidates(tiny_parser, corpus)


@pytest.mark.parametrize("scoring", ["labels", "pll", "causal"])
def test_a_label_that_only_a_candidate_has_gets_a_token(trainer_for, tiny_parser, corpus, scoring):
    examples = lmgc_hf.make_candidates(tiny_parser, corpus["train"], num_candidates=4)
    [example, *_] = [each for each in examples if [node.label for node in each.gold.tree] == ["causal-cause"]]
    before = trainer_for(scoring=scoring).model
    trainer = trainer_for(scoring=scoring, train_dataset=[example])
    known, now = before.config.label_tokens, trainer.model.config.label_tokens
    assert known.items() < now.items() and len(set(now.values())) == len(now)
    ids = torch.tensor([*known.values()], device=before.device)
    assert torch.equal(trainer.model.embed(ids), before.embed(ids))
    assert trainer.train().global_step == 2


@pytest.mark.parametrize("scheme", ["e", "r"])
def test_predict_gives_the_scores_that_evaluate_chooses_by(trainer_for, tiny_parser, corpus, scheme):
    trainer = trainer_for(
        scheme, train_dataset=corpus["train"], eval_dataset=corpus["test"], base_model=tiny_parser
    )
    trainer.train()
    output, examples = trainer.predict(corpus["test"]), trainer.eval_dataset
    assert list(output.metrics.values()) == list(trainer.evaluate().values())[: len(output.metrics)]
    assert all(name.startswith("test_") for name in output.metrics)
    for example, scores, gold in zip(examples, output.predictions, output.label_ids, strict=True):
        [expected] = trainer.model.score([example.candidates])
        assert list(scores[: len(expected)]) == pytest.approx(expected, abs=1e-4)
        assert gold == -1 or example.candidates[gold].sentence == example.gold
    assert max(output.label_ids) >= 0


@pytest.mark.parametrize(("scheme", "scoring"), [("e", "labels"), ("r", "labels"), ("r", "pll")])
def test_a_split_without_a_base_model_teaches_gold_and_says_so(trainer_for, corpus, scheme, scoring):
    with pytest.warns(UserWarning, match="gold analyses only"):
        trainer = trainer_for(scheme, scoring=scoring, train_dataset=corpus["train"])
    assert trainer.train().global_step == 2
    with pytest.raises(ValueError, match="pass base_model="):
        trainer.evaluate(corpus["test"])
