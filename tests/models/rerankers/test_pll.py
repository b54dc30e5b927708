"""Exact PLL and the label embeddings, against stock ``MPNetForMaskedLM`` with one mask at a time."""

from dataclasses import replace

import pytest
import torch
from transformers import MPNetForMaskedLM

from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.models.rerankers.pll import mean_plls
from lmgc_hf.runtime.batching import BatchLimits
from lmgc_hf.runtime.tokens import pad_rows
from tests.rerankers import analysed, write_headless_mpnet
from tests.tiny import write_tiny_mpnet

CAUSE = analysed(("NS", "cause", "we left early", "because it rained."))
JOINT = analysed(("NN", "joint", "we left early", "because it rained."))
DESCRIPTIONS = {"[edu]": "the door closed", "cause": "because it rained", "joint": "and", "span": "it"}


def load(folder, scheme=None, **settings):
    reranker = MPNetForPLLReranking.from_pretrained(folder).double()
    if scheme:
        reranker.add_labels(scheme, ["cause", "joint"], descriptions=DESCRIPTIONS, **settings)
    return reranker, MPNetForMaskedLM.from_pretrained(folder).double()


@torch.no_grad()
def stock_pll(stock, row, suffix=(), vectors=None):
    """``vectors`` replaces the input embedding of some ids."""
    total = 0.0
    for position, token in enumerate(row):
        ids = [*row[:position], stock.config.vocab_size - 1, *row[position + 1 :], *suffix]
        table = stock.get_input_embeddings().weight
        inputs = torch.stack([(vectors or {}).get(index, table[index]) for index in ids])
        total += stock(inputs_embeds=inputs[None]).logits[0, position].log_softmax(-1)[token].item()
    return total / len(row)


def random_rows(*lengths):
    generator = torch.Generator().manual_seed(0)
    return [(0, *torch.randint(4, 250, (n - 2,), generator=generator).tolist(), 2) for n in lengths]


@pytest.mark.parametrize("layers", [1, 3])
def test_pll_equals_the_stock_model_with_one_mask_at_a_time(tmp_path, layers):
    reranker, stock = load(write_tiny_mpnet(tmp_path, layers))
    rows = random_rows(2, 9, 9, 50, 9)
    rows.append(rows[1])
    scores = reranker.pll(*pad_rows(rows, 1))
    assert scores.tolist() == pytest.approx([stock_pll(stock, row) for row in rows], abs=1e-9)


@pytest.mark.parametrize("limits", [BatchLimits(1), BatchLimits(40), BatchLimits(4096, rows=2)])
def test_the_budget_changes_no_score(tiny_backbone, limits):
    reranker, _ = load(tiny_backbone)
    rows = random_rows(5, 12, 12)
    with torch.no_grad():
        whole = mean_plls(reranker, rows, BatchLimits(4096))
        assert mean_plls(reranker, rows, limits) == pytest.approx(whole, abs=1e-9)


def test_the_longest_row_stays_within_the_budget(tiny_backbone):
    reranker = MPNetForPLLReranking.from_pretrained(tiny_backbone)
    tokens, predicted = [], []
    first = reranker.mpnet.encoder.layer[0].intermediate
    first.register_forward_hook(lambda _, __, states: tokens.append(states.shape[0] * states.shape[1]))
    reranker.lm_head.register_forward_hook(lambda _, __, logits: predicted.append(logits[..., 0].numel()))
    assert reranker.pll(torch.tensor(random_rows(512))).isfinite().all()
    assert (max(tokens), sum(tokens), sum(predicted)) == (1024, 512 * 512, 512)
    with pytest.raises(ValueError, match="row 0 has 513 tokens"):
        reranker.pll(torch.tensor(random_rows(513)))


def test_candidates_written_alike_are_scored_once(tiny_backbone):
    reranker, _ = load(tiny_backbone, "s")
    predicted = []
    reranker.lm_head.register_forward_hook(lambda _, __, logits: predicted.append(len(logits)))
    [[first, second]] = reranker.score([[CAUSE, JOINT]])
    assert first == second
    assert sum(predicted) == len(CAUSE.words) + 4 + 2


def test_only_the_sentence_that_is_too_long_goes_unscored(tiny_backbone):
    reranker, _ = load(tiny_backbone, "r")
    long = analysed(("NS", "cause", "we left " * 260 + "early", "because it rained."))
    scores = reranker.score([[long], [CAUSE, JOINT]])
    assert scores == [None, *reranker.score([[CAUSE, JOINT]])]


def test_average_sets_a_labels_row_once(tiny_backbone):
    reranker, stock = load(tiny_backbone, "e", label_embedding="average")
    words = reranker.tokenizer.convert_tokens_to_ids(["the", "door", "closed"])
    row = reranker.get_input_embeddings().weight[reranker.config.label_tokens["[EDU]"]]
    torch.testing.assert_close(row, stock.get_input_embeddings().weight[words].mean(0))


def test_enhance_reads_the_present_average_and_predicts_with_the_labels_own_row(tiny_backbone):
    reranker, stock = load(tiny_backbone, "e", label_embedding="live_average")
    words = reranker.tokenizer.convert_tokens_to_ids(["the", "door", "closed"])
    with torch.no_grad():  # As training would.
        for model in (reranker, stock):
            model.get_input_embeddings().weight[words[1]] *= 3
    label = reranker.tokenizer.convert_tokens_to_ids("[SEP]")
    vectors = {label: stock.get_input_embeddings().weight[words].mean(0)}
    [row] = reranker.sequences([CAUSE])
    assert row.count(label) == 2
    assert reranker.score([[CAUSE]]) == [[pytest.approx(stock_pll(stock, row, vectors=vectors), abs=1e-9)]]

    reranker(torch.tensor([[label]])).logits[0, 0, 0].backward()
    gradient = reranker.get_input_embeddings().weight.grad
    assert gradient[words].any(dim=1).all()
    assert not gradient[label].any()


def test_extend_appends_the_description_without_scoring_it(tiny_backbone, tmp_path):
    reranker, stock = load(tiny_backbone, "e", label_embedding="concatenate")
    suffix = reranker.tokenizer.convert_tokens_to_ids(["[SEP]", ":", "the", "door", "closed"])
    [row] = reranker.sequences([replace(CAUSE, tree=None)])
    expected = stock_pll(stock, row, suffix)
    assert reranker.score([[CAUSE]]) == [[pytest.approx(expected, abs=1e-9)]]
    assert reranker.max_length == 512 - len(suffix)
    reranker.save_pretrained(tmp_path)
    assert MPNetForPLLReranking.from_pretrained(tmp_path).score([[CAUSE]]) == [[pytest.approx(expected)]]


@pytest.mark.parametrize(
    ("scheme", "settings", "message"),
    [
        ("r", {"label_embedding": "concatenate"}, "only in scheme e"),
        ("e", {"label_embedding": "live_average", "scoring": "labels"}, "one of plain, average when"),
        ("e", {"scoring": "causal"}, "scoring must be pll or labels"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(tiny_backbone, scheme, settings, message):
    with pytest.raises(ValueError, match=message):
        load(tiny_backbone, scheme, **settings)


def test_a_backbone_without_an_lm_head_draws_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="has no LM head"):
        MPNetForPLLReranking.from_pretrained(write_headless_mpnet(tmp_path))
