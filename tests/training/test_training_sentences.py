"""What each part is shown: passages, other styles, neighbours and masked subwords."""

import random
from collections import Counter

import pytest
import torch
from torch import nn

from lmgc_hf.data.conditions import lowercased, tokenized
from lmgc_hf.data.corpus import mix_corpora, sentences_of
from lmgc_hf.data.reading import read_corpus
from lmgc_hf.training import base_trainer
from lmgc_hf.training.base_trainer import SentenceExamples, mask_while_training
from lmgc_hf.training.corpora import TrainingData
from lmgc_hf.training.job import digest_sentences
from lmgc_hf.training.recipe import load_recipe
from lmgc_hf.training.run import WORK_FOLDER, Run
from lmgc_hf.training.stages import rerankers
from lmgc_hf.training.stages.candidates import read_examples
from tests.corpora import invent_sentences, leaves, write_gum, write_gum_document
from tests.tiny import tiny_recipe, tiny_tokenizer


@pytest.mark.slow
def test_only_the_sections_that_ask_train_on_passages(tiny_backbone, tmp_path, monkeypatch):
    gum, (first, second) = write_gum(tmp_path / "gum"), invent_sentences(0)[:2]
    passage = " ".join(leaves(first) + leaves(second))
    tree = ("NN", "joint-list", first, second)
    write_gum_document(gum, "GUM_news_harbor", [leaves(first), leaves(second)], tree)
    shown, trainer = [], rerankers.GenerativeClassifierTrainer

    def watched_trainer(reranker, arguments, **options):
        texts = [example.gold.text for example in options["train_dataset"]]
        shown.append((reranker.config.scheme, passage in texts))
        return trainer(reranker, arguments, **options)

    def watched_examples(model, sentences, *shares):
        shown.append(("base", passage in [sentence.text for sentence in sentences]))
        return SentenceExamples(model, sentences, *shares)

    monkeypatch.setattr(rerankers, "GenerativeClassifierTrainer", watched_trainer)
    monkeypatch.setattr(base_trainer, "SentenceExamples", watched_examples)
    overrides = {
        "base.epochs": "1",
        "base.passages": "true",
        "base.masked_share": "0.1",
        "tree_reranker.passages": "true",
        "candidates.folds": "2",
    }
    Run(tiny_recipe(tiny_backbone, **overrides), gum, tmp_path / "out").train()
    base, *proposers, segmentation, trees = shown
    assert (base, segmentation, trees) == (("base", True), ("e", False), ("r", True))
    assert sorted(proposers) == [("base", False), ("base", True)]  # One of the folds holds its document out.


def test_a_restyled_sentence_stands_among_restyled_neighbours(tiny_parser, tiny_gum):
    documents = read_corpus(tiny_gum).splits["train"]
    golds = sentences_of(documents)
    batch = SentenceExamples(tiny_parser.model, golds, 1, 1).collate(range(len(golds)), random.Random(0))
    assert batch["sentences"] == sentences_of(lowercased(tokenized(each)) for each in documents) != golds
    assert all(each.text.islower() for each in batch["sentences"][0].context.sentences)


def test_candidates_from_files_have_their_neighbours_again(tiny_model_dir, tiny_gum):
    golds = sentences_of(read_corpus(tiny_gum).splits["train"])
    examples = read_examples(list(tiny_model_dir.glob(f"{WORK_FOLDER}/candidates-*")), "segmentation", golds)
    assert len(examples) == len(golds)
    assert all(each.sentence.context is one.gold.context for one in examples for each in one.candidates)


def test_an_epoch_has_each_corpus_as_often_as_its_weight(tiny_gum):
    recipe = load_recipe("smoke", {"corpora": "{a: {path: a, weight: 2.5}, b: {path: b, weight: 0.25}}"})
    data = TrainingData(recipe, mix_corpora(dict.fromkeys("ab", read_corpus(tiny_gum))), tiny_gum)
    size = len(data.train) // 2
    assert Counter(each.id[0] for each in data.weighted(data.train)) == {"a": 2.5 * size, "b": size / 4}


def test_the_digests_that_name_stages_are_those_of_earlier_releases(tiny_gum):
    corpus = read_corpus(tiny_gum)
    sentences = sentences_of(corpus.splits["train"])
    assert digest_sentences(sentences) == "56e0643583"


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
