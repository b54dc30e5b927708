"""The probability of tags under a pytorch-crf layer, which itself takes a step for every word."""

import torch
from torch import Tensor
from torchcrf import CRF

_NEVER = -1e30  # Finite, because infinities give NaN gradients.


def log_likelihood(crf: CRF, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
    """``[batch]``, from ``[batch, length, tags]`` emissions. ``mask`` is true on a prefix of each row."""
    batch, length, count = emissions.shape
    # [batch, length, from, to]. The first step is alike from every tag.
    moves = torch.cat(
        [crf.start_transitions.expand(1, count, -1), crf.transitions.expand(length - 1, -1, -1)]
    )
    steps = moves + emissions[:, :, None]
    taken = steps.flatten(2).gather(2, (tags.roll(1, 1) * count + tags)[..., None])[..., 0]
    last = tags.gather(1, mask.sum(1, keepdim=True) - 1)[:, 0]
    score = taken.where(mask, 0).sum(1) + crf.end_transitions.index_select(0, last)

    # Joining neighbouring steps halves their number. Those past a row's end keep the tag.
    stay = steps.new_full((count, count), _NEVER).fill_diagonal_(0)
    spare = (1 << (length - 1).bit_length()) - length
    steps = torch.cat([steps.where(mask[..., None, None], stay), stay.expand(batch, spare, -1, -1)], 1)
    while steps.shape[1] > 1:
        first, second = steps.unflatten(1, (-1, 2)).unbind(2)
        steps = (first[..., None] + second[:, :, None]).logsumexp(3)
    return score - (steps[:, 0, 0] + crf.end_transitions).logsumexp(1)
