import pytest
import torch
from transformers import GPT2LMHeadModel

from lmgc_hf.models.roles import load_part
from lmgc_hf.paper.models.gpt2 import GPT2ForReranking
from tests.rerankers import analysed, write_tiny_gpt2

CAUSE = analysed(("NS", "cause", "We left", "because it rained."))
JOINT = analysed(("NN", "joint", "We left", "and they waited."))


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return write_tiny_gpt2(tmp_path_factory.mktemp("gpt2"))


def test_a_score_is_the_stock_models_mean_log_probability(backbone):
    reranker, stock = GPT2ForReranking.from_pretrained(backbone), GPT2LMHeadModel.from_pretrained(backbone)
    reranker.add_labels("e")
    rows = [torch.tensor(reranker.sequences([sentence])) for sentence in (CAUSE, JOINT)]
    written = "<|endoftext|> We left===== because it rained.=====<|endoftext|>"
    assert reranker.tokenizer.decode(rows[0][0]) == written
    expected = [[pytest.approx(-stock(row, labels=row).loss.item(), abs=1e-5)] for row in rows]
    assert reranker.score([[CAUSE], [JOINT]]) == expected


def test_relation_labels_get_new_rows_that_are_saved(backbone, tmp_path):
    reranker = GPT2ForReranking.from_pretrained(backbone)
    before = reranker.get_input_embeddings().weight.clone()
    reranker.add_labels("r", ["cause", "joint"])
    assert sorted(reranker.config.label_tokens.values()) == list(range(len(before), len(before) + 6))
    assert torch.equal(reranker.get_input_embeddings().weight[: len(before)], before)
    reranker.save_pretrained(tmp_path)
    assert load_part(tmp_path).score([[CAUSE]]) == reranker.score([[CAUSE]])
