"""What each part is shown: passages, and masked subwords."""

import pytest
import torch
from torch import nn

from lmgc_hf.training import run
from lmgc_hf.training.augmentation import mask_while_training
from lmgc_hf.training.stages import neural
from tests.corpora import invent_sentences, leaves, write_gum, write_gum_document
from tests.tiny import tiny_recipe, tiny_tokenizer


@pytest.mark.slow
def test_only_the_sections_that_ask_train_on_passages(tiny_backbone, tmp_path, monkeypatch):
    gum, (first, second) = write_gum(tmp_path / "gum"), invent_sentences(0)[:2]
    passage = " ".join(leaves(first) + leaves(second))
    tree = ("NN", "joint-list", first, second)
    write_gum_document(gum, "GUM_news_harbor", [leaves(first), leaves(second)], tree)
    shown, train_reranker, examples = [], run.train_reranker, neural.SentenceExamples

    def watched_reranker(settings, labels, descriptions, train, *rest):
        shown.append((settings.scheme, passage in [example.gold.text for example in train]))
        train_reranker(settings, labels, descriptions, train, *rest)

    def watched_examples(model, rows, *shares):
        shown.append(("base", passage in [row["text"] for row in rows]))
        return examples(model, rows, *shares)

    monkeypatch.setattr(run, "train_reranker", watched_reranker)
    monkeypatch.setattr(neural, "SentenceExamples", watched_examples)
    overrides = {
        "base.epochs": "1",
        "base.passages": "true",
        "base.masked_share": "0.1",
        "tree_reranker.passages": "true",
        "candidates.folds": "2",
    }
    run.Run(tiny_recipe(tiny_backbone, **overrides), gum, tmp_path / "out").train()
    base, *proposers, segmentation, trees = shown
    assert (base, segmentation, trees) == (("base", True), ("e", False), ("r", True))
    assert sorted(proposers) == [("base", False), ("base", True)]  # One of the folds holds its document out.


def test_a_share_of_the_subwords_is_masked_but_only_in_training():
    torch.manual_seed(0)
    tokenizer, embeddings = tiny_tokenizer(), nn.Identity()
    word = max(set(range(len(tokenizer))) - set(tokenizer.all_special_ids))
    ids = torch.tensor([[tokenizer.cls_token_id, word, word, tokenizer.pad_token_id]] * 2000)
    mask_while_training(embeddings, tokenizer, 0.25)

    seen = embeddings.train()(ids)
    assert torch.equal(seen[:, [0, 3]], ids[:, [0, 3]])
    assert set(seen[:, 1:3].unique().tolist()) == {word, tokenizer.mask_token_id}
    assert 0.22 < (seen[:, 1:3] != word).float().mean() < 0.28
    assert torch.equal(embeddings.eval()(ids), ids)
