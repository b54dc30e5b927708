from dataclasses import replace
from itertools import combinations

import pytest
import torch

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.roles import load_part
from lmgc_hf.paper.bilstm_training import new_bilstm_segmenter
from lmgc_hf.paper.models.bilstm_segmenter import RestrictedAttention
from lmgc_hf.text.words import split_words
from lmgc_hf.training.settings import BiLSTMSettings


def sentence(text):
    return Sentence(text, split_words(text))


@pytest.fixture(scope="module")
def segmenter(tiny_backbone):
    torch.manual_seed(0)
    return new_bilstm_segmenter(BiLSTMSettings(str(tiny_backbone), lstm_size=8, window=2))


@torch.no_grad()
def test_attention_is_the_published_one_within_its_window():
    attention, states, own = RestrictedAttention(6, window=2), torch.randn(2, 7, 6), torch.randn(6)
    mask = torch.arange(7) < torch.tensor([[7], [4]])
    weights = torch.cat([own, attention.neighbour.weight[0], attention.product.weight[0]])
    for row, found, length in zip(states, attention(states, mask), (7, 4), strict=True):
        for i in range(length):
            near = [row[j] for j in range(length) if abs(i - j) <= 2]
            scores = torch.stack([weights @ torch.cat([row[i], word, row[i] * word]) + 0.3 for word in near])
            torch.testing.assert_close(found[i], scores.softmax(0) @ torch.stack(near))


@torch.no_grad()
def test_candidates_are_the_most_probable_of_all_segmentations(segmenter):
    words = sentence("we left because it snowed")
    every = [(0, *starts) for size in range(5) for starts in combinations(range(1, 5), size)]
    scores = {starts: -segmenter([replace(words, edu_starts=starts)])["loss"].item() for starts in every}
    assert torch.tensor([*scores.values()]).exp().sum() == pytest.approx(1, abs=1e-4)
    [found, _] = segmenter.propose([words, sentence("they said that the pilot sold the boat")], 5)
    best = sorted(scores.values(), reverse=True)[:5]
    assert [each.base_score for each in found] == pytest.approx(best, abs=1e-4)
    assert [scores[each.sentence.edu_starts] for each in found] == pytest.approx(best, abs=1e-4)


@torch.no_grad()
def test_a_word_is_the_mean_of_its_subwords_states(segmenter):
    states = segmenter.backbone(**segmenter.tokenizer("we ran home", return_tensors="pt")).last_hidden_state[
        0
    ]
    expected = torch.stack([states[1], states[2:5].mean(0), states[5]])
    torch.testing.assert_close(segmenter.encode([sentence("we ran home")])[0], expected)


def test_a_sentence_beyond_the_backbones_length_is_read_whole(segmenter):
    assert len(segmenter.encode([sentence("we left early " * 250)])[0]) == 750


def test_saving_keeps_the_candidates(segmenter, tmp_path):
    segmenter.save_pretrained(tmp_path)
    sentences = [sentence("we left because it rained"), sentence("yes")]
    assert load_part(tmp_path).propose(sentences, 3) == segmenter.propose(sentences, 3)
