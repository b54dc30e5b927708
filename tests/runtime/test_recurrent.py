import pytest
import torch

from lmgc_hf.runtime.recurrent import read_each


@pytest.mark.parametrize("lengths", [[1], [3, 3], [2, 7, 1, 7, 4]])
def test_each_sequence_is_read_as_if_alone(lengths):
    torch.manual_seed(0)
    lstm, vectors = torch.nn.LSTM(4, 3, bidirectional=True), torch.randn(sum(lengths), 4)
    expected = torch.cat([lstm(own)[0] for own in vectors.split(lengths)])
    torch.testing.assert_close(read_each(lstm, vectors, lengths), expected)
