"""Proofs of the attention masks of masked and permuted modelling."""

import pytest
import torch
from transformers import MPNetForMaskedLM

from lmgc_hf.models.rerankers.mpnet import MPNetForPLLReranking
from lmgc_hf.runtime.tokens import pad_rows
from tests.tiny import write_tiny_mpnet

# Long enough for the logarithmic buckets of relative position.
ROW = [0, *range(150, 188), 2]
ORDER = [31, 0, 7, 39, 8]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = write_tiny_mpnet(tmp_path_factory.mktemp("deep"), layers=3)
    return [kind.from_pretrained(folder).double() for kind in (MPNetForPLLReranking, MPNetForMaskedLM)]


@torch.no_grad()
def predict(model, row, order, corrupted=None):
    shown = None if corrupted is None else torch.tensor([corrupted])
    return model(torch.tensor([row]), order=torch.tensor([order]), corrupted=shown).logits


def changed(row, places, token=200):
    return [token if place in places else old for place, old in enumerate(row)]


@pytest.mark.parametrize("turn", range(len(ORDER)))
def test_a_target_is_seen_only_by_later_targets(models, turn):
    before, after = (predict(models[0], row, ORDER) for row in (ROW, changed(ROW, [ORDER[turn]])))
    differs = (before != after).any(dim=1).tolist()
    assert differs == [later > turn for later in range(len(ORDER))]


def test_every_target_sees_the_context(models):
    before, after = (predict(models[0], row, ORDER) for row in (ROW, changed(ROW, [20])))
    assert (before != after).any(dim=1).all()


@pytest.mark.parametrize("order", [[0], [17], [39], ORDER])
def test_the_first_target_gets_the_masked_lm_result(models, order):
    ours, stock = models
    expected = stock(torch.tensor([changed(ROW, order, ours.mask_id)])).logits[0, order[0]]
    torch.testing.assert_close(predict(ours, ROW, order)[0], expected, atol=1e-10, rtol=0)


@torch.no_grad()
def test_all_targets_match_the_permuted_layout_on_stock_layers(models):
    """The published layout is context, targets, masks and queries, with the context in permuted order."""
    ours, stock = models
    corrupted = [ours.mask_id, 210, ROW[ORDER[2]], ours.mask_id, ours.mask_id]
    slots = [("C", 0, place, ROW[place]) for place in reversed(range(len(ROW))) if place not in ORDER]
    slots += [("T", turn, place, ROW[place]) for turn, place in enumerate(ORDER)]
    slots += [(block, turn, place, corrupted[turn]) for block in "MQ" for turn, place in enumerate(ORDER)]

    def sees(block, turn, other, other_turn):
        known = {"C": 0, "M": 0, "T": turn + 1, "Q": turn}[block]
        return {"C": True, "T": other_turn < known, "M": other_turn >= known, "Q": False}[other]

    visible = torch.tensor([[sees(*slot[:2], *other[:2]) for other in slots] for slot in slots])
    assert (visible.sum(1) == len(ROW)).all()
    places, ids = torch.tensor([slot[2:] for slot in slots]).T
    encoder = stock.mpnet.encoder
    bias = encoder.compute_position_bias(torch.zeros(1, len(ROW)))[:, :, places][..., places]
    states = stock.mpnet.embeddings(ids[None], places[None] + 2)
    for layer in encoder.layer:
        states = layer(states, torch.where(visible, 0.0, -torch.inf), bias)[0]
    expected = stock.lm_head(states[0, -len(ORDER) :])
    torch.testing.assert_close(predict(ours, ROW, ORDER, corrupted), expected, atol=1e-10, rtol=0)


def test_padding_changes_nothing_and_leaves_gradients_finite(models):
    model = models[0]
    rows, orders = [ROW, [0, 160, 2], [0, 170, 171, 2]], [ORDER, [2, 0, 1], [1]]
    together = model(*pad_rows(rows, 1), order=pad_rows(orders, -1)[0]).logits
    alone = torch.cat([predict(model, row, order) for row, order in zip(rows, orders, strict=True)])
    torch.testing.assert_close(together, alone, atol=1e-10, rtol=0)
    assert all(each.isfinite().all() for each in torch.autograd.grad(together.sum(), [*model.parameters()]))
