import pytest
import torch
from torchcrf import CRF

from lmgc_hf.decoding.chain import log_likelihood


@pytest.mark.parametrize("lengths", [[1], [2, 1], [8, 3], [5, 1, 33, 16]])
@pytest.mark.parametrize("count", [2, 3])
def test_likelihoods_and_gradients_are_those_of_pytorch_crf(lengths, count):
    torch.manual_seed(sum(lengths))
    crf = CRF(count, batch_first=True).double()
    for weight in crf.parameters():
        weight.data.normal_()
    emissions = (5 * torch.randn(len(lengths), max(lengths), count, dtype=torch.double)).requires_grad_()
    tags = torch.randint(count, emissions.shape[:2])
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]

    def with_gradients(scores):
        return scores, *torch.autograd.grad(
            scores.sum(), [emissions, *crf.parameters()], materialize_grads=True
        )

    expected = with_gradients(crf(emissions, tags, mask, reduction="none"))
    torch.testing.assert_close(with_gradients(log_likelihood(crf, emissions, tags, mask)), expected)
