import copy
import pickle

import pytest
import torch
from torch import nn

from lmgc_hf.runtime.deferred import defer_weight, peek_weight, present_parameters

WEIGHT = torch.arange(6.0).view(2, 3)


@pytest.fixture
def model():
    model = nn.Sequential(nn.Linear(3, 2))
    defer_weight(model[0], WEIGHT.clone)
    return model


def is_deferred(model):
    return len(list(present_parameters(model))) == 1


@pytest.mark.parametrize(
    "read",
    [
        lambda model: model[0].weight,
        lambda model: next(model.parameters()),
        lambda model: model.state_dict()["0.weight"],
        lambda model: model.double()[0].weight.float(),
        lambda model: copy.deepcopy(model)[0].weight,
        lambda model: pickle.loads(pickle.dumps(model))[0].weight,
        lambda model: (model(torch.eye(3)) - model[0].bias).T.round(),
    ],
)
def test_every_way_to_the_weight_computes_it_once(model, read):
    assert torch.equal(read(model), WEIGHT)
    assert not is_deferred(model) and model[0].weight is model[0].weight


def test_a_peek_keeps_nothing_and_sees_later_changes(model):
    assert torch.equal(peek_weight(model.eval()[0]), WEIGHT) and is_deferred(model)
    model.load_state_dict({"0.weight": -WEIGHT, "0.bias": torch.zeros(2)})
    assert torch.equal(peek_weight(model[0]), -WEIGHT)


def test_a_weight_that_was_first_read_while_predicting_can_be_trained(model):
    with torch.inference_mode():
        model(torch.ones(3))
    model(torch.ones(3)).sum().backward()
    assert torch.equal(model[0].weight.grad, torch.ones(2, 3))
